"""Frames to events."""

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.sensor import Sensor


def convert(frames: np.ndarray, *, fps: float, sensor: Sensor | None = None, seed: int = 0) -> Events:
    """Return the events that a sensor makes on seeing (frames, height, width) uint8 frames."""
    from eventsynth.camera.emulator import Emulator

    frames = np.ascontiguousarray(frames)
    if frames.ndim != 3 or len(frames) < 2 or frames.dtype != np.uint8 or not fps > 0.001:
        raise EventError("Give two or more uint8 frames, shaped (frames, height, width), and a positive fps.")
    times_us = np.rint(np.arange(len(frames)) * 1e6 / fps).astype(np.int64)
    columns = Emulator(sensor or Sensor(), frames[0], seed).advance(frames[1:], times_us)
    return Events.trusted(columns, frames.shape[2], frames.shape[1])
