"""Each agent's own coordinates, and its past as seen in them. Only observed steps enter."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from elma.batch import Tracks
from elma.networks.graph import Graph
from elma.schema import Schema

# Keeps the cost of an energy linear in a large crowd.
SENSED = 16


@dataclass
class Viewpoint:
    """Coordinates centred on each agent's last observed position.

    The unit grows with the agent's speed, so that slow and fast, far and near agents look alike. In a ground
    view the first axis is the agent's heading; in a camera view the axes are the image's.

    Attributes:
        origin: (N, 2).
        axes: (N, 2, 2), whose rows are the unit vectors.
        pace: (N,) the unit of length.
        graph: Who shares a window.
    """

    origin: Tensor
    axes: Tensor
    pace: Tensor
    graph: Graph

    @classmethod
    def of(cls, past: Tracks, schema: Schema) -> "Viewpoint":
        """Place the coordinates of every agent of a batch."""
        moves = past.displacements()
        recent = moves[:, -3:].norm(dim=-1).mean(1)
        heading = moves[:, -1] if schema.protocol.view == "ground" else torch.zeros_like(moves[:, -1])
        angle = torch.atan2(heading[:, 1], heading[:, 0] + 0.0)  # a gap can leave −0, whose angle is π
        axes = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
        return cls(past.positions[:, -1], axes, (recent + schema.step_length) / 2, Graph.connect(past.window))

    def nearest(self, count: int) -> Graph:
        """Link each agent only to the `count` that were nearest to it when last observed."""
        apart = self.origin[self.graph.sender] - self.origin[self.graph.receiver]
        return self.graph.nearest(apart.norm(dim=1), count)

    @cached_property
    def sensed(self) -> Graph:
        """The neighbours whose nearness an energy takes into account."""
        return self.nearest(SENSED)

    def turn(self, vectors: Tensor, agent: Tensor | slice = slice(None)) -> Tensor:
        """Rotate (N, ..., 2) vectors of the scene onto the axes of each agent, or of those in `agent`."""
        return _transform(vectors, self.axes[agent])

    def local(self, vectors: Tensor) -> Tensor:
        """Express (N, ..., 2) vectors of the scene in each agent's axes and unit."""
        return _transform(vectors, self.axes / self.pace[:, None, None])

    def world(self, vectors: Tensor) -> Tensor:
        """Undo `local`."""
        return _transform(vectors, self.axes.mT * self.pace[:, None, None])


def _transform(vectors: Tensor, matrices: Tensor) -> Tensor:
    # Mixed precision would round pixel coordinates to several pixels.
    with torch.autocast(vectors.device.type, enabled=False):
        return torch.einsum("n...j,nij->n...i", vectors.to(matrices.dtype), matrices)


def past_width(schema: Schema) -> int:
    """Return the width of `describe_past`."""
    steps, protocol = schema.protocol.past_steps, schema.protocol
    boxes = 2 * steps + 4 if protocol.view == "camera" else 0
    series = 3 * len(schema.classes) + 2 * len(protocol.cues) + 2 * schema.feature_width
    return 2 * (steps - 1) + 1 + steps + series + boxes


def describe_past(past: Tracks, view: Viewpoint, schema: Schema) -> Tensor:
    """Return one vector for each agent, with entries of order one, that describes its own past."""
    seen = past.present[..., None]
    parts = [view.local(past.displacements()), (view.pace / schema.step_length).log()[:, None], past.present]
    for series in (past.actions, past.cues, past.features):
        parts += [series[:, -1], series.sum(1) / seen.sum(1)]
    parts.append(past.actions[:, -3:].mean(1))
    if schema.protocol.view == "camera":
        size = past.sizes.clamp(min=1).log()
        growth = (size - size[:, -1:]) * seen
        place = (view.origin - view.origin.new_tensor(schema.centre)) / schema.spread
        # Boxes grow by a few hundredths a step and are about a tenth of the spread across.
        parts += [5 * growth, size[:, -1] - size.new_tensor(schema.spread / 10).log(), place]
    return torch.cat([part.flatten(1).to(view.pace.dtype) for part in parts], dim=1)
