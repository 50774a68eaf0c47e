"""The Flocking model of the NetLogo library (Wilensky, 1998)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsim.jit import inline, kernel
from swarmsim.motion import move
from swarmsim.neighbours import Grid, fill, find_spans, offset_to, read, slots, write
from swarmsim.rule import Rule
from swarmsim.turns import queue_at_random
from swarmsim.vectors import ALONG_X, GRAIN, ZERO, Vector, dot, plus, rotated, scaled, tally, unit


@dataclass(frozen=True)
class NetLogo(Rule):
    """Agents of constant speed that turn by limited angles, one after another in a fresh random order.

    Attributes:
        max_align_turn: Degrees a tick toward the flockmates' mean heading: the interaction strength.
        max_cohere_turn: Degrees a tick toward the mean direction in which the flockmates lie.
        max_separate_turn: Degrees a tick away from the heading of a flockmate that is too close.
        vision: The distance within which others are flockmates.
        minimum_separation: With a flockmate closer than this, an agent only separates.
        speed: The distance travelled in a tick.
    """

    max_align_turn: float = 3.0
    max_cohere_turn: float = 3.0
    max_separate_turn: float = 1.5
    vision: float = 5.0
    minimum_separation: float = 0.5
    speed: float = 1.0

    default_world = 71.0

    @property
    def reach(self) -> float:
        return self.vision

    def advance(
        self, grid: Grid, positions: np.ndarray, velocities: np.ndarray, rng: np.random.Generator
    ) -> None:
        _advance(grid, positions, velocities, self.record, rng.random(positions[1:].shape[:2]))


@inline
def _limit(degrees: float) -> tuple[float, float]:
    angle = math.radians(min(degrees, 180.0))
    return math.cos(angle), math.sin(angle)


@inline
def _turn_toward(heading: Vector, target: Vector, limit: tuple[float, float]) -> Vector:
    """Turn a unit heading toward a direction, by at most the angle whose cosine and sine are given."""
    cos, sin = limit
    if dot(heading, target) >= cos * math.sqrt(dot(target, target)):
        return unit(target, heading)
    return rotated(heading, cos, -sin if heading[0] * target[1] - heading[1] * target[0] < 0.0 else sin)


@inline
def _nearest(grid: Grid, i: int, radius: float) -> int:
    """Return the slot of the nearest agent, known to be within the radius; ties go to the lowest number."""
    nearest, least = i, np.inf
    for span in range(find_spans(grid, i, radius)):
        for j in range(grid.spans[span, 0], grid.spans[span, 1]):
            _, squared = offset_to(grid, span, i, j)
            if squared < least or (squared == least and grid.agent[j] < grid.agent[nearest]):
                nearest, least = j, squared
    return nearest


@kernel
def _advance(grid: Grid, positions: np.ndarray, velocities: np.ndarray, rule: Any, draws: np.ndarray) -> None:
    align, cohere = _limit(rule.max_align_turn), _limit(rule.max_cohere_turn)
    separate = _limit(rule.max_separate_turn)
    vision, too_close = rule.vision**2, rule.minimum_separation**2
    headings = grid.velocities
    for tick in range(1, len(positions)):
        fill(grid, positions[tick - 1], velocities[tick - 1])
        for slot in range(len(grid.slot)):
            write(grid, headings[:, slot], unit(read(grid, headings, slot), ALONG_X))
        queue_at_random(grid, draws[tick - 1])
        for i in grid.turns:
            alignment = cohesion = ZERO
            crowding = 0
            for span in range(find_spans(grid, i, rule.vision)):
                for j in slots(grid, span):
                    offset, squared = offset_to(grid, span, i, j)
                    seen, apart = squared <= vision, squared > 0.0
                    crowding += seen & (squared < too_close)
                    alignment = tally(alignment, read(grid, headings, j), GRAIN, seen)
                    cohesion = tally(cohesion, offset, GRAIN / math.sqrt(squared) if apart else 0.0, seen)
            heading = read(grid, headings, i)
            if crowding:
                # Own heading plus (own − its) is its heading mirrored in our own.
                other = read(grid, headings, _nearest(grid, i, rule.minimum_separation))
                mirrored = plus(scaled(heading, 2.0 * dot(heading, other)), other, -1.0)
                heading = _turn_toward(heading, mirrored, separate)
            else:
                heading = _turn_toward(_turn_toward(heading, alignment, align), cohesion, cohere)
            write(grid, headings[:, i], heading)
            write(grid, grid.steered[i], scaled(heading, rule.speed))
        move(grid, positions, velocities, tick, bounce=True)
