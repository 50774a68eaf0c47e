"""Swarm prediction: the loss, metrics and baselines that every model of it shares."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from evmap.augmentation import Symmetries
from evmap.data.batch import Batch, Example
from evmap.data.clip import Clip, Labels
from evmap.data.module import SwarmData
from evmap.estimator import Estimator
from evmap.metrics.scorecard import EOT_COLUMNS, Scorecard
from evmap.networks.evmap import Output
from evmap.scale import Scale
from evmap.targets import Target, Targets
from evmap.trivial import fit_trivial
from trainkit.errors import UserError
from trainkit.task import Scores, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONSTANT, TIME_ONLY = "best constant", "time only"

# The targets that are scored, each with its label.
SCORED = EOT_COLUMNS | {"polarization": "polarization", "interacting": "interacting"}

# The labels that only a simulator gives, and that the paper does not train on.
AUXILIARY = {"polarization", "familiar", "length"}

WARM_UP_SHARE = 0.05

Timeline = tuple[Example, Tensor, dict[str, Tensor]]


class SwarmTask(Task, Estimator):
    """Predict a swarm's collective dynamics, chunk by chunk, from earlier events only.

    A subclass brings `make_network`, `observe`, `history_ticks` and, to be augmented, `augmented`.

    Args:
        targets: What to predict. By default, whatever the training data has labels for.
        intervals: Whether strength and convergence time get 90% intervals.
        chunk_ticks: The ticks between predictions.
        relative_loss: Train on |ŷ / y − 1|, as EOT scores, rather than the paper's |ŷ − y|.
        learning_rate: The highest learning rate.
        weight_decay: AdamW's decay.
        schedule: `cosine` warms up and anneals over the whole run; `paper` divides by 5 every 25 epochs.
        augment: Whether training mirrors, turns and shifts the clips.
    """

    monitor = "error"

    def __init__(
        self,
        targets: list[Target] | None = None,
        intervals: bool = True,
        chunk_ticks: int = 4,
        relative_loss: bool = True,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        schedule: Literal["cosine", "paper"] = "cosine",
        augment: bool = True,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        if chunk_ticks < 1:
            raise UserError(f"model.chunk_ticks is {chunk_ticks}. It must be at least 1.")
        if min(learning_rate, weight_decay) < 0:
            raise UserError("model.learning_rate and model.weight_decay must not be negative.")
        self.chunk_ticks, self.augment = chunk_ticks, augment
        self.learning_rate, self.weight_decay, self.schedule = learning_rate, weight_decay, schedule
        self._details: dict[str, Any] = {}
        self._change: pd.DataFrame | None = None

    @abstractmethod
    def make_network(self, outputs: int) -> nn.Module:
        """Return a network with the signature of `EvMapNetwork.forward`."""

    def augmented(self, features: Tensor, clip: Tensor, symmetries: Symmetries) -> Tensor:
        """Return observed items as they would be under their clips' symmetries."""
        return features

    @property
    def auxiliary(self) -> bool:
        """Whether it learns from labels beyond the paper's. Naming its `targets` leaves those out."""
        return bool(AUXILIARY.intersection(self.facts.get("targets") or self.hparams["targets"] or AUXILIARY))

    def describe(self, datamodule: SwarmData) -> dict[str, Any]:
        trivial = fit_trivial(datamodule.reference_labels())
        labelled = [*(name for name in SCORED if SCORED[name] in trivial), *datamodule.further_targets]
        targets = self.hparams["targets"] or labelled
        if missing := [name for name in targets if name not in labelled]:
            raise UserError(
                f"This data has no labels for {missing[0]}. Set model.targets to some of {labelled}."
            )
        return {"targets": targets, "trivial": trivial, "scale": vars(datamodule.usual_scale())}

    def build(self, facts: dict[str, Any]) -> None:
        if (asked := self.hparams["targets"]) and set(asked) != set(facts["targets"]):
            raise UserError(
                f"The checkpoint predicts {facts['targets']}, which cannot change. Leave model.targets out."
            )
        self.targets = Targets.of(facts, self.hparams["intervals"])
        self.network = self.make_network(len(self.targets.channels))
        self.cards = {name: Scorecard(facts["trivial"]) for name in (self.title, CONSTANT, TIME_ONLY)}
        self.registered_cards = nn.ModuleList(self.cards.values())

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self.trainer.ckpt_path and self.describe(self.datamodule)["targets"] != self.facts["targets"]:  # type: ignore[arg-type]
            raise UserError("This data has other labels than the checkpoint learned. Start a new fit on it.")

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(
            self.parameters(), self.learning_rate, weight_decay=self.weight_decay, foreach=True
        )
        if self.schedule == "paper":
            return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 25, 0.2)]
        steps = self.trainer.estimated_stepping_batches
        if not 0 < steps < math.inf:
            raise UserError("The cosine schedule needs an end. Set trainer.max_epochs or trainer.max_steps.")

        def share(step: int) -> float:
            return min(1, (step + 1) / (WARM_UP_SHARE * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

        return [optimizer], [
            {"scheduler": torch.optim.lr_scheduler.LambdaLR(optimizer, share), "interval": "step"}
        ]

    def read(self, data: SwarmData, name: str) -> Example:
        """Take what this model needs of a named sequence."""
        return self.example(name, data.clip(name))

    def example(self, name: str, clip: Clip) -> Example:
        """Observe every whole chunk of a clip."""
        ends = self.chunk_ends(clip.labels, clip.scale)
        return Example(
            name, self.observe(clip.stream, clip.scale, ends), ends, clip.scale.tick_ms, clip.labels
        )

    def chunk_ends(self, labels: Labels, scale: Scale) -> np.ndarray:
        """Return the ticks at which a sequence gets a prediction."""
        chunks = max(1, int(labels.duration_ms / scale.tick_ms / self.chunk_ticks))
        return np.arange(1, chunks + 1) * self.chunk_ticks

    def forward(self, batch: Batch) -> Output:
        return self.network(batch.features, batch.counts, batch.ends)

    def training_parts(self, batch: Batch) -> Iterator[Batch]:
        """Yield what a training step learns from."""
        return batch.parts()

    def _augment(self, batch: Batch) -> Batch:
        data: Any = self.datamodule
        symmetries = Symmetries(len(batch.counts), data.square, data.wraps, self.device)
        clip = torch.repeat_interleave(batch.counts.sum(1))
        return replace(batch, features=self.augmented(batch.features, clip, symmetries))

    def training_step(self, batch: Batch) -> Tensor:
        parts = []
        for part in self.training_parts(batch):
            raw, measured, _ = self(self._augment(part) if self.augment else part)
            parts.append(self.targets.losses(raw, measured, part, self.hparams["relative_loss"]))
        losses = {name: torch.cat([part[name] for part in parts]).mean() for name in self.targets.names}
        loss = torch.stack(list(losses.values())).sum()
        self.log_dict(
            {f"train/{name}": value for name, value in losses.items()}, batch_size=len(batch.examples)
        )
        self.log("train/loss", loss, prog_bar=True, batch_size=len(batch.examples))
        return loss

    def timelines(self, batch: Batch) -> Iterator[Timeline]:
        """Yield each example with the times of its rows and their estimates."""
        raw, measured, _ = self(batch)
        t_ms = batch.ends * batch.tick_ms
        estimates = self.targets(raw, measured, t_ms, batch.tick_ms)
        for row, example in enumerate(batch.examples):
            rows = len(example.ends)
            yield example, t_ms[row, :rows], {name: values[row, :rows] for name, values in estimates.items()}

    def _score(self, batch: Batch) -> list[Timeline]:
        timelines = list(self.timelines(batch))
        trivial = self.facts["trivial"]
        knots = torch.tensor(trivial["t_ms"], device=self.device)
        predicted = [SCORED[name] for name in self.targets.names if name in SCORED]
        by_time = {name: knots.new_tensor(trivial[name]["by_time"]) for name in predicted}
        for example, t_ms, timeline in timelines:
            self.cards[self.title].update(t_ms, timeline, example.labels)
            self.cards[TIME_ONLY].update(knots, by_time, example.labels)
            self.cards[CONSTANT].update(knots[:0], dict.fromkeys(predicted, knots[:0]), example.labels)
            if self._change is None and "interacting" in timeline and np.ptp(example.labels.interacting) > 0:
                self._change = _table([(example, t_ms, timeline)])
        return timelines

    def validation_step(self, batch: Batch) -> None:
        self._score(batch)

    def test_step(self, batch: Batch) -> Any:
        return self._named(_table(self._score(batch)))

    def predict_step(self, batch: Batch) -> pd.DataFrame:
        return self._named(_table(self.timelines(batch)))

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        data = getattr(self.trainer, "datamodule", None)
        return data.with_files(table) if isinstance(data, SwarmData) else table

    def scores(self) -> Scores:
        self._details = {name: card.details() for name, card in self.cards.items()}
        if self.trainer.state.fn == "fit":
            for index, task in enumerate(self.targets.ranged):
                self.targets.widening[index] *= self._details[self.title]["coverage"][task]["widening"]
        return {name: card.scores() for name, card in self.cards.items()}

    def eot_curves(self) -> dict[str, dict[str, dict[str, Tensor]]]:
        """Return what `ErrorOverTime` found in the latest validation or test, by task and predictor."""
        tasks = [task for task in EOT_COLUMNS if f"{task} EOT" in self.latest_scores[self.title]]
        return {task: {name: found["eot"][task] for name, found in self._details.items()} for task in tasks}

    def figure(self) -> "Figure | None":
        from evmap.figures import score_figure

        return score_figure(self.eot_curves(), self.facts["trivial"]["levels"], self._change)


def _table(timelines: Iterable[Timeline]) -> pd.DataFrame:
    """Return the rows of some sequences, each with the labels that it has."""
    tables = []
    for example, t_ms, timeline in timelines:
        columns = {name: values.float().cpu().numpy() for name, values in timeline.items()}
        truth = {f"true_{name}": example.labels.at(name, example.t_ms) for name in SCORED.values()}
        known = {name: values for name, values in truth.items() if np.isfinite(values).any()}
        tables.append(pd.DataFrame({"sequence": example.name, "t_ms": t_ms.cpu().numpy()} | columns | known))
    return pd.concat(tables)
