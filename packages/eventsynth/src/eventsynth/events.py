"""The one event type that everything here takes and returns."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from eventsynth.checks import check_type, number
from eventsynth.errors import EventError

MAX_SIDE = 8192
MAX_TIME_US = 2**62


class Columns(NamedTuple):
    """Four arrays of equal length that nobody has checked yet."""

    t: np.ndarray
    x: np.ndarray
    y: np.ndarray
    p: np.ndarray


DTYPES = {"t": np.int64, "x": np.int16, "y": np.int16, "p": np.int8}


def checked_size(width: int, height: int) -> tuple[int, int]:
    """Return a sensor size as plain integers, or refuse it."""
    whole = isinstance(width, (int, np.integer)) and isinstance(height, (int, np.integer))
    if not whole or min(width, height) < 1:
        raise EventError(f"Width and height must be positive whole numbers, not {width} and {height}.")
    if max(width, height) > MAX_SIDE:
        raise EventError(f"A {width}x{height} sensor is past the limit of {MAX_SIDE:,} pixels a side.")
    return int(width), int(height)


def checked_time(name: str, time_us: float | None) -> int | None:
    """Return the first whole microsecond at or after a time that a caller gave, held to the clock's range."""
    if time_us is None:
        return None
    time_us = min(max(number(name, time_us, -math.inf), -MAX_TIME_US), MAX_TIME_US + 1)
    return int(time_us) + int(time_us > int(time_us))


def check_events(events: object) -> None:
    """Refuse anything but `Events`."""
    check_type("events", events, Events, "Events, as from eventsynth.read or Events.from_numpy")


def binary_polarity(p: np.ndarray) -> np.ndarray:
    """Turn polarities of ±1 into 0 and 1, and leave any others as they are."""
    if p.dtype.kind in "if" and p.size and p.min() == -1:
        if not (np.abs(p) == 1).all():
            raise EventError(f"Polarity must be 0/1 or ±1, but takes the values {np.unique(p)[:5].tolist()}.")
        return p > 0
    return p


def _column(name: str, values: ArrayLike, low: int, high: int, meaning: str) -> np.ndarray:
    array, dtype = np.asarray(values), np.dtype(DTYPES[name])
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise EventError(f"{name} must be one row of numbers, not {array.dtype} of shape {array.shape}.")
    if array.dtype.kind == "f":
        array = array.astype(np.float64)
        fractional = array != np.rint(array)
        if fractional.any():
            raise EventError(f"{name} must be whole numbers ({meaning}), not {array[fractional][0]}.")
    # Times that prove to be in order have their extremes at the ends.
    if name == "t":
        backwards = array[1:] < array[:-1]
        if backwards.any():
            earlier, later = array[backwards.argmax() :][:2]
            raise EventError(f"Time goes back from {earlier} to {later} µs; sort the events by time.")
    if array.size:
        for extreme in array[[0, -1]] if name == "t" else (array.min(), array.max()):
            if not low <= extreme.item() <= high:
                raise EventError(f"{name} = {extreme} is outside {low} to {high} ({meaning}).")
    same_bits = array.dtype.kind == "u" and array.dtype.isnative and array.itemsize == dtype.itemsize
    return np.ascontiguousarray(array.view(dtype) if same_bits else array, dtype)


class Events:
    """Events in time order on a sensor of known size.

    Slicing, or indexing with a boolean mask, gives events again.

    Args:
        t: Times in microseconds, never decreasing. Held as int64.
        x: Columns, from the left. Held as int16.
        y: Rows, from the top. Held as int16.
        p: 1 for brighter (ON), 0 for darker (OFF). Held as int8.
        width: The sensor's width in pixels.
        height: The sensor's height in pixels.
    """

    __slots__ = ("height", "p", "t", "width", "x", "y")

    def __init__(
        self, t: ArrayLike, x: ArrayLike, y: ArrayLike, p: ArrayLike, width: int, height: int
    ) -> None:
        self.width, self.height = checked_size(width, height)
        self.t = _column("t", t, -MAX_TIME_US, MAX_TIME_US, "microseconds")
        self.x = _column("x", x, 0, self.width - 1, f"the sensor is {width} pixels wide")
        self.y = _column("y", y, 0, self.height - 1, f"the sensor is {height} pixels high")
        self.p = _column("p", p, 0, 1, "0 is OFF and 1 is ON")
        lengths = [len(column) for column in self.columns]
        if len(set(lengths)) > 1:
            raise EventError(f"t, x, y and p must be equally long, not {lengths}.")

    @classmethod
    def trusted(cls, columns: Columns, width: int, height: int) -> Self:
        """Wrap columns that are valid by construction, skipping the checks."""
        events = cls.__new__(cls)
        events.t, events.x, events.y, events.p = columns
        events.width, events.height = width, height
        return events

    @classmethod
    def from_numpy(cls, array: np.ndarray, width: int, height: int) -> Self:
        """Take a structured array with the fields x, y, t and p, as Tonic uses them; p may be ±1."""
        check_type("array", array, np.ndarray, "a structured NumPy array")
        if not set(DTYPES) <= set(array.dtype.names or ()):
            raise EventError(f"The array needs the fields x, y, t and p, but its type is {array.dtype}.")
        return cls(array["t"], array["x"], array["y"], binary_polarity(array["p"]), width, height)

    @classmethod
    def concatenate(cls, parts: Iterable["Events"]) -> "Events":
        """Join successive pieces of one stream."""
        pieces = list(parts)
        for piece in pieces:
            check_events(piece)
        sizes = {(piece.width, piece.height) for piece in pieces}
        if len(sizes) != 1:
            raise EventError(
                f"Joining needs one or more pieces of one sensor size, not sizes {sorted(sizes)}."
            )
        if len(pieces) == 1:
            return pieces[0]
        ends = np.concatenate([piece.t[[0, -1]] if len(piece) else piece.t for piece in pieces])
        if (ends[1:] < ends[:-1]).any():
            raise EventError("The pieces overlap in time or are out of order.")
        columns = zip(*(piece.columns for piece in pieces), strict=True)
        return cls.trusted(Columns(*map(np.concatenate, columns)), *sizes.pop())

    @property
    def columns(self) -> Columns:
        """The arrays t, x, y and p."""
        return Columns(self.t, self.x, self.y, self.p)

    @property
    def pixel(self) -> np.ndarray:
        """Each event's flat index ``y * width + x``, in a type wide enough to hold it."""
        return self.y.astype(np.int64) * self.width + self.x

    def between(self, start_us: int | None = None, stop_us: int | None = None) -> "Events":
        """Return a view of the events with ``start_us <= t < stop_us``."""
        # A float would make NumPy convert every time before it searched.
        ends = checked_time("start_us", start_us), checked_time("stop_us", stop_us)
        first, last = (None if end is None else np.searchsorted(self.t, end) for end in ends)
        return self[first:last]

    def to_numpy(self) -> np.ndarray:
        """Return a structured array with the fields x, y, t and p, as Tonic uses them."""
        array = np.empty(len(self), [(name, DTYPES[name]) for name in "xytp"])
        for name in "xytp":
            array[name] = getattr(self, name)
        return array

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, index: slice | np.ndarray) -> "Events":
        if isinstance(index, (int, np.integer)):
            raise TypeError("Index events with a slice or a mask; one event's time is events.t[i].")
        columns = Columns(*(column[index] for column in self.columns))
        if isinstance(index, slice) and index.step is None:
            return Events.trusted(columns, self.width, self.height)
        return Events(*columns, self.width, self.height)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Events)
            and (self.width, self.height) == (other.width, other.height)
            and all(map(np.array_equal, self.columns, other.columns))
        )

    def __repr__(self) -> str:
        span = f", {self.t[0]} to {self.t[-1]} µs" if len(self) else ""
        return f"<Events: {len(self):,} on {self.width}x{self.height}{span}>"
