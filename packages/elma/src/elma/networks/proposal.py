"""A network that proposes, in one pass, a set of futures that covers each agent's options."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from elma.batch import Forecast, Tracks
from elma.networks.viewpoint import Viewpoint, describe_past, past_width
from elma.schema import Schema


@dataclass
class Modes:
    """The proposed futures of each agent.

    Attributes:
        positions: (N, S, T, 2).
        logits: (N, S) unnormalised log probability that a future is the nearest to the truth.
        action_logits: (N, T, C), shared by an agent's futures.
        action_shifts: (N, S, 2, C), which a future adds to them at its first and at its last step.
    """

    positions: Tensor
    logits: Tensor
    action_logits: Tensor
    action_shifts: Tensor

    def pick(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """Return the positions and the action logits of the futures in the (N, S') `index`."""
        agent = torch.arange(len(index), device=index.device)[:, None]
        first, last = self.action_shifts[agent, index, :, None].unbind(2)
        progress = torch.linspace(0, 1, self.positions.shape[2], device=index.device)[:, None]
        return self.positions[agent, index], self.action_logits[:, None] + first + progress * (last - first)

    def forecast(self) -> Forecast:
        """Return all futures, each agent's most probable first."""
        weights, order = self.logits.float().softmax(1).sort(dim=1, descending=True, stable=True)
        positions, action_logits = self.pick(order)
        return Forecast(positions, action_logits.sigmoid(), weights)

    def draw(self) -> tuple[Tensor, Tensor]:
        """Draw one future for each agent: (N, 1, T, 2) positions and (N, 1, T, C) actions that are 0 or 1."""
        # A diverged network must get as far as its loss, where training stops with an explanation.
        chances = self.logits.float().softmax(1).nan_to_num(1.0)
        positions, action_logits = self.pick(torch.multinomial(chances, 1))
        # One threshold for all steps keeps an action from flickering.
        threshold = torch.rand_like(action_logits[:, :, :1])
        return positions, (action_logits.sigmoid() > threshold).to(positions.dtype)

    def loss(self, future: Tracks, step_length: float) -> Tensor:
        """Winner takes all: only the nearest future learns, which spreads the set over the modes."""
        seen = future.present[:, None]
        errors = (self.positions - future.positions[:, None]).norm(dim=-1) * seen / step_length
        mean_errors = errors.mean(2)
        nearest, winner = mean_errors.min(1)
        share = future.present.float().mean(1)
        # The small pull on every future keeps those that never win from being left anywhere.
        path = nearest + 0.3 * errors[:, :, -1].min(1).values + 0.005 * mean_errors.mean(1)
        choice = functional.cross_entropy(self.logits, winner, reduction="none") * share
        mistakes = functional.binary_cross_entropy_with_logits(
            self.pick(winner[:, None])[1][:, 0], future.actions, reduction="none"
        )
        action = (mistakes * future.labelled).sum() / future.labelled.sum().clamp(min=1)
        return (path + 0.2 * choice).sum() / share.sum() + action


class Proposal(nn.Module):
    """A residual MLP on an agent's past and on what it gathers from its neighbours by attention."""

    def __init__(self, schema: Schema, samples: int, width: int, dropout: float) -> None:
        super().__init__()
        self.schema, self.samples = schema, samples
        steps, classes, edge_width = schema.protocol.future_steps, len(schema.classes), 32
        self.own = nn.Linear(past_width(schema), width)
        self.edge = nn.Sequential(
            nn.Linear(9 + classes, edge_width), nn.SiLU(), nn.Linear(edge_width, edge_width + 1)
        )
        self.gathered = nn.Linear(edge_width, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, width),
                nn.SiLU(),
                nn.Dropout(dropout),
                nn.Linear(width, width),
            )
            for _ in range(2)
        )
        self.splits = [samples * steps * 2, samples, steps * classes, samples * 2 * classes]
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(self.splits)))

    def forward(self, past: Tracks, view: Viewpoint) -> Modes:
        """Propose futures for every agent."""
        hidden = self.own(describe_past(past, view, self.schema)) + self.gathered(self._gather(past, view))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        changes, logits, action_logits, shifts = self.head(hidden).split(self.splits, dim=1)
        agents, steps, classes = len(hidden), self.schema.protocol.future_steps, len(self.schema.classes)
        # The outputs are small changes to the last velocity, so training starts from constant velocity.
        moves = view.world(0.3 * changes.view(agents, self.samples, steps, 2))
        moves = moves + past.displacements()[:, None, -1:]
        return Modes(
            view.origin[:, None, None] + moves.cumsum(2),
            logits,
            action_logits.view(agents, steps, classes) + 2 * past.actions[:, -1:] - 1,
            shifts.view(agents, self.samples, 2, classes),
        )

    def _gather(self, past: Tracks, view: Viewpoint) -> Tensor:
        i, j = view.graph.receiver, view.graph.sender
        velocity = past.displacements()[:, -3:].mean(1)
        offset = (view.origin[j] - view.origin[i]) / 5
        vectors = torch.stack([offset, velocity[j], velocity[i], velocity[j] - velocity[i]], dim=1)
        vectors = view.turn(vectors, i) / self.schema.step_length
        edges = [vectors.asinh().flatten(1), vectors[:, :1].norm(dim=-1).asinh(), past.actions[j, -1]]
        message = self.edge(torch.cat(edges, dim=1))
        attention = message[:, :1].sigmoid()
        # The one in the divisor lets an agent attend to nobody.
        return view.graph.receive(attention * message[:, 1:]) / (1 + view.graph.receive(attention))
