"""The kernel that decodes EVT 2.0, apart so that no other format waits for Numba to load."""

import numpy as np

from eventsynth.events import Columns
from eventsynth.jit import kernel

_TIME_HIGH = 8
_LAP_US = 2**34


@kernel(nogil=True)
def decode(words: np.ndarray, high_us: int) -> tuple[Columns, int]:
    """Return the events in some words, and the upper part of the clock after them.

    ``high_us`` is -1 until the first time word; events before that have no known time and are dropped.
    """
    t, kept = np.empty(len(words), np.int64), np.empty(len(words), np.uint32)
    count = np.uint64(0)
    for i in range(len(words)):
        word = words[i] & np.int64(0xFFFFFFFF)
        kind = word >> 28
        if kind == _TIME_HIGH:
            previous = high_us
            high_us = max(previous, 0) // _LAP_US * _LAP_US + (word & 0x0FFFFFFF) * 64
            if previous - high_us > _LAP_US // 2:
                high_us += _LAP_US
        t[count], kept[count] = high_us + (word >> 22 & 0x3F), word
        count += np.uint64((kind <= 1) & (high_us >= 0))
    x, y, p = np.empty(count, np.int16), np.empty(count, np.int16), np.empty(count, np.int8)
    for i in range(len(x)):
        x[i], y[i], p[i] = kept[i] >> 11 & 0x7FF, kept[i] & 0x7FF, kept[i] >> 28
    return Columns(t[: len(x)], x, y, p), high_us
