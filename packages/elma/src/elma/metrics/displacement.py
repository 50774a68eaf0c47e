"""Distances of sampled paths from the truth and from each other, over all steps and at the last."""

import torch
from torch import Tensor

from elma.metrics.means import AgentMeans


def _errors(samples: Tensor, truth: Tensor) -> Tensor:
    """Return the (N, S, 2) mean and final distances of (N, S, T, 2) paths from the (N, T, 2) true ones."""
    distances = torch.hypot(*(samples - truth[:, None]).unbind(-1))
    return torch.stack([distances.mean(2), distances[:, :, -1]], dim=-1)


class MinDisplacement(AgentMeans):
    """minADE and minFDE: the least mean, or final, distance of an agent's samples, averaged over agents."""

    names = ("minADE", "minFDE")
    higher_is_better = False

    def update(self, samples: Tensor, truth: Tensor) -> None:
        """Add (N, S, T, 2) sampled paths and the (N, T, 2) true ones."""
        self.add(_errors(samples, truth).amin(1))


class JointDisplacement(AgentMeans):
    """jointADE and jointFDE: as minADE and minFDE, but the agents of a window share one sample."""

    names = ("jointADE", "jointFDE")
    higher_is_better = False

    def update(self, samples: Tensor, truth: Tensor, window: Tensor) -> None:
        """Add whole windows: (N, S, T, 2) sampled paths, the true ones, and each agent's window number."""
        errors, window = _errors(samples, truth).double(), window.unique(return_inverse=True)[1]
        best = torch.zeros_like(errors).index_add(0, window, errors).argmin(1, keepdim=True)
        self.add(errors.gather(1, best[window])[:, 0])


class TopDisplacement(AgentMeans):
    """topADE and topFDE: the errors of each agent's most probable future, or of the first among equals."""

    names = ("topADE", "topFDE")
    higher_is_better = False

    def update(self, samples: Tensor, truth: Tensor, weights: Tensor) -> None:
        """Add (N, S, T, 2) sampled paths, the true ones, and the samples' (N, S) weights."""
        top = samples.take_along_dim(weights.argmax(1)[:, None, None, None], dim=1)
        self.add(_errors(top, truth)[:, 0])


class SelfDistance(AgentMeans):
    """ASD and FSD (Yuan and Kitani, 2020): a sample's mean, or final, distance to its nearest other."""

    names = ("ASD", "FSD")
    higher_is_better = True

    def update(self, samples: Tensor) -> None:
        """Add (N, S, T, 2) sampled paths. A single sample has no score."""
        _, count, steps, _ = samples.shape
        if count == 1:
            return
        itself = torch.diag(samples.new_full((count,), torch.inf))
        total = last = itself
        # Step by step, since all pairs at all steps would not stay in the processor's cache.
        for x, y in samples.permute(2, 3, 0, 1).contiguous():
            last = torch.hypot(x[:, None] - x[:, :, None], y[:, None] - y[:, :, None])
            total = total + last
        self.add(torch.stack([total / steps, last + itself], dim=1).amin(3).mean(2))
