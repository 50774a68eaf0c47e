"""Sorts the pixel kernel's keys by time and unpacks them."""

import numpy as np
from numba import njit
from numpy import uint64

from eventsynth.events import Columns
from eventsynth.jit import kernel

_DIGIT_BITS = 11


@njit
def _tally(keys: np.ndarray, shift: int, mask: int, places: np.ndarray) -> None:
    for key in keys:
        places[uint64(key >> shift & mask)] += uint64(1)


@njit
def _accumulate(places: np.ndarray) -> None:
    place = uint64(0)
    for digit in range(len(places)):
        place, places[digit] = place + places[digit], place


@njit
def _scatter(keys: np.ndarray, shift: int, mask: int, places: np.ndarray, target: np.ndarray) -> None:
    for key in keys:
        digit = uint64(key >> shift & mask)
        target[places[digit]] = key
        places[digit] += uint64(1)


@njit
def _unpack(keys: np.ndarray, start_us: int, width: int, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> None:
    """Split keys into columns; the times take the keys' place."""
    per_row = 1 / width
    for i in range(len(keys)):
        key = keys[i]
        pixel = np.int32(key >> 1 & 0x7FFFFFFF)
        row = np.int32((pixel + 0.5) * per_row)
        keys[i], x[i], y[i], p[i] = start_us + (key >> 32), pixel - row * width, row, key & 1


@kernel(nogil=True)
def order(
    buffers: list[np.ndarray],
    starts: np.ndarray,
    times_us: np.ndarray,
    width: int,
    out: Columns,
    out_starts: np.ndarray,
    worker: int,
    workers: int,
) -> None:
    """Gather one worker's share of the frames from all tiles into ``out``, by a stable radix sort."""
    all_places, spare = np.empty(1 << _DIGIT_BITS, uint64), np.empty(0, np.int64)
    for k in range(worker, len(times_us) - 1, workers):
        first, last = out_starts[k], out_starts[k + 1]
        bits = 1
        while (times_us[k + 1] - times_us[k]) >> bits:
            bits += 1
        passes = -(-bits // _DIGIT_BITS)
        digit_bits = -(-bits // passes)
        places, mask = all_places[: 1 << digit_bits], (1 << digit_bits) - 1
        if passes > 1 and len(spare) < last - first:
            spare = np.empty(2 * (last - first), np.int64)
        # The passes alternate between two arrays so that the last ends in the column of times.
        target, source = out.t[first:last], spare[: last - first]
        if passes % 2 == 0:
            target, source = source, target
        for done in range(passes):
            shift, pieces = 32 + done * digit_bits, 1 if done else len(buffers)
            places[:] = 0
            for tile in range(pieces):
                _tally(
                    source if done else buffers[tile][starts[tile, k] : starts[tile, k + 1]],
                    shift,
                    mask,
                    places,
                )
            _accumulate(places)
            for tile in range(pieces):
                keys = source if done else buffers[tile][starts[tile, k] : starts[tile, k + 1]]
                _scatter(keys, shift, mask, places, target)
            target, source = source, target
        _unpack(source, times_us[k], width, out.x[first:last], out.y[first:last], out.p[first:last])
