"""Average precision of action probabilities."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

LOGIT_RANGE = 12


class MeanAveragePrecision(Metric):
    """mAP in per cent, over the classes that occur; NaN if none does. Of several samples, the best one's.

    Probabilities are counted in bins of their logit, so memory does not grow with the data. torchmetrics' own
    metric keeps every prediction or compares each with every threshold, and TITAN has some 10⁸ of them.

    Args:
        classes: Their number.
        every_class: Whether a class that never occurs scores zero, as in Next, rather than being left out.
        bins: Predictions that share a bin count as tied.
    """

    full_state_update = False
    higher_is_better = True
    counts: Tensor

    def __init__(self, classes: int, every_class: bool = False, bins: int = 2**15) -> None:
        super().__init__()
        self.every_class, self.bins = every_class, bins
        self.add_state("counts", torch.zeros(1, classes, 2, bins, dtype=torch.long), dist_reduce_fx="sum")

    def update(self, probabilities: Tensor, truth: Tensor, labelled: Tensor) -> None:
        """Add (..., C) true values, where `labelled` is set, and (..., C) or (..., C, S) probabilities."""
        if probabilities.ndim == truth.ndim:
            probabilities = probabilities[..., None]
        samples, classes = probabilities.shape[-1], truth.shape[-1]
        self._make_room(samples)
        place = 0.5 - probabilities[labelled].float().logit(1e-7) / (2 * LOGIT_RANGE)
        rank = (place * self.bins).long().clamp(0, self.bins - 1)
        row = (2 * torch.arange(classes, device=truth.device) + truth.long())[labelled]
        index = (row[:, None] * self.bins + rank).T
        self.counts.view(samples, -1).scatter_add_(1, index, index.new_ones(()).expand_as(index))

    def sync(self, *args: Any, **kwargs: Any) -> None:
        # A process that had no batch does not know the number of samples.
        if torch.distributed.is_initialized():
            self._make_room(int(max(gather_all_tensors(self.counts.new_tensor(len(self.counts))))))
        super().sync(*args, **kwargs)

    def _make_room(self, samples: int) -> None:
        if len(self.counts) < samples:
            self.counts = self.counts.repeat(samples, 1, 1, 1)

    def compute(self) -> Tensor:
        misses, hits = self.counts.double().unbind(2)
        precision = hits.cumsum(2) / (hits + misses).cumsum(2).clamp(min=1)
        average = (precision * hits).sum(2) / hits.sum(2)
        if self.every_class and hits.any():
            average = average.nan_to_num(0)
        return 100 * average.nanmean(1).max()
