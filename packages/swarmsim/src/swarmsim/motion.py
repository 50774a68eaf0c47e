"""Moving the agents, and what happens at the edge of the world."""

import numpy as np

from swarmsim.jit import kernel
from swarmsim.neighbours import Grid


@kernel
def move(grid: Grid, positions: np.ndarray, velocities: np.ndarray, tick: int, bounce: bool) -> None:
    """Carry everyone from the tick before to this one, at the velocities in `grid.steered`.

    In a walled world an agent bounces off a wall if `bounce` is set, and otherwise stops at it.
    """
    for agent in range(len(grid.slot)):
        for axis in range(len(grid.world)):
            side = grid.world[axis]
            velocities[tick, agent, axis] = grid.steered[grid.slot[agent], axis]
            place = positions[tick - 1, agent, axis] + velocities[tick, agent, axis]
            if not 0.0 <= place < side:
                laps = np.floor(place / side)
                if grid.wrap:
                    place -= side * laps
                    place = place if 0.0 <= place < side else 0.0  # rounding can land on the far edge
                else:
                    if bounce:
                        place -= side * laps
                        if laps % 2:
                            place = side - place
                            velocities[tick, agent, axis] *= -1.0
                    place = min(max(place, 0.0), side)
            positions[tick, agent, axis] = place
