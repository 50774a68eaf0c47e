"""Scores of forecasts."""

import torch
from torch import Tensor
from torchmetrics import Metric


class MinDisplacement(Metric):
    """minADE and minFDE: each agent's least mean, or final, distance over its samples, averaged over agents."""

    full_state_update = False
    higher_is_better = False
    errors: Tensor
    agents: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("errors", torch.zeros(2), dist_reduce_fx="sum")
        self.add_state("agents", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, samples: Tensor, truth: Tensor) -> None:
        """Add (N, S, T, 2) sampled paths and the (N, T, 2) true ones."""
        distances = (samples - truth[:, None]).norm(dim=-1)
        self.errors += torch.stack([distances.mean(2), distances[:, :, -1]]).amin(2).sum(1)
        self.agents += len(truth)

    def compute(self) -> dict[str, Tensor]:
        ade, fde = self.errors / self.agents
        return {"minADE": ade, "minFDE": fde}


class MeanAveragePrecision(Metric):
    """mAP in per cent, over the classes that occur; NaN if none does.

    Probabilities are counted in 2¹⁴ bins, so memory does not grow with the data. torchmetrics' own metric
    keeps every prediction or compares each with every threshold, and TITAN has some 10⁸ of them.
    """

    full_state_update = False
    higher_is_better = True
    BINS = 2**14
    counts: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.add_state("counts", torch.zeros(classes, 2, self.BINS, dtype=torch.long), dist_reduce_fx="sum")

    def update(self, probabilities: Tensor, truth: Tensor, labelled: Tensor) -> None:
        """Add (..., C) probabilities and true values, where `labelled` is set."""
        rank = ((1 - probabilities.float()) * self.BINS).long().clamp(0, self.BINS - 1)
        which = torch.arange(truth.shape[-1], device=truth.device)
        index = ((2 * which + truth.long()) * self.BINS + rank)[labelled]
        self.counts.view(-1).index_add_(0, index, torch.ones_like(index))

    def compute(self) -> Tensor:
        misses, hits = self.counts.unbind(1)
        precision = hits.cumsum(1) / (hits + misses).cumsum(1).clamp(min=1)
        return 100 * ((precision * hits).sum(1) / hits.sum(1)).nanmean()
