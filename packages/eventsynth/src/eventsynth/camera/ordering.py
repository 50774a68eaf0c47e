"""Sorts the pixel kernel's keys by time and unpacks them."""

import numpy as np
from numba import njit
from numpy import uint64

from eventsynth.events import Columns

_DIGIT_BITS = 11


@njit(nogil=True)
def _sort_by_digit(source: np.ndarray, target: np.ndarray, shift: int, bits: int, places: np.ndarray) -> None:
    """One stable pass of a radix sort."""
    mask = (1 << bits) - 1
    for digit in range(mask + 1):
        places[digit] = 0
    for key in source:
        places[uint64(key >> shift & mask)] += uint64(1)
    place = uint64(0)
    for digit in range(mask + 1):
        place, places[digit] = place + places[digit], place
    for key in source:
        bucket = uint64(key >> shift & mask)
        target[places[bucket]] = key
        places[bucket] += uint64(1)


@njit(cache=True, nogil=True)
def order(keys: np.ndarray, starts: np.ndarray, times_us: np.ndarray, out: Columns) -> None:
    """Write each frame's keys to ``out`` in time order; ties keep the order of their pixels."""
    places = np.empty(1 << _DIGIT_BITS, uint64)
    spare = np.empty(np.diff(starts).max(), np.int64)
    for k in range(len(starts) - 1):
        first, last = starts[k], starts[k + 1]
        source, target = keys[first:last], spare[: last - first]
        bits = 1
        while (times_us[k + 1] - times_us[k]) >> bits:
            bits += 1
        passes = -(-bits // _DIGIT_BITS)
        digit_bits = -(-bits // passes)
        for done in range(passes):
            _sort_by_digit(source, target, 32 + done * digit_bits, digit_bits, places)
            source, target = target, source
        t, x, y, p = out.t[first:last], out.x[first:last], out.y[first:last], out.p[first:last]
        start_us = times_us[k]
        for i in range(len(source)):
            key = source[i]
            t[i] = start_us + (key >> 32)
            y[i] = key >> 16 & 0xFFFF
            x[i] = key >> 1 & 0x7FFF
            p[i] = key & 1
