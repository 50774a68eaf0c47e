"""The base of every model: scores, and a checkpoint that remembers its training."""

import math
import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from lightning.pytorch import LightningModule
from lightning_utilities import apply_to_collection
from torchmetrics import Metric

from trainkit import record
from trainkit.data import DataModule, Split
from trainkit.errors import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Scores = dict[str, dict[str, float]]


class Task(LightningModule, ABC):
    """A model that is scored beside its baselines and is rebuilt from its checkpoint alone.

    A subclass takes plain values as arguments, calls `save_hyperparameters()`, and makes its networks in
    `build`. Its `predict_step` returns a DataFrame.

    Attributes:
        monitor: The metric, lower being better, that chooses the best checkpoint.
        facts: What `describe` found in the training data.
        trained_on: The seeds or scenes that the weights have seen.
        latest_scores: The table from the latest validation or test.
    """

    monitor: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.facts: dict[str, Any] = {}
        self.trained_on: list[str] = []
        self.latest_scores: Scores = {}
        self._built = False

    def describe(self, datamodule: Any) -> dict[str, Any]:
        """Return, as plain values, what the networks must know of the training data."""
        return {}

    @abstractmethod
    def build(self, facts: dict[str, Any]) -> None:
        """Make the networks, before a fresh fit or when a checkpoint is loaded."""

    @abstractmethod
    def scores(self) -> Scores:
        """Return the metrics by predictor: this model first, then its baselines."""

    def figure(self) -> "Figure | None":
        """Draw the latest validation or test."""
        return None

    @property
    def datamodule(self) -> DataModule:
        """The data of the running trainer."""
        datamodule = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(datamodule, DataModule):
            raise UserError("The trainer has no data module. Pass a trainkit DataModule as `datamodule=`.")
        return datamodule

    def setup(self, stage: str) -> None:
        if stage == "fit" and not self._built:
            self._build_from(record.plain(self.describe(self.datamodule)))

    def _build_from(self, facts: dict[str, Any]) -> None:
        self.facts = facts
        self.build(facts)
        self._built = True

    def on_fit_start(self) -> None:
        self.trained_on = sorted({*self.trained_on, *self.datamodule.sources("train")})

    def on_validation_start(self) -> None:
        self._check_fair("val")

    def on_test_start(self) -> None:
        self._check_fair("test")

    def _check_fair(self, split: Split) -> None:
        if not self._built:
            raise UserError("This model is untrained. Fit it first, or pass a checkpoint as `ckpt_path`.")
        if seen := sorted(set(self.trained_on) & set(self.datamodule.sources(split))):
            raise UserError(
                f"The model was trained on {len(seen)} of the {split} split's sources, such as {seen[0]}, so "
                "its score would mean nothing. Use data that it has not seen."
            )

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, split: Split) -> None:
        self.latest_scores = {
            predictor: {name: float(value) for name, value in row.items()}
            for predictor, row in self.scores().items()
        }
        if math.isnan(next(iter(self.latest_scores.values()))[self.monitor]):
            raise UserError(f"The {split} split gives no {self.monitor} score. Check that it has labels.")
        for position, (predictor, row) in enumerate(self.latest_scores.items()):
            for name, value in row.items():
                key = f"{split}/{name}" if position == 0 else f"{split}/{name}/{predictor}"
                # The metrics have already joined all processes' states; "max" keeps the value exact.
                self.log(key, value, prog_bar=key == f"val/{self.monitor}", sync_dist=True, reduce_fx="max")
        for module in self.modules():
            if isinstance(module, Metric):
                module.reset()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        seed = os.environ.get("PL_GLOBAL_SEED")
        entry = record.Record(
            format=record.FORMAT_VERSION,
            model=record.spec_of(self),
            data=record.spec_of(self.datamodule),
            trainer=record.schedule_of(self.trainer),
            seed=None if seed is None else int(seed),
            facts=self.facts,
            trained_on=self.trained_on,
        )
        checkpoint[record.KEY] = entry
        for key in {"optimizer_states", "lr_schedulers"} & checkpoint.keys():  # a NumPy rate ends up in both
            checkpoint[key] = apply_to_collection(checkpoint[key], np.generic, lambda value: value.item())
        checkpoint[self.CHECKPOINT_HYPER_PARAMS_KEY] = entry["model"]["init_args"]
        checkpoint[self.datamodule.CHECKPOINT_HYPER_PARAMS_KEY] = entry["data"]["init_args"]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        entry: record.Record = checkpoint[record.KEY]
        self.trained_on = entry["trained_on"]
        self._build_from(entry["facts"])
