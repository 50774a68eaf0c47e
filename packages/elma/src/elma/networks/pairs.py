"""The part of the path energy that belongs to two agents: they keep clear, and companions move alike.

The graph network has to run once for every joint future. A sum over pairs can be tabulated instead, which
makes it possible to search the Sᴺ ways of joining the agents' proposed futures.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from elma.batch import Forecast, Tracks
from elma.geometry import closest_approach
from elma.networks.descriptions import describe_edges, edge_width
from elma.networks.viewpoint import Viewpoint
from elma.schema import Schema

PARTNERS = 8
WIDTH = 48
# Clearances are in mean step lengths, and tolerances in each agent's own uncertainty.
CLEARANCES = (0.7, 1.5)
TOLERANCES = (0.3, 1.5)
# A table sees a path as this many straight pieces, and takes as many pairs at once as fit a CPU's cache.
SEGMENTS, BLOCK = 4, 48
TERMS = len(CLEARANCES) + 2 * len(TOLERANCES)


@dataclass
class Pairs:
    """The pairs of agents that may meet, and what their energy depends on besides their futures.

    Attributes:
        first: (P,) one agent of each pair.
        second: (P,) the other.
        strengths: (P, TERMS) how much each term counts for the pair.
        expected: (N, 1, 2, 2) each agent's mean position halfway and at the end.
        uncertainty: (N, 1, 2, 1) its mean distance from there.
        step_length: The unit of the clearances.
    """

    first: Tensor
    second: Tensor
    strengths: Tensor
    expected: Tensor
    uncertainty: Tensor
    step_length: float

    def energy(self, positions: Tensor) -> Tensor:
        """Return each pair's (P, S) energy in the joint futures (N, S, T, 2)."""
        return _between(self._of(positions, self.first), self._of(positions, self.second), self.strengths)

    def table(self, positions: Tensor) -> Tensor:
        """Return each pair's (P, S, S) energy for every future of its first and of its second agent."""
        steps = positions.shape[2]
        first, second = (
            self._of(positions, side, -(-steps // SEGMENTS)) for side in (self.first, self.second)
        )
        tables = [
            _between(
                [part[:, :, start : start + BLOCK, :, None] for part in first],
                [part[:, :, start : start + BLOCK, None] for part in second],
                self.strengths[start : start + BLOCK],
            )
            for start in range(0, max(len(self.first), 1), BLOCK)
        ]
        return torch.cat(tables)

    def loss(self, proposed: Forecast, future: Tracks) -> Tensor:
        """Pseudo-likelihood: given its partners' true futures, pick out an agent's from among its proposed.

        The truth stands in for the nearest proposed future, and takes its weight.
        """
        whole, truth = future.present.all(1), future.positions[:, None]
        winner = (proposed.positions - truth).square().sum((2, 3)).argmin(1)
        options = proposed.positions.clone()
        options[torch.arange(len(winner), device=winner.device), winner] = future.positions
        logits = proposed.weights.clamp(min=1e-6).log()
        for own, other in ((self.first, self.second), (self.second, self.first)):
            energy = _between(self._of(options, own), self._of(truth, other), self.strengths)
            logits = logits.index_add(0, own, -energy * whole[other, None])
        return (functional.cross_entropy(logits, winner, reduction="none") * whole).sum() / whole.sum()

    def _of(self, positions: Tensor, agent: Tensor, stride: int = 1) -> list[Tensor]:
        """Return the (2, T, P, S) paths and (2, 2, P, S) surprises of one side of each pair."""
        surprise = (_checkpoints(positions) - self.expected) / self.uncertainty
        parts = (
            positions[:, :, [*range(0, positions.shape[2] - 1, stride), -1]] / self.step_length,
            surprise,
        )
        return [part.permute(3, 2, 0, 1).contiguous().index_select(2, agent) for part in parts]


class PairEnergy(nn.Module):
    """Judges from two agents' pasts how strongly they avoid and how closely they follow each other."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.judge = nn.Sequential(
            nn.Linear(edge_width(schema), WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
        )
        self.strengths = nn.Linear(WIDTH, TERMS)

    def forward(self, past: Tracks, view: Viewpoint, proposed: Forecast) -> Pairs:
        """Pair each agent with those whose expected paths come nearest to its own."""
        weights = proposed.weights[:, :, None, None]
        mean = (proposed.positions * weights).sum(1)
        expected = _checkpoints(mean[:, None])
        spread = ((_checkpoints(proposed.positions) - expected).norm(dim=-1, keepdim=True) * weights).sum(
            1, True
        )
        x, y = mean.flip(1)[:, ::3].permute(2, 1, 0).contiguous()
        i, j = view.graph.receiver, view.graph.sender
        near = view.graph.nearest(
            ((x[:, i] - x[:, j]).square() + (y[:, i] - y[:, j]).square()).amin(0), PARTNERS
        )
        agents = len(mean)
        code = (near.receiver.minimum(near.sender) * agents + near.receiver.maximum(near.sender)).unique()
        i, j = code // agents, code % agents
        both_ways = self.judge(describe_edges(past, view, self.schema, torch.cat([i, j]), torch.cat([j, i])))
        raw = self.strengths(both_ways.unflatten(0, (2, len(code))).mean(0)).float()
        # A near miss needs tens of times the energy of a slight discord.
        scale = raw.new_tensor([8.0, 1.0] + [0.2] * (TERMS - len(CLEARANCES)))
        step = self.schema.step_length
        return Pairs(i, j, scale * functional.softplus(raw - 1), expected, spread + 0.1 * step, step)


def _checkpoints(positions: Tensor) -> Tensor:
    return positions[:, :, [(positions.shape[2] - 1) // 2, -1]]


def _between(first: list[Tensor], second: list[Tensor], strengths: Tensor) -> Tensor:
    clearance = closest_approach(*(first[0] - second[0]))
    x, y = first[1] - second[1]
    terms = [(-(clearance / reach**2).square()).clamp(min=-30).exp() for reach in CLEARANCES]
    terms += [term for tolerance in TOLERANCES for term in (1 + (x * x + y * y) / tolerance**2).log()]
    return (torch.stack(terms) * strengths.T.reshape(TERMS, len(strengths), *[1] * (x.ndim - 2))).sum(0)
