"""Reynolds's three rules (1987) as difference equations, with a weight on each and a speed limit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsim.jit import kernel
from swarmsim.motion import move
from swarmsim.neighbours import Grid, fill, find_spans, offset_to, read, slots, write
from swarmsim.rule import Rule
from swarmsim.vectors import GRAIN, ZERO, dot, plus, scaled, tally


@dataclass(frozen=True)
class Reynolds(Rule):
    """Agents that all accelerate at once by alignment × A + cohesion × C + separation × S.

    Attributes:
        alignment: The weight of A, the neighbours' mean velocity.
        cohesion: The weight of C, the neighbours' mean position less one's own.
        separation: The weight of S, the sum over neighbours of (own − its position) / distance².
        radius: The distance within which others are neighbours.
        speed: The starting speed and the limit, without which A would speed a flock up forever.
    """

    alignment: float = 0.1
    cohesion: float = 0.02
    separation: float = 0.05
    radius: float = 5.0
    speed: float = 1.0

    default_world = 71.0
    dimensions = (2, 3)

    @property
    def reach(self) -> float:
        return self.radius

    def advance(
        self, grid: Grid, positions: np.ndarray, velocities: np.ndarray, rng: np.random.Generator
    ) -> None:
        _advance(grid, positions, velocities, self.record)


@kernel
def _advance(grid: Grid, positions: np.ndarray, velocities: np.ndarray, rule: Any) -> None:
    per_length, per_speed = GRAIN / grid.reach, GRAIN / rule.speed
    # S grows as 1 / distance, so it is tallied more coarsely to leave room for close pairs.
    per_closeness = GRAIN * grid.reach / 2**6
    coincident = (1e-12 * grid.reach) ** 2  # such a pair has no direction to part in
    for tick in range(1, len(positions)):
        fill(grid, positions[tick - 1], velocities[tick - 1])
        for i in range(len(grid.slot)):
            alignment = cohesion = separation = ZERO
            neighbours = 0
            for span in range(find_spans(grid, i, rule.radius)):
                for j in slots(grid, span):
                    offset, squared = offset_to(grid, span, i, j)
                    near = squared <= rule.radius**2
                    neighbours += near
                    alignment = tally(alignment, read(grid, grid.velocities, j), per_speed, near)
                    cohesion = tally(cohesion, offset, per_length, near)
                    closeness = per_closeness / squared if squared > coincident else 0.0
                    separation = tally(separation, offset, closeness, near)
            velocity = read(grid, grid.velocities, i)
            if neighbours:
                velocity = plus(velocity, alignment, rule.alignment / (per_speed * neighbours))
                velocity = plus(velocity, cohesion, rule.cohesion / (per_length * neighbours))
                velocity = plus(velocity, separation, -rule.separation / per_closeness)
            speed = math.sqrt(dot(velocity, velocity))
            if speed > rule.speed:
                velocity = scaled(velocity, rule.speed / speed)
            write(grid, grid.steered[i], velocity)
        move(grid, positions, velocities, tick, bounce=True)
