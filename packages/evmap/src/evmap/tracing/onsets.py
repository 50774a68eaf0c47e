"""The events that mark an agent's arrival at a pixel.

A pixel keeps firing for many ticks after an agent has passed, so most events say where agents were.
Only the first of each burst says where one is.
"""

import numpy as np

from evmap.data.stream import Stream
from evmap.scale import Scale
from evmap.tracing.jit import kernel

QUIET_TICKS = 1.5

# Pixels finer than this many to a unit add work and no precision, so only a lattice of them is read.
FINEST_UNIT_PX = 2.2

X, Y, T = range(3)


def onsets(stream: Stream, scale: Scale) -> tuple[np.ndarray, float]:
    """Find each event of the leading polarity that follows `QUIET_TICKS` without one at its pixel.

    Returns:
        Rows of x and y in units and time in ticks, in time order, and the area that one onset stands for.
    """
    stride = max(1, int(scale.unit_px / FINEST_UNIT_PX))
    tick_us = scale.tick_ms * 1000
    points = _first_of_bursts(
        stream.address,
        stream.times_us,
        stream.starts,
        stream.width,
        stream.height,
        scale.bright,
        stride,
        QUIET_TICKS * tick_us,
    )
    return points / (scale.unit_px, scale.unit_px, tick_us), (stride / scale.unit_px) ** 2


@kernel
def _first_of_bursts(
    address: np.ndarray,
    times_us: np.ndarray,
    starts: np.ndarray,
    width: int,
    height: int,
    bright: bool,
    stride: int,
    quiet_us: float,
) -> np.ndarray:
    pixels = width * height
    offset = pixels if bright else 0
    latest = np.full(pixels, -np.inf)
    found = np.empty((len(address), 2), np.int64)
    count = 0
    for group in range(len(times_us)):
        time = times_us[group]
        for event in range(starts[group], starts[group + 1]):
            pixel = np.int64(address[event]) - offset
            if 0 <= pixel < pixels:
                found[count, 0], found[count, 1] = pixel, time
                count += time - latest[pixel] > quiet_us
                latest[pixel] = time
    points = np.empty((count, 3))
    kept = 0
    for index in range(count):
        y, x = divmod(found[index, 0], width)
        points[kept, X], points[kept, Y], points[kept, T] = x, y, found[index, 1]
        kept += stride == 1 or (x % stride == 0 and y % stride == 0)
    return points[:kept]
