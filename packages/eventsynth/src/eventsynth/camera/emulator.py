"""Holds the sensor's state between chunks and drives the kernels."""

import numpy as np

from eventsynth.camera.ordering import order
from eventsynth.camera.pixels import Band, Model, lin_log, sense
from eventsynth.events import DTYPES, Columns
from eventsynth.sensor import MIN_THRESHOLD, Sensor


def _log_intensity(grey: np.ndarray, hdr: bool) -> np.ndarray:
    level = grey.astype(np.float32)
    if not hdr:
        lin_log(level, level)
    return level


class Emulator:
    """A sensor that has adapted to its first frame."""

    def __init__(self, sensor: Sensor, first: np.ndarray, seed: int) -> None:
        rng = np.random.default_rng(seed)
        on, off, leakiness = rng.standard_normal((3, first.size), np.float32)
        on = np.maximum(MIN_THRESHOLD, float(sensor.pos_thres) + float(sensor.sigma_thres) * on)
        off = np.maximum(MIN_THRESHOLD, float(sensor.neg_thres) + float(sensor.sigma_thres) * off)
        leak = float(sensor.leak_rate_hz) * on * 10 ** (float(sensor.noise_rate_cov_decades) * leakiness)
        gaussian = sensor.photoreceptor_noise
        self._model = Model(
            pos_thres=float(sensor.pos_thres),
            neg_thres=float(sensor.neg_thres),
            cutoff_hz=float(sensor.cutoff_hz),
            leak_jitter=float(sensor.leak_jitter_fraction),
            shot_rate_hz=0.0 if gaussian else float(sensor.shot_noise_rate_hz),
            noise_rms=float(np.minimum(on, off).mean() / sensor.thresholds_per_noise_rms)
            if gaussian
            else 0.0,
            refractory_us=float(round(sensor.refractory_period_s * 1e6)),
            lowest_threshold_ratio=float(min(on.min() / sensor.pos_thres, off.min() / sensor.neg_thres)),
            hdr=bool(sensor.hdr),
            crossing=sensor.timing == "crossing",
            width=first.shape[1],
            seed=int(rng.integers(2**63)),
        )
        self._table = _log_intensity(np.arange(256), sensor.hdr)
        level = _log_intensity(first.ravel(), sensor.hdr)
        never = np.full(first.size, -self._model.refractory_us)
        self._band = Band(0, level, level.astype(np.float64), np.zeros_like(level), never, on, off, leak)
        self._frames_seen = 1
        self._elapsed_us = 0

    def advance(self, frames: np.ndarray, times_us: np.ndarray) -> Columns:
        """Return the events of some grey frames; ``times_us`` starts with the previous frame's time."""
        elapsed = times_us - times_us[0] + self._elapsed_us
        flat = frames.reshape(len(frames), -1)
        keys, starts = sense(self._model, self._band, flat, self._table, elapsed, self._frames_seen)
        self._frames_seen += len(frames)
        self._elapsed_us = elapsed[-1]
        out = Columns(*(np.empty(starts[-1], dtype) for dtype in DTYPES.values()))
        order(keys, starts, times_us, out)
        return out
