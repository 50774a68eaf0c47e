"""Random changes of training windows that leave them plausible."""

from dataclasses import replace

import torch

from elma.batch import Batch, Tracks
from elma.schema import YAW_RATE, Schema

# Standard deviations: of the log of a camera's zoom, and of its shift as a share of the positions' spread.
ZOOM = 0.15
SHIFT = 0.05


def augment(batch: Batch, schema: Schema) -> Batch:
    """Mirror half of the windows. In a camera view, also zoom and shift each one.

    A mirror image gets its own key, so that a stored chain never continues in the other image. Visual
    features show which way people face, so windows that have them are not mirrored.
    """
    window, centre = batch.past.window, batch.past.positions.new_tensor(schema.centre)
    noise = torch.randn(int(window[-1]) + 1, 1, 4, device=window.device)[window]
    mirrored = (noise[..., :1] < 0) & (schema.feature_width == 0)
    noise = noise * (schema.protocol.view == "camera")
    zoom, shift = (ZOOM * noise[..., 1:2]).exp(), SHIFT * schema.spread * noise[..., 2:]
    scale = torch.cat([torch.where(mirrored, -zoom, zoom), zoom], dim=-1)
    turns = mirrored & mirrored.new_tensor([cue == YAW_RATE for cue in schema.protocol.cues])

    def change(tracks: Tracks) -> Tracks:
        positions = ((tracks.positions - centre) * scale + centre + shift) * tracks.present[..., None]
        cues = torch.where(turns, -tracks.cues, tracks.cues)
        return replace(tracks, positions=positions, sizes=tracks.sizes * zoom, cues=cues)

    key = 2 * batch.key + mirrored.flatten()
    return replace(batch, past=change(batch.past), future=change(batch.future), key=key)
