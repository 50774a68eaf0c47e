"""Holds the sensor's state between chunks and drives the kernels."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from eventsynth.camera.ordering import order
from eventsynth.camera.pixels import key_buffers, log_intensity, sense
from eventsynth.camera.state import Model, Pixels
from eventsynth.collector import Collector
from eventsynth.events import Columns
from eventsynth.sensor import MIN_THRESHOLD, Sensor

# A tile's state fits in the second-level cache. Simultaneous events are ordered by tile, so the size must
# not depend on the machine.
_TILE_PIXELS = 4096
_BLOCK_PIXELS = 2**22
_MIN_BLOCK_FRAMES = 8
_JITTER_OFFSETS = 2**14


class Emulator:
    """A sensor that has adapted to its first frame."""

    def __init__(self, sensor: Sensor, first: np.ndarray, seed: int, threads: int | None) -> None:
        crossing = sensor.timing == "crossing"
        # v2e's times depend on the busiest pixel of the whole frame, which must then be one tile.
        tiles = -(-first.size // _TILE_PIXELS) if crossing else 1
        shape = (tiles, min(first.size, _TILE_PIXELS) if crossing else first.size)
        rng = np.random.default_rng(seed)
        on, off, leakiness = rng.standard_normal((3, *shape), np.float32)
        on = np.maximum(MIN_THRESHOLD, float(sensor.pos_thres) + float(sensor.sigma_thres) * on)
        off = np.maximum(MIN_THRESHOLD, float(sensor.neg_thres) + float(sensor.sigma_thres) * off)
        leak = (
            float(sensor.leak_rate_hz)
            * on
            * np.exp(float(np.log(10) * sensor.noise_rate_cov_decades) * leakiness)
        )
        gaussian = sensor.photoreceptor_noise
        shot_rate_hz = 0.0 if gaussian else float(sensor.shot_noise_rate_hz)
        self._model = Model(
            pos_thres=float(sensor.pos_thres),
            neg_thres=float(sensor.neg_thres),
            cutoff_hz=float(sensor.cutoff_hz),
            shot_rate_hz=shot_rate_hz,
            likeliest_shot_hz=shot_rate_hz
            * float(max(sensor.pos_thres / on.min(), sensor.neg_thres / off.min())),
            noise_rms=float(np.minimum(on, off).mean() / sensor.thresholds_per_noise_rms)
            if gaussian
            else 0.0,
            refractory_us=float(round(sensor.refractory_period_s * 1e6)),
            hdr=bool(sensor.hdr),
            crossing=crossing,
            seed=int(rng.integers(2**63)),
        )
        self._table = np.arange(256, dtype=np.float32)
        log_intensity(self._table, self._model.hdr, self._table)
        normal = rng.standard_normal(shape[1] + _JITTER_OFFSETS, np.float32)
        self._jitters = 1 - float(sensor.leak_jitter_fraction) * normal
        level, drift, noise = np.zeros((3, *shape), np.float32)
        log_intensity(first.ravel().astype(np.float32), self._model.hdr, level.ravel())
        never = np.full(shape, -self._model.refractory_us)
        self._pixels = Pixels(level, level.copy(), drift, noise, never, on, off, leak)
        self._buffers = key_buffers(tiles)
        self._threads = min(tiles, threads or numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
        self._frames_seen = 1
        self._elapsed_us = 0

    def advance(self, frames: np.ndarray, times_us: np.ndarray) -> Columns:
        """Return the events of some grey frames; ``times_us`` starts with the previous frame's time."""
        flat = frames.reshape(len(frames), -1)
        elapsed = times_us - times_us[0] + self._elapsed_us
        block = max(_MIN_BLOCK_FRAMES, _BLOCK_PIXELS // flat.shape[1])
        collector = Collector()
        with ThreadPoolExecutor(self._threads) as pool:

            def share(kernel: Callable[..., None], *arguments: object) -> None:
                others = [pool.submit(kernel, *arguments, n, self._threads) for n in range(1, self._threads)]
                kernel(*arguments, 0, self._threads)
                for other in others:
                    other.result()

            for first in range(0, len(flat), block):
                some, clock = flat[first : first + block], slice(first, first + block + 1)
                starts = np.zeros((len(self._pixels.memory), len(some) + 1), np.int64)
                number = self._frames_seen + first
                share(
                    sense,
                    self._model,
                    self._pixels,
                    some,
                    self._table,
                    self._jitters,
                    elapsed[clock],
                    number,
                    self._buffers,
                    starts,
                )
                out_starts = starts.sum(axis=0)
                count = int(out_starts[-1])
                out = collector.extend(count, count * (len(flat) - first - len(some)) // len(some))
                share(order, self._buffers, starts, times_us[clock], frames.shape[2], out, out_starts)
        self._frames_seen += len(frames)
        self._elapsed_us = elapsed[-1]
        return collector.columns()
