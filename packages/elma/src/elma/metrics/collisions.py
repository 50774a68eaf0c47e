"""How often the agents of one joint future run into each other."""

import torch
from torch import Tensor

from elma.geometry import closest_approach
from elma.metrics.means import AgentMeans


class CollisionRate(AgentMeans):
    """Per cent of (agent, sample) pairs that come nearer than `contact` to another agent in that sample.

    Agents move in straight lines between steps, so two that pass through each other collide.
    """

    names = ("collisions",)
    higher_is_better = False

    def __init__(self, contact: float) -> None:
        super().__init__()
        self.contact = contact

    def update(self, samples: Tensor, window: Tensor) -> None:
        """Add whole windows: (N, S, T, 2) paths and each agent's window number."""
        i, j = (window[:, None] == window).triu(1).nonzero(as_tuple=True)
        # Most pairs are ruled out by the boxes around their paths.
        low, high = samples.amin(2), samples.amax(2) + self.contact
        pair, sample = ((low[i] < high[j]) & (low[j] < high[i])).all(-1).nonzero(as_tuple=True)
        i, j = i[pair], j[pair]
        touch = (
            closest_approach(*(samples[i, sample] - samples[j, sample]).permute(2, 1, 0)) < self.contact**2
        )
        hit = samples.new_zeros(samples.shape[:2], dtype=torch.float64)
        hit[i[touch], sample[touch]] = hit[j[touch], sample[touch]] = 100
        self.add(hit.mean(1, keepdim=True))
