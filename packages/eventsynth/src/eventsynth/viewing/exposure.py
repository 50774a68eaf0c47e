"""Cuts a stream into the exposures that become a film's frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Events

_SEARCH_EVENTS = 2**14


@dataclass(frozen=True)
class Exposure:
    """When a picture is complete, as in v2e's --dvs_exposure.

    Attributes:
        mode: After a "duration" in µs, after a "count" of events, once any square cell has an
            "area_count" of events, or at each "source" frame.
        amount: The duration or the count.
        cell: The side of a cell, for "area_count".
    """

    mode: Literal["duration", "count", "area_count", "source"]
    amount: int = 1
    cell: int = 1

    def __post_init__(self) -> None:
        if not (1 <= self.amount < 2**53 and 1 <= self.cell < 2**15):
            raise EventError(
                "An exposure needs a duration of at least 1 µs, or a count and a cell of at least 1."
            )


class Shutter:
    """Sums ON minus OFF events into pictures, across the chunks of one stream."""

    def __init__(self, exposure: Exposure, width: int, height: int) -> None:
        self._exposure, self._shape = exposure, (height, width)
        self._picture = np.zeros(width * height, np.int32)
        self._counts = np.zeros(width * height if exposure.mode == "area_count" else 1, np.int64)
        self._opened_us: int | None = None
        self._last_us: int | None = None

    def expose(
        self, events: Events, frame_times_us: np.ndarray | None = None
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Yield the middle time and the signed counts of each picture that these events complete."""
        if self._exposure.mode == "source":
            for time_us in [] if frame_times_us is None else frame_times_us.tolist():
                self._add(events.between(None, time_us + 1))
                events = events.between(time_us + 1)
                if self._opened_us is not None:
                    yield self._close(time_us)
                self._opened_us = time_us
        elif len(events):
            if self._opened_us is None:
                self._opened_us = int(events.t[0])
            while end := self._end(events, self._opened_us):
                count, time_us = end
                self._add(events[:count])
                events = events[count:]
                yield self._close(time_us)
        self._add(events)

    def finish(self) -> Iterator[tuple[float, np.ndarray]]:
        """Yield the last, incomplete picture, if it has any events."""
        if self._last_us is not None:
            yield self._close(self._last_us)

    def _end(self, events: Events, opened_us: int) -> tuple[int, int] | None:
        """Return how many of these events complete the picture, and when."""
        amount = self._exposure.amount
        if self._exposure.mode == "duration":
            count = len(events.between(None, opened_us + amount))
            return (count, opened_us + amount) if count < len(events) else None
        for first in range(0, len(events), _SEARCH_EVENTS):
            some = events[first : first + _SEARCH_EVENTS]
            cells = np.zeros(len(some), np.int64)
            if self._exposure.mode == "area_count":
                cells += some.y // self._exposure.cell * np.int64(some.width) + some.x // self._exposure.cell
            order = np.argsort(cells, kind="stable")
            rank = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
            filling = order[self._counts[cells[order]] + rank + 1 >= amount]
            if len(filling):
                return first + int(filling.min()) + 1, int(some.t[filling.min()])
            np.add.at(self._counts, cells, 1)
        return None

    def _add(self, events: Events) -> None:
        if len(events):
            np.add.at(self._picture, events.pixel, 2 * events.p.astype(np.int32) - 1)
            self._last_us = int(events.t[-1])

    def _close(self, time_us: int) -> tuple[float, np.ndarray]:
        middle_us, picture = ((self._opened_us or 0) + time_us) / 2, self._picture.reshape(self._shape)
        self._picture, self._opened_us, self._last_us = np.zeros_like(self._picture), time_us, None
        self._counts[:] = 0
        return middle_us, picture
