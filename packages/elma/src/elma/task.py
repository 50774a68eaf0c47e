"""Activity forecasting: what every method shares, so that all are trained and scored by the same code."""

import os
from abc import abstractmethod
from dataclasses import asdict, replace
from typing import Any, ClassVar, cast

import pandas as pd
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from matplotlib.figure import Figure
from torch import Tensor, nn

from elma.augment import augment
from elma.batch import Batch, Forecast, Tracks
from elma.data.module import SceneData
from elma.metrics.scorecard import Scorecard, collision_rate
from elma.plot import Gallery
from elma.schema import Schema
from elma.table import futures_table
from elma.trivial import carry_on
from trainkit.errors import UserError
from trainkit.task import Scores, Task


class ForecastTask(Task):
    """Forecasts of paths and actions. A method brings its networks, its losses and its optimiser.

    Attributes:
        schema: The protocol, vocabulary and scales of the training data.
        cards: The metrics of each of the `predictors`, and then those of the trivial forecast.
        true_collisions: The collision rate of the true futures, in a ground view.
    """

    monitor: ClassVar[str] = "minADE"
    schema: Schema

    @property
    @abstractmethod
    def predictors(self) -> tuple[str, ...]:
        """The rows that this method has in the table of scores: its own, then those of its parts."""

    @abstractmethod
    def build_networks(self) -> None:
        """Make the networks for `self.schema`."""

    @abstractmethod
    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        """Return the futures of each of the `predictors`. The true future is not on offer."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return the named terms whose sum is minimised."""

    def annealed(self, optimizer: torch.optim.Optimizer) -> OptimizerLRScheduler:
        """Give an optimiser a short warm-up, and a linear decay that ends with the training."""
        total = self.trainer.estimated_stepping_batches

        def share(step: int) -> float:
            # Training without a planned end has a total of −1 or infinity, and keeps its rate.
            return min((step + 1) / 50, 1 - step / total if total > 0 else 1, 1)

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def observed(self, past: Tracks) -> Tracks:
        """Return what the networks may see of the past: visual features hide the true actions."""
        return replace(past, actions=torch.zeros_like(past.actions)) if self.schema.feature_width else past

    @torch.no_grad()
    def sample(self, past: Tracks, seed: int) -> tuple[Forecast, ...]:
        """Return `forecast` of what is observed, with random draws that depend on `seed` alone."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(seed)
            return self.forecast(self.observed(past))

    def _sample_batch(self, batch: Batch) -> tuple[Forecast, ...]:
        # Seeded by the batch itself, so that it does not matter which process gets it.
        return self.sample(
            batch.past, int(os.environ.get("PL_GLOBAL_SEED", 0)) * 1_000_003 + int(batch.key[0])
        )

    def describe(self, datamodule: SceneData) -> dict[str, Any]:
        return asdict(datamodule.schema)

    def build(self, facts: dict[str, Any]) -> None:
        self.schema = Schema.from_dict(facts)
        cards = [Scorecard(self.schema) for _ in range(len(self.predictors) + 1)]
        self.cards = cast(list[Scorecard], nn.ModuleList(cards))
        self.true_collisions = collision_rate(self.schema)
        self.gallery = Gallery(self.schema, batches=0)
        self.build_networks()

    def check_settings(self, shares: tuple[str, ...] = ()) -> None:
        """Refuse hyperparameters named in `shares` that are not from 0 to 1, and others not above 0."""
        for name, value in self.hparams.items():
            if type(value) not in (int, float):
                continue
            if name in shares and not 0 <= value <= 1:
                raise UserError(f"model.{name} is {value}. It must be from 0 to 1.")
            if name not in shares and not value > 0:
                raise UserError(f"model.{name} is {value}. It must be above 0.")

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.facts and isinstance(data := self.datamodule, SceneData):
            data.adopt(self.schema)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        losses = self.losses(augment(replace(batch, past=self.observed(batch.past)), self.schema))
        self.log_dict({f"train/{name}": loss for name, loss in losses.items()}, batch_size=len(batch.key))
        return sum(losses.values(), start=batch.past.positions.new_zeros(()))

    def on_validation_epoch_start(self) -> None:
        self.gallery = Gallery(self.schema, int(self.trainer.num_val_batches[0]))

    def on_test_epoch_start(self) -> None:
        self.gallery = Gallery(self.schema, int(self.trainer.num_test_batches[0]))

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        forecasts = (*self._sample_batch(batch), carry_on(batch.past, self.schema.protocol.future_steps))
        for card, forecast in zip(self.cards, forecasts, strict=True):
            card.update(forecast, batch)
        if self.true_collisions is not None:
            scored = batch.scored
            self.true_collisions.update(batch.future.positions[scored, None], batch.future.window[scored])
        self.gallery.offer(batch, forecasts[0], batch_idx)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def predict_step(self, batch: Batch, batch_idx: int) -> pd.DataFrame:
        return futures_table(batch, self._sample_batch(batch)[0], self.schema)

    def scores(self) -> Scores:
        *rows, (velocity, last_action) = (card.compute() for card in self.cards)
        scores = {name: paths | actions for name, (paths, actions) in zip(self.predictors, rows, strict=True)}
        scores |= {"constant velocity": velocity, "repeat the last action": last_action}
        if self.true_collisions is not None:
            scores["the true futures"] = {"collisions": float(self.true_collisions.compute()["collisions"])}
        return {name: row for name, row in scores.items() if row}

    def figure(self) -> Figure | None:
        return self.gallery.draw(self.predictors[0]) if self.gallery.examples else None
