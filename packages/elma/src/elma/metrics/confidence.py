"""How sure each forecast action is, and how varied they are together."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.special import entr
from torchmetrics import Metric

# The least probability, which makes a distribution even of a forecast that rules out every class.
FLOOR = 1e-9


class InceptionScores(Metric):
    """IS (Salimans et al., 2016) and AM (Zhou et al., 2018) of each group of actions, averaged over groups.

    Args:
        groups: The name of each class's group.
        frequencies: How common each class is in the training data. Without them there is no AM.
    """

    full_state_update = False
    mix: Tensor
    entropy: Tensor
    count: Tensor

    def __init__(self, groups: Sequence[str], frequencies: Sequence[float] = ()) -> None:
        super().__init__()
        self.members = [[c for c, own in enumerate(groups) if own == name] for name in dict.fromkeys(groups)]
        self.frequencies = frequencies
        self.add_state("mix", torch.zeros(len(groups), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("entropy", torch.zeros(len(self.members), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("count", torch.zeros(len(self.members), dtype=torch.long), dist_reduce_fx="sum")

    def update(self, probabilities: Tensor, labelled: Tensor) -> None:
        """Add (..., C, S) probabilities, where a class of their group is set in the (..., C) `labelled`."""
        for group, members in enumerate(self.members):
            chances = probabilities[..., members, :][labelled[..., members].any(-1)].float().clamp(min=FLOOR)
            chances = chances / chances.sum(1, keepdim=True)
            self.mix[members] += chances.sum(2).double().sum(0)
            self.entropy[group] -= (chances * chances.log()).sum(2).double().sum()
            self.count[group] += chances[:, 0].numel()

    def compute(self) -> dict[str, Tensor]:
        scores: dict[str, list[Tensor]] = {"IS": [], "AM": []}
        for members, entropy, count in zip(self.members, self.entropy / self.count, self.count, strict=True):
            if not count:
                continue
            mix = self.mix[members] / count
            scores["IS"].append((entr(mix).sum() - entropy).exp())
            if self.frequencies:
                usual = mix.new_tensor(self.frequencies)[members].clamp(min=FLOOR)
                usual = usual / usual.sum()
                scores["AM"].append((usual * (usual / mix).log()).sum() + entropy)
        return {name: torch.stack(values).mean() for name, values in scores.items() if values}
