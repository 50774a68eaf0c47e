"""The order of turns, for rules in which an agent sees the changes of those before it."""

import numpy as np

from swarmsim.jit import inline, kernel
from swarmsim.neighbours import Grid, cell_of, sort_by_counting


@inline
def queue_in_agent_order(grid: Grid) -> None:
    """Set `grid.turns` to an order that acts like agent 0, 1, 2 and so on."""
    for agent in range(len(grid.turns)):
        grid.turns[agent] = grid.slot[agent]
    if grid.band < len(grid.turns):
        _localise(grid)


@inline
def queue_at_random(grid: Grid, uniforms: np.ndarray) -> None:
    """Set `grid.turns` to an order that acts like a shuffle of the agents, given one draw in [0, 1) each."""
    for agent in range(len(grid.turns)):  # Fisher and Yates's shuffle, inside out
        place = int(uniforms[agent] * (agent + 1))
        grid.turns[agent] = grid.turns[place]
        grid.turns[place] = grid.slot[agent]
    if grid.band < len(grid.turns):
        _localise(grid)


@inline
def _corner(grid: Grid, block: np.ndarray, which: int) -> int:
    """Return one corner of a block, given its place along each axis. Any two neighbours share a corner."""
    corner = 0
    for axis in range(len(grid.world)):
        count = grid.blocks[axis]
        place = block[axis] + ((which >> axis) & 1)
        corner = corner * count + (place if place < count else 0)
    return corner


@kernel
def _localise(grid: Grid) -> None:
    """Reorder the turns to sweep through the grid, yet keep every two neighbours in their order.

    Only neighbours see each other, so the result of the tick is the same, but the memory in use at any
    moment fits the cache. An agent goes with its own band of slots, or with the later band of someone
    nearby who goes before it. Within a band the order stays as it was.
    """
    bands, order, blocks, latest = grid.scratch[0], grid.scratch[1], grid.scratch[2:], grid.latest_band
    for axis in range(len(grid.world)):  # in a loop of their own, these reads overlap their cache misses
        side, count = grid.world[axis], grid.blocks[axis]
        for turn in range(len(order)):
            blocks[axis, turn] = cell_of(grid.positions[axis, grid.turns[turn]], side, count)
    for corner in range(len(latest)):
        latest[corner] = 0
    for turn in range(len(order)):
        order[turn] = grid.turns[turn]
        band = order[turn] // grid.band
        for which in range(1 << len(grid.world)):
            band = max(band, latest[_corner(grid, blocks[:, turn], which)])
        for which in range(1 << len(grid.world)):
            latest[_corner(grid, blocks[:, turn], which)] = band
        bands[turn] = band
    sort_by_counting(bands, grid.band_starts)
    for turn in range(len(order)):
        grid.turns[bands[turn]] = order[turn]
