"""Scores of forecasts."""

import torch
from torch import Tensor, nn
from torchmetrics import Metric

from elma.batch import Batch, Forecast


class MinDisplacement(Metric):
    """minADE and minFDE: the least mean, or final, distance of an agent's samples, averaged over agents."""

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


class Scorecard(nn.Module):
    """Every metric of one predictor, over the agents that span their windows."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.paths = MinDisplacement()
        self.actions = MeanAveragePrecision(classes)

    def update(self, forecast: Forecast, batch: Batch) -> None:
        """Score the forecast of a batch."""
        future, scored = batch.future, batch.scored
        self.paths.update(forecast.positions[scored], future.positions[scored])
        self.actions.update(forecast.mean_actions()[scored], future.actions[scored], future.labelled[scored])

    def compute(self) -> tuple[dict[str, float], dict[str, float]]:
        """Return the scores of the paths, and those of the actions if there are any."""
        precision = self.actions.compute()
        paths = {name: float(value) for name, value in self.paths.compute().items()}
        return paths, {} if precision.isnan() else {"mAP": float(precision)}
