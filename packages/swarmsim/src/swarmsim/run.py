"""The record of a swarm over time."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Run:
    """Where every agent is, and how it moves, at each tick."""

    positions: np.ndarray
    velocities: np.ndarray
    world: tuple[float, ...]
    wrap: bool

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, ticks: slice) -> "Run":
        return replace(self, positions=self.positions[ticks], velocities=self.velocities[ticks])
