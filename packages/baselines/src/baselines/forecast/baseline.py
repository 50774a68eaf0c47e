"""What the rivals of ELMA have in common: their optimiser and their row of scores."""

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler

from elma.task import ForecastTask


class Baseline(ForecastTask):
    """A forecaster with one row of scores, which trains with ELMA's optimiser and schedule.

    A subclass has a `learning_rate` among its hyperparameters.

    Attributes:
        label: The name of its row.
    """

    label: str

    @property
    def predictors(self) -> tuple[str, ...]:
        return (self.label,)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        rate = self.hparams["learning_rate"]
        return self.annealed(torch.optim.AdamW(self.parameters(), rate, weight_decay=0.05, foreach=True))
