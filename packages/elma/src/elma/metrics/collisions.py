"""How often the agents of one joint future run into each other."""

import torch
from torch import Tensor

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
        touch = _closest(samples[i, sample] - samples[j, sample]) < self.contact
        hit = samples.new_zeros(samples.shape[:2], dtype=torch.float64)
        hit[i[touch], sample[touch]] = hit[j[touch], sample[touch]] = 100
        self.add(hit.mean(1, keepdim=True))


def _closest(path: Tensor) -> Tensor:
    """Return how near each of the (P, T, 2) polylines comes to the origin."""
    (x, y), (dx, dy) = path.unbind(-1), path.diff(dim=1, append=path[:, -1:]).unbind(-1)
    share = (-(x * dx + y * dy) / (dx * dx + dy * dy)).nan_to_num(0).clamp(0, 1)
    return torch.hypot(x + share * dx, y + share * dy).amin(1)
