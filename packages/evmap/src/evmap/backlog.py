"""The recent events of a live stream."""

import math

import eventsynth
from evmap.data.stream import Stream
from trainkit.errors import UserError


class Backlog:
    """Events that have arrived and are still needed."""

    def __init__(self) -> None:
        self.pieces: list[eventsynth.Events] = []
        self.latest_us: int | None = None
        self._size: tuple[int, int] | None = None

    def add(self, events: eventsynth.Events) -> None:
        """Append the next piece of the stream."""
        if not isinstance(events, eventsynth.Events):
            raise UserError("Pass eventsynth.Events, such as eventsynth.read and eventsynth.convert return.")
        if self._size not in (None, size := (events.width, events.height)):
            raise UserError(
                f"The sensor's size changed from {self._size} to {size}. Call reset() between streams."
            )
        self._size = size
        if not len(events):
            return
        if self.latest_us is not None and events.t[0] < self.latest_us:
            raise UserError(
                f"Time went back from {self.latest_us} to {events.t[0]} µs. Call reset() between streams."
            )
        self.pieces.append(events)
        self.latest_us = int(events.t[-1])

    def events(self) -> eventsynth.Events:
        """Return all that is held."""
        self.pieces = [eventsynth.Events.concatenate(self.pieces)]
        return self.pieces[0]

    def window(self, origin_us: int, start_us: float, stop_us: float) -> Stream:
        """Return the events between two times, which are counted from `origin_us`."""
        first, last = (origin_us + math.ceil(time) for time in (max(0, start_us), stop_us))
        return Stream.of(self.events().between(first, last), origin_us)

    def drop_before(self, time_us: int) -> None:
        """Forget the earlier events."""
        self.pieces = [self.events().between(time_us)]

    def detach(self) -> None:
        """Copy what is held, as a camera's driver may reuse its arrays and a view keeps all of one alive."""
        if self.pieces:
            last = self.pieces[-1]
            t, x, y, p = (column.copy() for column in last.columns)
            self.pieces[-1] = eventsynth.Events(t, x, y, p, last.width, last.height)
