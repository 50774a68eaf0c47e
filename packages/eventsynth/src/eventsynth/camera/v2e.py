"""Runs v2e's own emulator, where the user has it."""

from dataclasses import asdict

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Columns, Events
from eventsynth.sensor import Sensor


class V2eEmulator:
    """v2e's emulator behind the interface of ours. It seeds the global generators of PyTorch and NumPy."""

    def __init__(self, sensor: Sensor, first: np.ndarray, seed: int) -> None:
        try:
            from v2ecore.emulator import EventEmulator
        except ImportError as error:
            raise EventError(
                f"backend='v2e' needs v2e and its requirements ({error}). "
                "Put a checkout of github.com/SensorsINI/v2e on PYTHONPATH, or use the default backend."
            ) from error
        settings = asdict(sensor)
        del settings["timing"]
        # v2e leaves seed 0 unseeded, and its clock must start at 0.
        self._emulator = EventEmulator(**settings, seed=seed % (2**32 - 1) + 1, device="cpu")
        self._emulator.generate_events(np.array(first), 0.0)
        self._elapsed_us = 0

    def advance(self, frames: np.ndarray, times_us: np.ndarray) -> Columns:
        """Return the events of some grey frames; ``times_us`` starts with the previous frame's time."""
        origin_us = times_us[0] - self._elapsed_us
        self._elapsed_us = times_us[-1] - origin_us
        times, pieces = [np.empty(0, np.int64)], [np.empty((0, 4), np.float32)]
        for frame, start, stop in zip(frames, times_us[:-1], times_us[1:], strict=True):
            rows = self._emulator.generate_events(np.array(frame), float(stop - origin_us) / 1e6)
            if rows is not None:
                # Its float32 seconds stray outside their interval late in a long clip.
                times.append(
                    np.clip(np.rint(rows[:, 0] * np.float64(1e6)).astype(np.int64) + origin_us, start, stop)
                )
                pieces.append(rows)
        t = np.concatenate(times)
        order = np.argsort(t, kind="stable")
        _, x, y, p = np.concatenate(pieces)[order].T
        return Events(t[order], x, y, p > 0, frames.shape[2], frames.shape[1]).columns
