"""An event stream in the compact form that the models read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import eventsynth
from eventsynth.events import checked_size


@dataclass(frozen=True, eq=False)
class Stream:
    """Events at two bytes each (four on a large sensor), plus their distinct times.

    Attributes:
        address: Each event's index into a (polarity, height, width) array.
        times_us: The distinct times since the stream's start, rising.
        starts: The index of the first event at each of those times, and then the number of events.
        width: The sensor's width.
        height: The sensor's height.
    """

    address: np.ndarray
    times_us: np.ndarray
    starts: np.ndarray
    width: int
    height: int

    @classmethod
    def of(cls, events: eventsynth.Events, origin_us: int = 0) -> Self:
        """Pack events, counting time from `origin_us`."""
        width, height = events.width, events.height
        dtype = np.uint16 if 2 * width * height <= 2**16 else np.uint32
        address = (events.p.astype(dtype) * height + events.y.astype(dtype)) * width + events.x.astype(dtype)
        changes = np.ones(len(events) + 1, bool)
        changes[1:-1] = events.t[1:] != events.t[:-1]
        starts = np.flatnonzero(changes)
        return cls(address, events.t[starts[:-1]] - origin_us, starts, width, height)

    def check(self) -> None:
        """Raise a ValueError unless the arrays agree with each other, which the kernels take on trust."""
        width, height = checked_size(self.width, self.height)
        address, times, starts = self.address, self.times_us, self.starts
        if not (
            address.dtype in (np.uint16, np.uint32)
            and times.dtype == starts.dtype == np.int64
            and address.ndim == times.ndim == 1
            and starts.shape == (len(times) + 1,)
            and (starts[0], starts[-1]) == (0, len(address))
            and (starts[1:] >= starts[:-1]).all()
            and (times[1:] >= times[:-1]).all()
            and address.max(initial=0) < 2 * width * height
        ):
            raise ValueError("The stream's arrays disagree.")

    def before(self, times_us: np.ndarray) -> np.ndarray:
        """Count the events strictly before each time."""
        return self.starts[np.searchsorted(self.times_us, times_us)]

    def times_at(self, indices: np.ndarray) -> np.ndarray:
        """Return the times of the events with these indices."""
        return self.times_us[np.searchsorted(self.starts, indices, side="right") - 1]
