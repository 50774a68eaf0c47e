"""How often intervals hold the truth, and how much wider they would have to be."""

import torch
from torch import Tensor
from torchmetrics import Metric

from evmap.targets import COVERAGE

_STEPS = 40  # on each side of a factor of one


class Coverage(Metric):
    """The share of a sequence's rows whose interval holds the truth, averaged over sequences."""

    full_state_update = False
    covered: Tensor
    sequences: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.factors = torch.nn.Buffer(4 ** (torch.arange(-_STEPS, _STEPS + 1) / _STEPS), persistent=False)
        self.add_state("covered", torch.zeros(len(self.factors)), "sum")
        self.add_state("sequences", torch.tensor(0.0), "sum")

    def update(self, estimate: Tensor, low: Tensor, high: Tensor, truth: Tensor) -> None:
        """Add one sequence's rows. All are positive, as intervals widen on a logarithmic scale."""
        needed = (truth / estimate).log() / (high.where(truth > estimate, low) / estimate).log()
        self.covered += (needed[:, None] <= self.factors).float().mean(0)
        self.sequences += 1

    def compute(self) -> dict[str, Tensor]:
        """Return the `coverage`, and the `widening` that would bring it nearest to 90%."""
        coverage = self.covered / self.sequences
        nearest = ((coverage - COVERAGE).abs().nan_to_num() + 1e-4 * self.factors.log().abs()).argmin()
        return {"coverage": coverage[_STEPS], "widening": self.factors[nearest]}
