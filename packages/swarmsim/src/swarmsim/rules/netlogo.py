"""The Flocking model of the NetLogo library (Wilensky, 1998)."""

import math
from dataclasses import dataclass

import numpy as np

from swarmsim.jit import kernel

# Unit vectors are summed as whole multiples of 1 / _GRAIN. Such sums are exact, so a run does not
# depend on the order in which the search happens to list the flockmates.
_GRAIN = 2.0**36


@dataclass(frozen=True)
class NetLogo:
    """Agents of constant speed that turn by limited angles, one after another in random order."""

    max_align_turn: float = 3.0
    max_cohere_turn: float = 3.0
    max_separate_turn: float = 1.5
    vision: float = 5.0
    minimum_separation: float = 0.5
    speed: float = 1.0

    def advance(
        self, positions: np.ndarray, velocities: np.ndarray, world: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Fill every tick after the first."""
        turns = (self.max_align_turn, self.max_cohere_turn, self.max_separate_turn)
        limits = [(math.cos(math.radians(turn)), math.sin(math.radians(turn))) for turn in turns]
        _advance(positions, velocities, world, rng, self.vision, self.minimum_separation, self.speed, *limits)


@kernel
def _turn_toward(
    hx: float, hy: float, tx: float, ty: float, limit: tuple[float, float]
) -> tuple[float, float]:
    """Turn a unit heading toward a direction, by at most the angle whose cosine and sine are given."""
    length = math.sqrt(tx * tx + ty * ty)
    if length == 0.0:
        return hx, hy
    cos, sin = limit
    if hx * tx + hy * ty >= cos * length:
        return tx / length, ty / length
    if hx * ty - hy * tx < 0.0:
        sin = -sin
    return hx * cos - hy * sin, hx * sin + hy * cos


@kernel
def _advance(
    positions: np.ndarray,
    velocities: np.ndarray,
    world: np.ndarray,
    rng: np.random.Generator,
    vision: float,
    minimum_separation: float,
    speed: float,
    align: tuple[float, float],
    cohere: tuple[float, float],
    separate: tuple[float, float],
) -> None:
    agents = positions.shape[1]
    heading = np.empty((agents, 2))
    order = np.empty(agents, np.int64)
    offsets = np.empty((3, agents))
    width, height = world[0], world[1]
    for tick in range(1, len(positions)):
        x, y = positions[tick - 1, :, 0].copy(), positions[tick - 1, :, 1].copy()
        for i in range(agents):
            vx, vy = velocities[tick - 1, i, 0], velocities[tick - 1, i, 1]
            length = math.sqrt(vx * vx + vy * vy)
            heading[i, 0], heading[i, 1] = vx / length, vy / length
            place = int(rng.random() * (i + 1))
            order[i] = order[place]
            order[place] = i
        for i in order:
            xi, yi = x[i], y[i]
            for j in range(agents):
                dx, dy = x[j] - xi, y[j] - yi
                dx -= width * np.rint(dx * (1 / width))
                dy -= height * np.rint(dy * (1 / height))
                offsets[0, j], offsets[1, j], offsets[2, j] = dx, dy, dx * dx + dy * dy
            nearest, least = -1, np.inf
            ax = ay = cx = cy = 0.0
            for j in range(agents):
                squared = offsets[2, j]
                if squared > vision * vision or j == i:
                    continue
                if squared < least:
                    nearest, least = j, squared
                ax += np.rint(heading[j, 0] * _GRAIN)
                ay += np.rint(heading[j, 1] * _GRAIN)
                if squared > 0.0:
                    scale = _GRAIN / math.sqrt(squared)
                    cx += np.rint(offsets[0, j] * scale)
                    cy += np.rint(offsets[1, j] * scale)
            hx, hy = heading[i, 0], heading[i, 1]
            if least < minimum_separation * minimum_separation:
                # Own heading plus (own − its) is its heading mirrored in our own.
                ox, oy = heading[nearest, 0], heading[nearest, 1]
                twice = 2.0 * (hx * ox + hy * oy)
                hx, hy = _turn_toward(hx, hy, twice * hx - ox, twice * hy - oy, separate)
            else:
                hx, hy = _turn_toward(hx, hy, ax, ay, align)
                hx, hy = _turn_toward(hx, hy, cx, cy, cohere)
            heading[i, 0], heading[i, 1] = hx, hy
        for i in range(agents):
            for axis in range(2):
                step = heading[i, axis] * speed
                moved = positions[tick - 1, i, axis] + step
                moved -= world[axis] * np.floor(moved / world[axis])
                velocities[tick, i, axis] = step
                positions[tick, i, axis] = moved if 0.0 <= moved < world[axis] else 0.0
