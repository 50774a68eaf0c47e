"""What the proposal and the pair energy are told of an agent's motion and of a neighbour."""

import torch
from torch import Tensor

from elma.batch import Tracks
from elma.networks.viewpoint import Viewpoint
from elma.schema import Schema


def detail_width(schema: Schema) -> int:
    """Return the width of `describe_detail`."""
    steps = schema.protocol.past_steps
    return 4 * steps - 6 + (2 * steps + 1 if schema.protocol.view == "camera" else 0)


def describe_detail(past: Tracks, view: Viewpoint, schema: Schema) -> Tensor:
    """Magnify the small changes of an agent's motion, which show its gait and the jitter of its track."""
    moves = view.local(past.displacements())
    parts = [0.5 * (10 * moves.diff(dim=1) * past.present[:, :-2, None]).asinh(), 0.3 * (10 * moves).asinh()]
    if schema.protocol.view == "camera":
        growth, pace = _growth(past), view.pace[:, None]
        # As the camera nears a thing, its image drifts from the centre at the rate at which it grows.
        outward = (
            growth[:, -5:].mean(1, keepdim=True) * (view.origin - moves.new_tensor(schema.centre)) / pace
        )
        widening = (past.sizes[..., 0] - past.sizes[:, -1:, 0]) * past.present / pace
        parts += [(50 * growth).asinh(), outward.asinh(), 0.3 * widening]
    return torch.cat([part.flatten(1) for part in parts], dim=1)


def edge_width(schema: Schema) -> int:
    """Return the width of `describe_edges`."""
    return 20 + len(schema.classes) + (5 if schema.protocol.view == "camera" else 0)


def describe_edges(past: Tracks, view: Viewpoint, schema: Schema, i: Tensor, j: Tensor) -> Tensor:
    """Return a vector for each pair that describes agent `j` as agent `i` sees it."""
    moves, seen = past.displacements(), past.present.sum(1, keepdim=True)
    paces = torch.stack([moves[:, -3:].mean(1), moves[:, -1], moves.sum(1) / (seen - 1).clamp(min=1)], dim=1)
    own, other, offset = paces[i], paces[j], (view.origin[j] - view.origin[i])[:, None] / 5
    vectors = [offset, other[:, :1], own[:, :1], (other - own)[:, :1], other[:, 1:], 3 * (other - own)]
    near = (view.turn(torch.cat(vectors, dim=1), i) / schema.step_length).asinh().flatten(1)
    distance = (offset.norm(dim=-1) / schema.step_length).asinh()
    parts = [near[:, :8], distance, past.actions[j, -1], near[:, 8:], seen[j] / past.present.shape[1]]
    if schema.protocol.view == "camera":
        size = (10 * past.sizes[:, -1].clamp(min=1) / schema.spread).log()
        place = (view.origin - moves.new_tensor(schema.centre)) / schema.spread
        parts.append(
            torch.cat([size, (30 * _growth(past)[:, -5:].mean(1, keepdim=True)).asinh(), place], 1)[j]
        )
    return torch.cat(parts, dim=1)


def _growth(past: Tracks) -> Tensor:
    """Return the (N, T − 1) changes of the log of each box's height."""
    return past.sizes[..., 1].clamp(min=1).log().diff(dim=1) * (past.present[:, 1:] & past.present[:, :-1])
