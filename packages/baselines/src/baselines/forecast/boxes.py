"""Observed tracks step by step, for the recurrent baselines. Every entry is of order one."""

import torch
from torch import Tensor
from torch.nn import functional

from elma.batch import Tracks
from elma.networks.viewpoint import Viewpoint
from elma.schema import Schema

BOX_WIDTH = 7


def moves(past: Tracks, view: Viewpoint) -> Tensor:
    """Return the (N, T, 2) move into each step, in the agent's own coordinates."""
    return functional.pad(view.local(past.displacements()), (0, 0, 1, 0))


def growth(sizes: Tensor, past: Tracks) -> Tensor:
    """Compare (N, T, 2) sizes with the last observed ones. Boxes grow by a few hundredths a step."""
    return 5 * (sizes.clamp(min=1) / past.sizes[:, -1:].clamp(min=1)).log()


def boxes(past: Tracks, view: Viewpoint, schema: Schema) -> Tensor:
    """Return (N, T, 7): the unit of the agent's coordinates and, in a camera view, its box."""
    pace = (view.pace / schema.step_length).log()[:, None, None].expand(-1, past.present.shape[1], 1)
    place = (past.positions - past.positions.new_tensor(schema.centre)) / schema.spread
    size = (10 * past.sizes.clamp(min=1) / schema.spread).log()
    box = torch.cat([place, size, growth(past.sizes, past)], dim=-1) * (schema.protocol.view == "camera")
    return torch.cat([pace, box], dim=-1) * past.present[..., None]
