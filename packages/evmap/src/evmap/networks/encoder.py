"""What an encoder is: the step from a chunk of events to the tokens that the memories read and store."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from evmap.augmentation import Symmetries
from evmap.data.stream import Stream
from evmap.scale import Scale

WIDTH = 32  # the paper's D


class Observation(NamedTuple):
    """A stream as a network's input.

    Attributes:
        features: One float16 row per item, such as an event or a track, chunk after chunk.
        counts: The number of items in each chunk.
    """

    features: np.ndarray
    counts: np.ndarray


class Encoded(NamedTuple):
    """An encoder's output for B sequences of T chunks with n tokens each.

    Attributes:
        queries: The paper's π, which reads the memories. (B, T, n, D)
        values: The paper's x, which updates them. (B, T, n, D)
        mask: Which tokens are real. (B, T, n)
        readout: What the encoder itself adds to the outputs. (B, T, outputs)
        polarization: The polarization, where the encoder measures it. (B, T)
        state: What the next call continues from.
    """

    queries: Tensor
    values: Tensor
    mask: Tensor
    readout: Tensor | None = None
    polarization: Tensor | None = None
    state: Tensor | None = None


class Encoder(nn.Module, ABC):
    """A fixed step, `observe`, and a learned one, `forward`.

    Attributes:
        history_ticks: How far before a chunk's end `observe` looks.
    """

    history_ticks: int

    @abstractmethod
    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        """Describe the chunks that end at these ticks, each from earlier events only."""

    @abstractmethod
    def augmented(self, features: Tensor, clip: Tensor, symmetries: Symmetries) -> Tensor:
        """Return observed items as they would be under their clips' symmetries."""

    @abstractmethod
    def forward(self, features: Tensor, counts: Tensor, ends: Tensor, state: Tensor | None) -> Encoded:
        """Encode the observations of B sequences, given `counts` (B, T) and the chunks' `ends` (T)."""
