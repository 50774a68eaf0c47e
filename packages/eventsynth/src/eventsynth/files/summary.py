"""What a stream of events amounts to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from eventsynth.events import Events
from eventsynth.files.interface import Size


@dataclass(frozen=True)
class Summary:
    """What a file holds. Where ``size_known`` is false, the size is the smallest that holds the events."""

    format: str
    width: int
    height: int
    size_known: bool
    count: int
    on_count: int
    first_us: int | None
    last_us: int | None

    @classmethod
    def of(cls, chunks: Iterable[Events], format: str, size: Size | None) -> Self:
        """Sum up some chunks in one pass."""
        count = on_count = 0
        width = height = 1
        ends: list[int] = []
        for events in filter(len, chunks):
            count, on_count = count + len(events), on_count + int(np.count_nonzero(events.p))
            width, height = max(width, int(events.x.max()) + 1), max(height, int(events.y.max()) + 1)
            ends += events.t[[0, -1]].tolist()
            ends = [min(ends), max(ends)]
        first_us, last_us = ends or (None, None)
        return cls(format, *(size or (width, height)), bool(size), count, on_count, first_us, last_us)
