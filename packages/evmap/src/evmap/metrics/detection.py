"""Detecting interaction, and its changes."""

import itertools

import torch
from torch import Tensor
from torchmetrics import Metric

WARM_UP_MS = 20


class Detection(Metric):
    """Balanced accuracy, delays and false alarms, per millisecond from `WARM_UP_MS` on.

    A change's delay lasts until the first right answer, or until the next change if none comes. A false
    alarm is a yes without interaction, other than during the delay after interaction ends.
    """

    full_state_update = False
    right: Tensor
    milliseconds: Tensor
    delays: Tensor
    changes: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("right", "milliseconds", "delays", "changes"):
            self.add_state(name, torch.zeros(2), "sum")  # without interaction, and with it

    def update(self, answers: Tensor, truth: Tensor) -> None:
        """Add one sequence's yes or no, and the truth, for every millisecond."""
        right, truth = (answers == truth)[WARM_UP_MS:], truth[WARM_UP_MS:].long()
        self.right += torch.bincount(truth[right], minlength=2)
        self.milliseconds += torch.bincount(truth, minlength=2)
        changes = (truth.diff().nonzero()[:, 0] + 1).tolist()
        for start, stop in itertools.pairwise([*changes, len(truth)]):
            self.delays[truth[start]] += (right[start:stop].cumsum(0) == 0).sum()
            self.changes[truth[start]] += 1

    def compute(self) -> dict[str, Tensor]:
        end, onset = self.delays / self.changes
        quiet = self.milliseconds[0] - self.delays[0]
        return {
            "balanced accuracy": (self.right / self.milliseconds).nanmean(),
            "onset delay ms": onset,
            "end delay ms": end,
            "false alarms": 1 - self.right[0] / quiet,
        }
