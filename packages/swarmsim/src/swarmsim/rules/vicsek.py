"""The model of Vicsek, Czirók, Ben-Jacob, Cohen and Shochet (1995)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsim.jit import kernel
from swarmsim.motion import move
from swarmsim.neighbours import Grid, fill, find_spans, offset_to, read, slots, write
from swarmsim.rule import Rule
from swarmsim.vectors import ALONG_X, GRAIN, ZERO, rotated, scaled, tally, unit


@dataclass(frozen=True)
class Vicsek(Rule):
    """Agents of constant speed that all take the mean heading around them, their own included, plus noise.

    Attributes:
        noise: η, in radians. Each new heading is off by an angle drawn uniformly from ±η / 2.
        radius: The distance within which headings are averaged.
        speed: The distance travelled in a tick.
    """

    noise: float = 0.5
    radius: float = 1.0
    speed: float = 0.03

    default_world = 5.0
    agent_length = 0.12

    @property
    def reach(self) -> float:
        return self.radius

    def advance(
        self, grid: Grid, positions: np.ndarray, velocities: np.ndarray, rng: np.random.Generator
    ) -> None:
        _advance(grid, positions, velocities, self.record, rng.random(positions[1:].shape[:2]))


@kernel
def _advance(grid: Grid, positions: np.ndarray, velocities: np.ndarray, rule: Any, draws: np.ndarray) -> None:
    headings = grid.velocities
    errors = grid.steered[:, 0]  # gathered in a loop of their own, where cache misses overlap
    for tick in range(1, len(positions)):
        fill(grid, positions[tick - 1], velocities[tick - 1])
        for i in range(len(grid.slot)):
            write(grid, headings[:, i], unit(read(grid, headings, i), ALONG_X))
            errors[i] = (draws[tick - 1, grid.agent[i]] - 0.5) * rule.noise
        for i in range(len(grid.slot)):
            own = read(grid, headings, i)
            total = tally(ZERO, own, GRAIN, True)
            for span in range(find_spans(grid, i, rule.radius)):
                for j in slots(grid, span):
                    _, squared = offset_to(grid, span, i, j)
                    total = tally(total, read(grid, headings, j), GRAIN, squared <= rule.radius**2)
            heading = rotated(unit(total, own), math.cos(errors[i]), math.sin(errors[i]))
            write(grid, grid.steered[i], scaled(heading, rule.speed))
        move(grid, positions, velocities, tick, bounce=True)
