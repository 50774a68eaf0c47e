"""The stopwatch that every speed benchmark shares."""

import timeit
from collections.abc import Callable


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest of several timings, which is the one least disturbed by other processes."""
    return min(timeit.repeat(work, number=1, repeat=repeats))
