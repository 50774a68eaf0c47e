"""Error over time, the paper's metric (its Section 3.2)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric

from evmap.metrics.timeline import held

CURVE_POINTS = 50


class ErrorOverTime(Metric):
    """The mean of |ŷ(t) / y − 1| over every millisecond of a sequence, averaged over sequences.

    Args:
        fallback: The prediction that a model is scored on before its first output.
        strengths: The strengths that `by_strength` sorts sequences into, each going to the nearest.
    """

    higher_is_better = False
    full_state_update = False
    errors: Tensor
    sequences: Tensor
    ratios: Tensor

    def __init__(self, fallback: float, strengths: Sequence[float] = (1.0,)) -> None:
        super().__init__()
        self.fallback = fallback
        self.strengths = list(strengths)
        self.add_state("errors", torch.zeros(len(strengths)), "sum")
        self.add_state("sequences", torch.zeros(len(strengths)), "sum")
        self.add_state("ratios", torch.zeros(len(strengths), CURVE_POINTS), "sum")

    def update(
        self, t_ms: Tensor, values: Tensor, truth: float, duration_ms: int, strength: float = 1.0
    ) -> None:
        """Add one sequence, whose `values` are known from the times `t_ms`."""
        ratio = held(t_ms, values, duration_ms, self.fallback) / truth
        group = min(range(len(self.strengths)), key=lambda index: abs(self.strengths[index] - strength))
        self.errors[group] += (ratio - 1).abs().mean()
        self.sequences[group] += 1
        self.ratios[group] += ratio[torch.arange(CURVE_POINTS) * duration_ms // CURVE_POINTS]

    def compute(self) -> dict[str, Tensor]:
        """Return the EOT `overall` and `by_strength`, and each strength's mean `ratio` over t / T_c."""
        return {
            "overall": self.errors.sum() / self.sequences.sum(),
            "by_strength": self.errors / self.sequences,
            "ratio": self.ratios / self.sequences[:, None],
        }
