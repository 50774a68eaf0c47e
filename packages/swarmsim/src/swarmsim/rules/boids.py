"""The flocking example of AgentPy (Foramitti, 2021)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsim.jit import inline, kernel
from swarmsim.motion import move
from swarmsim.neighbours import Grid, fill, find_spans, offset_to, read, slots, write
from swarmsim.rule import Rule
from swarmsim.turns import queue_in_agent_order
from swarmsim.vectors import ALONG_X, GRAIN, ZERO, Vector, plus, scaled, tally, unit


@dataclass(frozen=True)
class Boids(Rule):
    """Agents of constant speed that add weighted urges to their velocity, one after another.

    Attributes:
        cohesion_strength: The weight of the mean position of those within `outer_radius`, less one's own.
        alignment_strength: The weight of their mean velocity, less one's own.
        separation_strength: The weight of the summed vectors from those within `inner_radius`.
        border_strength: The inward push on each axis within `border_distance` of a wall.
        outer_radius: The reach of cohesion and alignment.
        inner_radius: The reach of separation.
        border_distance: The reach of the walls.
        speed: The distance travelled in a tick.
    """

    cohesion_strength: float = 0.005
    alignment_strength: float = 0.3
    separation_strength: float = 0.1
    border_strength: float = 0.5
    outer_radius: float = 10.0
    inner_radius: float = 3.0
    border_distance: float = 10.0
    speed: float = 1.0

    default_world = 50.0
    default_wrap = False
    dimensions = (2, 3)

    @property
    def reach(self) -> float:
        return max(self.outer_radius, self.inner_radius)

    def without_interaction(self) -> "Boids":
        """Return the same rule for agents that heed the walls but not each other."""
        return self.changed({"cohesion_strength": 0, "alignment_strength": 0, "separation_strength": 0})

    def starting_directions(self, rng: np.random.Generator, agents: int, dims: int) -> np.ndarray:
        return rng.random((agents, dims)) - 0.5

    def advance(
        self, grid: Grid, positions: np.ndarray, velocities: np.ndarray, rng: np.random.Generator
    ) -> None:
        _advance(grid, positions, velocities, self.record)


@inline
def _inward(place: float, side: float, distance: float) -> float:
    return 1.0 if place < distance else -1.0 if place > side - distance else 0.0


@inline
def _border(grid: Grid, i: int, distance: float) -> Vector:
    x, y, z = read(grid, grid.positions, i)
    up = _inward(z, grid.world[-1], distance) if len(grid.world) == 3 else 0.0
    return _inward(x, grid.world[0], distance), _inward(y, grid.world[1], distance), up


@kernel
def _advance(grid: Grid, positions: np.ndarray, velocities: np.ndarray, rule: Any) -> None:
    outer, inner = rule.outer_radius**2, rule.inner_radius**2
    per_length, per_speed = GRAIN / grid.reach, GRAIN / rule.speed
    for tick in range(1, len(positions)):
        fill(grid, positions[tick - 1], velocities[tick - 1])
        queue_in_agent_order(grid)
        for i in grid.turns:
            cohesion = alignment = separation = ZERO
            neighbours = 0
            for span in range(find_spans(grid, i, grid.reach)):
                for j in slots(grid, span):
                    offset, squared = offset_to(grid, span, i, j)
                    neighbours += squared <= outer
                    cohesion = tally(cohesion, offset, per_length, squared <= outer)
                    alignment = tally(alignment, read(grid, grid.velocities, j), per_speed, squared <= outer)
                    separation = tally(separation, offset, per_length, squared <= inner)
            own = read(grid, grid.velocities, i)
            velocity = plus(own, separation, -rule.separation_strength / per_length)
            if neighbours:
                velocity = plus(velocity, cohesion, rule.cohesion_strength / (per_length * neighbours))
                velocity = plus(velocity, alignment, rule.alignment_strength / (per_speed * neighbours))
                velocity = plus(velocity, own, -rule.alignment_strength)
            if not grid.wrap:
                velocity = plus(velocity, _border(grid, i, rule.border_distance), rule.border_strength)
            velocity = scaled(unit(velocity, unit(own, ALONG_X)), rule.speed)
            write(grid, grid.velocities[:, i], velocity)
            write(grid, grid.steered[i], velocity)
        move(grid, positions, velocities, tick, bounce=False)
