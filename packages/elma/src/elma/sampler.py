"""Sampling the energy by Langevin chains (Eq. 12), and learning it by contrastive divergence (Eq. 11)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from elma.batch import Batch, Forecast, Tracks
from elma.langevin import langevin
from elma.networks.energy import ActivityEnergy
from elma.networks.pairs import Pairs
from elma.networks.viewpoint import Viewpoint
from elma.replay import ReplayBuffer

REPLAY_CAPACITY = 100_003  # a prime, so that even and odd keys share the slots
GAP_PENALTY = 0.1
# Lets a few steps clear a near miss, at a temperature at which the graph networks move a path but little.
PAIR_WEIGHT = 5


class Chain(NamedTuple):
    """The settings of a Langevin chain."""

    steps: int
    step_size: float
    temperature: float


class Sampler:
    """The chains of one energy.

    Args:
        energy: What they descend.
        chain: How they move.
        replay: Share of the training windows whose chain continues from the replay buffer.
    """

    def __init__(self, energy: ActivityEnergy, chain: Chain, replay: float) -> None:
        self.energy, self.chain, self.replay = energy, chain, replay
        self.buffer = ReplayBuffer(REPLAY_CAPACITY)

    def noise(self, view: Viewpoint, samples: int) -> Forecast:
        """Draw the paper's U(0, 1) start, with velocities stretched to the range that data has."""
        waypoints, agents = self.energy.waypoints, len(view.origin)
        shape = (agents, samples, len(waypoints.steps), 2 + len(self.energy.schema.classes))
        noise = torch.rand(shape, device=view.origin.device)
        noise[..., :2] = 4 * noise[..., :2] - 2
        offsets, actions = waypoints.spread(noise, view)
        weights = noise.new_full((agents, samples), 1 / samples)
        return Forecast(view.origin[:, None, None] + offsets, actions, weights)

    def refine(self, past: Tracks, view: Viewpoint, first: Forecast, pairs: Pairs | None = None) -> Forecast:
        """Run a chain from each joint future. The energy of the `pairs` adds to the graph networks'."""
        waypoints, history = self.energy.waypoints, self.energy.observe(past, view)
        start = waypoints.activity(first.positions, first.actions, view)
        everyone = past.present.new_ones(len(start), len(waypoints.steps))

        def reached(activity: Tensor) -> Forecast:
            moved, changed = waypoints.spread(activity - start, view)
            return Forecast(first.positions + moved, (first.actions + changed).clamp(0, 1), first.weights)

        def energy(activity: Tensor) -> Tensor:
            total = self.energy(history, activity, everyone).sum()
            return (
                total
                if pairs is None
                else total + PAIR_WEIGHT * pairs.energy(reached(activity).positions).sum()
            )

        return reached(self._run(energy, start))

    def divergence(self, batch: Batch, view: Viewpoint, first: Forecast) -> Tensor:
        """Lower the energy of the true future, and raise that of the last state of a chain from `first`."""
        future, waypoints = batch.future, self.energy.waypoints
        history = self.energy.observe(batch.past, view)
        # An agent counts until it first leaves, in the true future and in the sampled one alike.
        mask = future.present[:, waypoints.steps].cumprod(1).bool()
        known = torch.cat([mask[..., None].expand(-1, -1, 2), future.labelled[:, waypoints.steps]], dim=-1)

        resumed = (torch.rand(view.graph.windows, device=mask.device) < self.replay)[view.graph.window]
        start = self.buffer.resume(
            batch.key, waypoints.activity(first.positions, first.actions, view), resumed
        )
        sample = self._run(lambda activity: self.energy(history, activity, mask), start)
        self.buffer.store(batch.key, sample)

        truth = waypoints.activity(future.positions[:, None], future.actions[:, None], view)
        # Samples carry the last step's noise. Were the truth clean, the energy would learn to detect that.
        truth = _constrain(truth + self.chain.step_size * torch.randn_like(truth))
        truth = torch.where(known[:, None], truth, sample)
        data_energy, sample_energy = self.energy(history, torch.cat([truth, sample], dim=1), mask).unbind(1)
        gap = data_energy - sample_energy
        # Short chains do not mix, so nothing but the penalty bounds the gap.
        return (gap + GAP_PENALTY * gap**2).mean()

    def _run(self, energy: Callable[[Tensor], Tensor], start: Tensor) -> Tensor:
        return langevin(energy, start, *self.chain, _constrain)


def _constrain(activity: Tensor) -> Tensor:
    return torch.cat([activity[..., :2], activity[..., 2:].clamp(0, 1)], dim=-1)
