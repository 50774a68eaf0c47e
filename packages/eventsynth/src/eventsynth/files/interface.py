"""What a format's module offers to the reader and the writer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eventsynth.events import MAX_TIME_US, Columns, Events

# Decoding and checking a block of this many events happens inside the processor's cache.
BLOCK_EVENTS = 2**16

Size = tuple[int, int]


@dataclass(frozen=True)
class Hints:
    """What the caller knows or wants. A source may yield more than the time range."""

    size: Size | None = None
    time_unit: str | None = None
    columns: str | None = None
    start_us: int | None = None
    stop_us: int | None = None


@dataclass(frozen=True)
class Source:
    """An open file.

    Attributes:
        format: A description for people.
        size: The sensor's width and height, where the file tells them.
        blocks: The events in file order, with times in µs.
        expected_events: A rough count, for reserving memory.
    """

    format: str
    size: Size | None
    blocks: Iterator[Columns]
    expected_events: int


@dataclass(frozen=True)
class Target:
    """A file to write."""

    path: Path
    width: int
    height: int
    compress: bool
    expected_events: int | None


class BaseSink(ABC):
    """A file being written. Its constructor refuses a sensor that does not fit."""

    time_range_us = (-MAX_TIME_US, MAX_TIME_US)

    @abstractmethod
    def __init__(self, target: Target) -> None: ...

    @abstractmethod
    def append(self, events: Events) -> None:
        """Write some events."""

    def mark_frames(self, times_us: np.ndarray, event_counts: np.ndarray, frames: np.ndarray | None) -> None:  # noqa: B027
        """Note source frames, if the format has a place for them."""

    @abstractmethod
    def close(self) -> None:
        """Finish the file."""
