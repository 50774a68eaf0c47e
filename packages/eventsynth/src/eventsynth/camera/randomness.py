"""Counter-based random numbers for the kernels.

Each is a hash of the seed, the frame number and the pixel, so none depends on how the work is cut into
chunks, tiles or threads.
"""

import math

import numpy as np
from numba import njit
from numpy import uint64


@njit(inline="always")
def mix(counter: uint64) -> uint64:
    """Return the SplitMix64 generator's output for one counter value."""
    z = uint64(counter) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@njit(inline="always")
def random_uniform(counter: uint64) -> float:
    """Return a number in (0, 1]."""
    return (np.int64(mix(counter) >> uint64(11)) + 1) / 2**53


@njit(inline="always")
def random_normal(frame_key: uint64, pixel: int) -> float:
    """Return a standard normal number for one pixel in one frame (Box and Muller)."""
    counter = frame_key + uint64(2 * pixel)
    radius = math.sqrt(-2 * math.log(random_uniform(counter)))
    return radius * math.cos(2 * math.pi * random_uniform(counter + uint64(1)))
