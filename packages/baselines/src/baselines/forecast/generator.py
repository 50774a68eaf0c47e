"""ELMA's backbone as a generator: it writes a future out, where ELMA gives one an energy."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from elma.batch import Forecast, Tracks
from elma.networks.backbone import PATH_WIDTH, Backbone, Memory, path_attributes
from elma.networks.viewpoint import Viewpoint, describe_past, past_width
from elma.networks.waypoints import Waypoints
from elma.schema import Schema


class Context(NamedTuple):
    """An encoded past.

    Attributes:
        view: The agents' coordinates and graph.
        own: (N, ·) description of each agent's own past.
        memory: The backbone's state after the last observed step.
        last: (N, 1, 1, 2 + C) velocity and actions at that step.
    """

    view: Viewpoint
    own: Tensor
    memory: Memory
    last: Tensor


class Rollout(NamedTuple):
    """Generated futures: (N, S, T, 2) positions and (N, S, T, C) logits of the actions."""

    positions: Tensor
    logits: Tensor

    def forecast(self) -> Forecast:
        """Give all futures the same weight."""
        weights = self.positions.new_full(self.positions.shape[:2], 1 / self.positions.shape[1])
        return Forecast(self.positions, self.logits.sigmoid(), weights)


class Generator(nn.Module):
    """Moves everyone one waypoint at a time. Agents see where their neighbours in the same sample went."""

    def __init__(self, schema: Schema, width: int, layers: int, stride: int, latent: int) -> None:
        super().__init__()
        self.schema, self.latent, classes = schema, latent, len(schema.classes)
        self.observed = Waypoints(schema.protocol.past_steps - 1, stride)
        self.waypoints = Waypoints(schema.protocol.future_steps, stride)
        self.backbone = Backbone(PATH_WIDTH + classes + latent, past_width(schema), width, layers)
        self.readout = nn.Sequential(
            nn.Linear(2 * width + latent, 2 * width), nn.SiLU(), nn.Linear(2 * width, 2 + classes)
        )

    def observe(self, past: Tracks) -> Context:
        """Encode the past."""
        view, steps = Viewpoint.of(past, self.schema), self.observed.steps + 1
        moves = view.local(past.displacements()[:, None, steps - 1])
        offsets = view.local(past.positions[:, None, steps] - view.origin[:, None, None])
        mask, actions = past.present[:, steps], past.actions[:, None, steps]
        path = path_attributes(moves, offsets, mask, view, self.schema)
        attributes = torch.cat([path, actions, path.new_zeros(*path.shape[:3], self.latent)], dim=-1)
        own = describe_past(past, view, self.schema)
        memory = self.backbone.observe(own, attributes, mask, view.graph)
        return Context(view, own, memory, torch.cat([moves, actions], dim=-1)[:, :, -1:])

    def noise(self, context: Context, samples: int) -> Tensor:
        """Draw (N, S, latent) codes from the prior."""
        return torch.randn(len(context.own), samples, self.latent, device=context.own.device)

    def forward(self, context: Context, codes: Tensor) -> Rollout:
        """Generate a future from each of the (N, S, latent) codes."""
        view, memory, codes = context.view, context.memory, codes[:, :, None]
        last = context.last.expand(-1, codes.shape[1], -1, -1)
        velocity, actions = last[..., :2], last[..., 2:]
        start = torch.cat([velocity, 2 * actions], dim=-1)
        offset, everyone = torch.zeros_like(velocity), codes.new_ones(len(codes), 1, dtype=torch.bool)
        outputs = []
        for gap in self.waypoints.gaps:
            path = path_attributes(velocity, offset, everyone, view, self.schema)
            attributes = torch.cat([path, actions, codes], dim=-1)
            hidden, states = self.backbone.unroll(memory, attributes, everyone, view.graph)
            memory = Memory(memory.embedding, states)
            own = memory.embedding[:, None, None].expand_as(hidden)
            outputs.append(start + self.readout(torch.cat([hidden, own, codes], dim=-1)))
            velocity, actions = outputs[-1][..., :2], outputs[-1][..., 2:].sigmoid()
            offset = offset + gap * velocity
        offsets, logits = self.waypoints.spread(torch.cat(outputs, dim=2), view)
        return Rollout(view.origin[:, None, None] + offsets, logits.float())
