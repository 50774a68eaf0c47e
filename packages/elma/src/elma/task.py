"""Activity forecasting: what every method shares, so that all are trained and scored by the same code."""

import math
from abc import abstractmethod
from dataclasses import asdict
from typing import Any, ClassVar

import pandas as pd
from matplotlib.figure import Figure
from torch import Tensor, nn

from elma.augment import augment
from elma.batch import Batch, Forecast, Tracks
from elma.data.module import SceneData
from elma.metrics import MeanAveragePrecision, MinDisplacement
from elma.plot import Gallery
from elma.schema import Schema
from elma.table import futures_table
from elma.trivial import carry_on
from trainkit.task import Scores, Task


class ForecastTask(Task):
    """Forecasts of paths and actions. A method brings its networks, its losses and its optimiser.

    Attributes:
        schema: The protocol, vocabulary and scales of the training data.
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

    def describe(self, datamodule: SceneData) -> dict[str, Any]:
        return asdict(datamodule.schema)

    def build(self, facts: dict[str, Any]) -> None:
        self.schema = Schema.from_dict(facts)
        rows = range(len(self.predictors) + 1)
        self.path_metrics = nn.ModuleList(MinDisplacement() for _ in rows)
        self.action_metrics = nn.ModuleList(MeanAveragePrecision(len(self.schema.classes)) for _ in rows)
        self.gallery = Gallery(self.schema, batches=0)
        self.build_networks()

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.facts and isinstance(data := self.datamodule, SceneData):
            data.adopt(self.schema)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        losses = self.losses(augment(batch, self.schema))
        self.log_dict({f"train/{name}": loss for name, loss in losses.items()}, batch_size=len(batch.key))
        return sum(losses.values(), start=batch.past.positions.new_zeros(()))

    def on_validation_epoch_start(self) -> None:
        self.gallery = Gallery(self.schema, int(self.trainer.num_val_batches[0]))

    def on_test_epoch_start(self) -> None:
        self.gallery = Gallery(self.schema, int(self.trainer.num_test_batches[0]))

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        future, scored = batch.future, batch.scored
        forecasts = (*self.forecast(batch.past), carry_on(batch.past, self.schema.protocol.future_steps))
        for forecast, paths, actions in zip(forecasts, self.path_metrics, self.action_metrics, strict=True):
            paths.update(forecast.positions[scored], future.positions[scored])
            actions.update(forecast.mean_actions()[scored], future.actions[scored], future.labelled[scored])
        self.gallery.offer(batch, forecasts[0], batch_idx)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def predict_step(self, batch: Batch, batch_idx: int) -> pd.DataFrame:
        return futures_table(batch, self.forecast(batch.past)[0], self.schema)

    def scores(self) -> Scores:
        paths = [metric.compute() for metric in self.path_metrics]
        maps = [float(metric.compute()) for metric in self.action_metrics]
        actions = [{} if math.isnan(value) else {"mAP": value} for value in maps]
        scores = {name: paths[row] | actions[row] for row, name in enumerate(self.predictors)}
        scores["constant velocity"] = paths[-1]
        if actions[-1]:
            scores["repeat the last action"] = actions[-1]
        return scores

    def figure(self) -> Figure:
        return self.gallery.draw(self.predictors[0])
