"""The base of the models that have no memory, and answer from a window of the recent past."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from evmap.data.batch import Batch, Example
from evmap.networks.encoder import Observation
from evmap.networks.evmap import Output
from evmap.targets import Target
from evmap.task import SwarmTask
from trainkit.errors import UserError

Size = Literal["paper", "small"]

# How many windows are scored at once, which bounds the memory that a long sequence takes.
SCORED_AT_ONCE = {"paper": 2, "small": 32}


class WindowNetwork(nn.Module):
    """Give a network of single windows the signature of `EvMapNetwork.forward`.

    Args:
        body: Turns the items of N windows, and their counts (N), into outputs (N, outputs).
        outputs: The number of outputs.
        clock: Add a linear function of the elapsed time, which evMAP is told and a window does not show.
    """

    def __init__(self, body: nn.Module, outputs: int, clock: bool) -> None:
        super().__init__()
        self.body = body
        self.clock = nn.Parameter(torch.zeros(outputs)) if clock else None

    def forward(self, features: Tensor, counts: Tensor, ends: Tensor, state: Any = None) -> Output:
        raw = self.body(features, counts.flatten()).float().unflatten(0, counts.shape)
        if self.clock is not None:
            raw = raw + (8 * ends / (ends + 100) - 4)[..., None] * self.clock
        return Output(raw, {}, ())


class WindowTask(SwarmTask):
    """Train on windows that end at random ticks, and predict from the window before each chunk's end.

    A subclass brings `make_body`, and a `read` that returns `unobserved`.

    Args:
        size: The published network, or one that trains on a CPU and is also told the elapsed time.
        windows: How many windows of each sequence a training batch holds.
        targets: What to predict. By default, whatever the training data has labels for.
        intervals: Whether strength and convergence time get 90% intervals.
        chunk_ticks: The ticks between predictions.
        relative_loss: Train on |ŷ / y − 1|, as EOT scores, rather than the paper's |ŷ − y|.
        learning_rate: The highest learning rate.
        weight_decay: AdamW's decay.
        augment: Whether training mirrors, turns and shifts the windows.
    """

    def __init__(
        self,
        size: Size = "small",
        windows: int = 1,
        targets: list[Target] | None = None,
        intervals: bool = True,
        chunk_ticks: int = 8,
        relative_loss: bool = True,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        augment: bool = True,
    ) -> None:
        super().__init__(
            targets, intervals, chunk_ticks, relative_loss, learning_rate, weight_decay, augment=augment
        )
        self.save_hyperparameters()
        if windows < 1:
            raise UserError(f"model.windows is {windows}. It must be at least 1.")
        self.size, self.windows = size, windows

    @abstractmethod
    def make_body(self, outputs: int) -> nn.Module:
        """Return the network of single windows."""

    @abstractmethod
    def observe_source(self, source: Any, ends: np.ndarray) -> Observation:
        """Return the windows of an example's source that end at these ticks."""

    def make_network(self, outputs: int) -> WindowNetwork:
        return WindowNetwork(self.make_body(outputs), outputs, clock=self.size == "small")

    def unobserved(self, name: str, source: Any) -> Example:
        """Keep a clip or its footage whole, as its overlapping windows would take far more memory."""
        ends = self.chunk_ends(source.labels, source.scale)
        nothing = Observation(np.zeros(0, np.float16), np.zeros_like(ends))
        return Example(name, nothing, ends, source.scale.tick_ms, source.labels, source)

    def _observed(self, example: Example, ends: np.ndarray) -> Example:
        return replace(example, observation=self.observe_source(example.source, ends), ends=ends, source=None)

    def training_parts(self, batch: Batch) -> Iterator[Batch]:
        windows = [
            self._observed(example, ends)
            for example in batch.examples
            for ends in torch.randint(1, _ticks(example) + 1, (self.windows, 1)).numpy()
        ]
        ends = torch.from_numpy(np.stack([window.ends for window in windows])).float()
        yield replace(Batch.of(windows), ends=ends).to(self.device)

    def forward(self, batch: Batch) -> Output:
        if batch.examples[0].source is None:
            return super().forward(batch)
        step = SCORED_AT_ONCE[self.size]
        rows = []
        for example in batch.examples:
            pieces = (example.ends[first : first + step] for first in range(0, len(example.ends), step))
            batches = (Batch.of([self._observed(example, ends)]).to(self.device) for ends in pieces)
            rows.append(torch.cat([self(piece).raw[0] for piece in batches]))
        return Output(pad_sequence(rows, batch_first=True), {}, ())


def _ticks(example: Example) -> int:
    return max(1, int(example.labels.duration_ms / example.tick_ms))
