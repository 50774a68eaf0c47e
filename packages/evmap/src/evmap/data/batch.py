"""Clips as a model has observed them, alone and in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from evmap.data.clip import Clip, Labels
from evmap.data.footage import Footage
from evmap.networks.encoder import Observation


@dataclass(frozen=True, eq=False)
class Example:
    """One clip's observation, with the tick at which each chunk ends.

    A model whose chunks overlap keeps the `source` in place of an observation, and observes it as it goes.
    """

    name: str
    observation: Observation
    ends: np.ndarray
    tick_ms: float
    labels: Labels
    source: Clip | Footage | None = None

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.observation.features.nbytes + (self.source.nbytes if self.source else 0)

    @property
    def t_ms(self) -> np.ndarray:
        """The time from which each chunk's prediction is known."""
        return self.ends * self.tick_ms


@dataclass
class Batch:
    """B examples, padded to T chunks.

    Attributes:
        features: All examples' items, one example after another.
        counts: The items in each chunk. (B, T)
        ends: The tick at which each chunk ends. (T), or (B, 1) for single chunks from different times
        tick_ms: Each example's tick. (B, 1)
        truth: Each label at each chunk's end, NaN where unknown or padded. (B, T)
        examples: The examples themselves, for scoring.
    """

    features: Tensor
    counts: Tensor
    ends: Tensor
    tick_ms: Tensor
    truth: dict[str, Tensor]
    examples: list[Example]

    @classmethod
    def of(cls, examples: list[Example]) -> Self:
        """Join examples, the longest first."""
        examples = sorted(examples, key=lambda example: -len(example.ends))

        def padded(rows: list[np.ndarray], fill: float) -> Tensor:
            return pad_sequence([torch.from_numpy(row) for row in rows], batch_first=True, padding_value=fill)

        names = ("strength", "convergence_ms", "polarization", "interacting", "familiar", "length")
        return cls(
            torch.from_numpy(np.concatenate([example.observation.features for example in examples])),
            padded([example.observation.counts for example in examples], 0),
            torch.from_numpy(examples[0].ends).float(),
            torch.tensor([[float(example.tick_ms)] for example in examples]),
            {name: padded([item.labels.at(name, item.t_ms) for item in examples], np.nan) for name in names},
            examples,
        )

    def parts(self) -> Iterator[Self]:
        """Split into batches of like lengths, so that few chunks are padding."""
        lengths = [len(example.ends) for example in self.examples]
        items = np.cumsum([0, *(len(example.observation.features) for example in self.examples)])
        first = 0
        while first < len(lengths):
            chunks = lengths[first]
            rows = slice(first, sum(length * 5 > chunks for length in lengths))
            yield type(self)(
                self.features[items[rows.start] : items[rows.stop]],
                self.counts[rows, :chunks],
                self.ends[:chunks],
                self.tick_ms[rows],
                {name: values[rows, :chunks] for name, values in self.truth.items()},
                self.examples[rows],
            )
            first = rows.stop

    def to(self, device: torch.device, **options: bool) -> Self:
        """Move the tensors. With this method Lightning leaves the examples alone."""
        tensors = (self.features, self.counts, self.ends, self.tick_ms)
        features, counts, ends, tick_ms = (tensor.to(device) for tensor in tensors)
        truth = {name: values.to(device) for name, values in self.truth.items()}
        return type(self)(features, counts, ends, tick_ms, truth, self.examples)
