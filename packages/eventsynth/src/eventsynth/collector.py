"""Columns that grow, for streams whose length is known only at their end."""

import numpy as np

from eventsynth.events import DTYPES, Columns


class Collector:
    """Hands out successive stretches of four growing columns.

    Room is reserved generously, because pages that are never written cost nothing.
    """

    def __init__(self) -> None:
        self._columns = [np.empty(0, dtype) for dtype in DTYPES.values()]
        self._used = 0

    def extend(self, count: int, expected_later: int = 0) -> Columns:
        """Return the next ``count`` places to fill, which are valid until the next call."""
        first, last = self._used, self._used + count
        if last > len(self._columns[0]):
            for n, old in enumerate(self._columns):
                self._columns[n] = np.empty(last + min(2 * expected_later, max(last, 2**27)), old.dtype)
                self._columns[n][:first] = old[:first]
        self._used = last
        return Columns(*(column[first:last] for column in self._columns))

    def columns(self) -> Columns:
        """Return all that has been filled."""
        return Columns(*(column[: self._used] for column in self._columns))
