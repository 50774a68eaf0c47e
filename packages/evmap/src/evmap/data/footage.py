"""A simulated sequence as a frame camera sees it."""

from dataclasses import dataclass, replace

import numpy as np

import swarmsim
from evmap.data.clip import Labels
from evmap.scale import Scale


@dataclass(frozen=True, eq=False)
class Footage:
    """The run behind a clip, at one frame a millisecond. Frames are drawn when asked for."""

    run: swarmsim.Run
    scale: Scale
    labels: Labels

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.run.positions.nbytes + self.run.velocities.nbytes

    def frames_before(self, ticks: np.ndarray, side: int) -> np.ndarray:
        """Draw the newest frame from before each tick, or else the first, as (*ticks.shape, side, side)."""
        newest = (np.ceil(ticks * self.scale.tick_ms).astype(int) - 1).clip(0, len(self.run) - 1)
        wanted, places = np.unique(newest, return_inverse=True)
        run = replace(self.run, positions=self.run.positions[wanted], velocities=self.run.velocities[wanted])
        return swarmsim.render(run, side)[places]
