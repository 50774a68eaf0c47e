"""Runs as grey pictures."""

import numpy as np

from swarmsim.raster import draw
from swarmsim.run import Run

_ARROW = np.array([(0.5, 0.0), (-0.5, 0.27), (-0.3, 0.0), (-0.5, -0.27)])


def render(run: Run, size: int = 128) -> np.ndarray:
    """Draw each tick as a (size, size) uint8 frame."""
    frames = np.zeros((len(run), size, size), np.uint8)
    scale = (size / run.world[0], size / run.world[1])
    draw(frames, run.positions, run.velocities, _ARROW * 1.5, scale, run.wrap, 220.0)
    return frames
