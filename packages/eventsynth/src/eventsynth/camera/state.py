"""What the pixel kernel is given, as tuples that Numba understands."""

from typing import NamedTuple

import numpy as np


class Model(NamedTuple):
    """The settings that all pixels share."""

    pos_thres: float
    neg_thres: float
    cutoff_hz: float
    shot_rate_hz: float
    likeliest_shot_hz: float
    noise_rms: float
    refractory_us: float
    hdr: bool
    crossing: bool
    seed: int


class Pixels(NamedTuple):
    """What each pixel remembers, and its fixed quirks; every array is (tiles, pixels of a tile).

    The remembered level is ``memory + drift``. One frame's leak is too small to change a float32 of
    ``memory``'s size, so it gathers in ``drift``.
    """

    photoreceptor: np.ndarray
    memory: np.ndarray
    drift: np.ndarray
    noise: np.ndarray
    last_event_us: np.ndarray
    on_threshold: np.ndarray
    off_threshold: np.ndarray
    leak_per_s: np.ndarray


class Step(NamedTuple):
    """One tile in one interval between frames."""

    tile: int
    first_pixel: int
    start_us: int
    span_us: int
    random_key: np.uint64
