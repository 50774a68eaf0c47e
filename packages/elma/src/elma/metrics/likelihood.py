"""The likelihood of the true path under a kernel density of the samples (Ivanovic and Pavone, 2019)."""

import math

import torch
from torch import Tensor

from elma.metrics.means import AgentMeans

LOWEST_LOG_DENSITY = -20.0


class KernelNll(AgentMeans):
    """NLL: minus the log density of the true position, floored, and averaged over steps and agents.

    The density is `scipy.stats.gaussian_kde` of a step's samples. Samples that lie on one line or one point
    have no density in the plane, and get the floor.
    """

    names = ("NLL",)
    higher_is_better = False

    def update(self, samples: Tensor, truth: Tensor) -> None:
        """Add (N, S, T, 2) sampled paths and the (N, T, 2) true ones. A single sample has no score."""
        count = samples.shape[1]
        if count == 1:
            return
        x, y = (samples.double() - truth[:, None]).permute(3, 1, 0, 2).contiguous()
        u, v = x - x.mean(0), y - y.mean(0)
        scott = count ** (-1 / 3) / (count - 1)
        xx, xy, yy = (scott * product.sum(0) for product in (u * u, u * v, v * v))
        determinant = xx * yy - xy * xy
        exponents = (2 * xy * x * y - yy * x * x - xx * y * y) / (2 * determinant)
        log_density = exponents.logsumexp(0) - determinant.log() / 2 - math.log(2 * math.pi * count)
        # Rounding leaves a trace of a determinant that should be zero.
        log_density = torch.where(determinant > 1e-12 * xx * yy, log_density, LOWEST_LOG_DENSITY)
        self.add(-log_density.clamp(min=LOWEST_LOG_DENSITY).mean(1, keepdim=True))
