"""Random changes of training windows that leave them plausible."""

from dataclasses import replace

import torch

from elma.batch import Batch, Tracks
from elma.schema import YAW_RATE, Schema

# Standard deviations: of the log of the zoom, and of a camera's shift as a share of the positions' spread.
ZOOM = {"camera": 0.15, "ground": 0.25}
SHIFT = 0.05
# Of the log of the factor by which everything in a camera's image moves faster.
HASTE = 0.2
# The most that a tracker on the ground jitters, in mean step lengths.
JITTER = 0.1


def augment(batch: Batch, schema: Schema) -> Batch:
    """Mirror half of the windows and zoom each. Shift and hasten a camera view; add jitter on the ground.

    A mirror image gets its own key, so that a stored chain never continues in the other image. Visual
    features show which way people face, so windows that have them are not mirrored.
    """
    past, camera = batch.past, schema.protocol.view == "camera"
    noise = torch.randn(int(past.window[-1]) + 1, 1, 6, device=past.window.device)[past.window]
    side, zoom, shift, haste, jitter = noise.split([1, 1, 2, 1, 1], dim=-1)
    mirrored, zoom = (side < 0) & (schema.feature_width == 0), (ZOOM[schema.protocol.view] * zoom).exp()
    shift, haste = camera * SHIFT * schema.spread * shift, (camera * HASTE * haste).exp()
    jitter = (not camera) * JITTER * schema.step_length * jitter.tanh().relu()
    scale = torch.cat([torch.where(mirrored, -zoom, zoom), zoom], dim=-1)
    turns = mirrored & mirrored.new_tensor([cue == YAW_RATE for cue in schema.protocol.cues])
    centre, now, size = (
        noise.new_tensor(schema.centre),
        past.positions[:, -1:],
        past.sizes[:, -1:].clamp(min=1),
    )

    def change(tracks: Tracks) -> Tracks:
        positions = now + haste * (tracks.positions - now) + jitter * torch.randn_like(tracks.positions)
        return replace(
            tracks,
            positions=((positions - centre) * scale + centre + shift) * tracks.present[..., None],
            sizes=zoom * size * (tracks.sizes / size) ** haste,
            cues=torch.where(turns, -tracks.cues, tracks.cues),
        )

    key = 2 * batch.key + mirrored.flatten()
    return replace(batch, past=change(past), future=change(batch.future), key=key)
