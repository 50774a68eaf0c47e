"""The neighbour search that all rules share.

Each tick the agents are sorted by grid cell, so that everyone near an agent lies in a few *spans* of
consecutive *slots*. A rule walks those spans without branching, which the compiler turns into vector
instructions::

    for span in range(find_spans(grid, i, radius)):
        for j in slots(grid, span):
            offset, squared = offset_to(grid, span, i, j)
            total = tally(total, offset, scale, squared <= radius**2)
"""

import math
from typing import NamedTuple

import numpy as np

from swarmsim.jit import inline, kernel
from swarmsim.vectors import Vector

# Spans are padded to whole vectors of this many slots, so no loop ends with a slow scalar tail.
_LANES = 8
# Up to this many candidates, one long span is quicker than several short ones.
_STRIP_CANDIDATES = 48
# From this many agents on, the grid is larger than the processor's caches, and a band of it fits them.
_CROWD, _BAND = 200_000, 2**13


class Grid(NamedTuple):
    """The agents sorted by cell, with the scratch space that a tick needs."""

    world: tuple[float, ...]  # its length tells the compiler the number of dimensions
    wrap: bool
    reach: float  # the largest search radius, margin included
    margin: float  # added to a radius, so that rounding loses no cell
    cells: tuple[int, int, int]  # per axis; x runs fastest
    starts: np.ndarray  # the first slot of each cell
    slot: np.ndarray  # by agent
    agent: np.ndarray  # by slot
    positions: np.ndarray  # (dims, slots)
    velocities: np.ndarray  # (dims, slots)
    spans: np.ndarray  # (start, stop) rows, from the last call of `find_spans`
    turns: np.ndarray  # the slots in the order in which they steer
    band: int  # this and the next four serve `turns`, which takes a crowd one band of slots at a time
    band_starts: np.ndarray
    blocks: tuple[int, int, int]  # per axis, each at least `reach` long
    latest_band: np.ndarray  # by corner of a block
    scratch: np.ndarray  # (2 + dims, agents)
    steered: np.ndarray  # (slots, dims), the new velocities, which a rule writes


def make_grid(agents: int, world: tuple[float, ...], wrap: bool, radius: float) -> Grid:
    """Return an empty grid that suits the density and the radius."""
    margin = 1e-9 * max(world)
    reach = min(radius, math.hypot(*world)) + margin
    most = int(agents ** (1 / len(world)))  # more divisions of an axis would stay empty
    across = [1, 1]
    if agents * min(1.0, 2 * reach / world[0]) > _STRIP_CANDIDATES:
        # Rows as wide as the search's diameter, so that it meets two at most.
        across[: len(world) - 1] = [max(1, min(int(side / (2 * reach)), most)) for side in world[1:]]
    rows = across[0] * across[1]
    along = max(1, min(int(3 * world[0] / reach), agents // rows))
    blocks = [max(1, min(int(side / reach), most)) for side in world] + [1]
    band = _BAND if agents >= _CROWD else agents
    padded = agents + _LANES
    return Grid(
        world=world,
        wrap=wrap,
        reach=reach,
        margin=margin,
        cells=(along, across[0], across[1]),
        starts=np.zeros(along * rows + 2, np.uint32),
        slot=np.zeros(agents, np.uint32),
        agent=np.zeros(agents, np.uint32),
        positions=np.zeros((len(world), padded)),
        velocities=np.zeros((len(world), padded)),
        spans=np.zeros((2 * 3 * 3, 2), np.uint32),
        turns=np.zeros(agents, np.uint32),
        band=band,
        band_starts=np.zeros(agents // band + 3, np.uint32),
        blocks=(blocks[0], blocks[1], blocks[2]),
        latest_band=np.zeros(math.prod(blocks), np.uint32),
        scratch=np.zeros((2 + len(world), agents), np.uint32),
        steered=np.zeros((agents, len(world))),
    )


@kernel
def sort_by_counting(keys: np.ndarray, starts: np.ndarray) -> None:
    """Replace each key by its place in a stable sort, and leave the first place of each key in `starts`.

    `starts` has two more elements than there are possible keys.
    """
    for key in range(len(starts)):
        starts[key] = 0
    for item in range(len(keys)):
        starts[keys[item] + 2] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    for item in range(len(keys)):
        following = keys[item] + 1
        keys[item] = starts[following]
        starts[following] += 1


@inline
def cell_of(place: float, side: float, count: int) -> int:
    """Return in which of `count` equal parts of a side a coordinate lies."""
    return max(0, min(int(place * (count / side)), count - 1))


@kernel
def fill(grid: Grid, positions: np.ndarray, velocities: np.ndarray) -> None:
    """Sort one tick's (agents, dims) state into the grid. Positions lie in the world."""
    slot = grid.slot
    for agent in range(len(slot)):
        cell = 0
        for axis in range(len(grid.world) - 1, -1, -1):
            count = grid.cells[axis]
            cell = cell * count + cell_of(positions[agent, axis], grid.world[axis], count)
        slot[agent] = cell
    sort_by_counting(slot, grid.starts)
    for agent in range(len(slot)):
        grid.agent[slot[agent]] = agent
    for i in range(len(slot)):
        for axis in range(len(grid.world)):
            grid.positions[axis, i] = positions[grid.agent[i], axis]
            grid.velocities[axis, i] = velocities[grid.agent[i], axis]


@inline
def _cells_in_reach(grid: Grid, i: int, axis: int, reach: float) -> tuple[int, int]:
    """Return a range of cells along an axis. It runs past the last cell where it wraps."""
    count = grid.cells[axis]
    if count == 1:
        return 0, 1
    scale = count / grid.world[axis]
    first = math.floor((grid.positions[axis, i] - reach) * scale)
    stop = math.floor((grid.positions[axis, i] + reach) * scale) + 1
    if not grid.wrap:
        return max(first, 0), min(stop, count)
    if stop - first >= count:
        return 0, count
    return (first + count, stop + count) if first < 0 else (first, stop)


@inline
def find_spans(grid: Grid, i: int, radius: float) -> int:
    """Find spans that hold everyone within a radius of slot `i`, each once, and return their number."""
    reach = min(radius + grid.margin, grid.reach)
    columns, rows, layers = grid.cells
    x_first, x_stop = _cells_in_reach(grid, i, 0, reach)
    y_first, y_stop = _cells_in_reach(grid, i, 1, reach)
    z_first, z_stop = _cells_in_reach(grid, i, 2, reach) if len(grid.world) == 3 else (0, 1)
    found = 0
    for z in range(z_first, z_stop):
        for y in range(y_first, y_stop):
            row = ((z if z < layers else z - layers) * rows + (y if y < rows else y - rows)) * columns
            grid.spans[found, 0] = grid.starts[row + x_first]
            grid.spans[found, 1] = grid.starts[row + min(x_stop, columns)]
            found += 1
            if x_stop > columns:
                grid.spans[found, 0] = grid.starts[row]
                grid.spans[found, 1] = grid.starts[row + x_stop - columns]
                found += 1
    return found


@inline
def slots(grid: Grid, span: int) -> range:
    """Return the slots of a span, padded. They are unsigned, which spares a test for negative indices."""
    start, stop = int(grid.spans[span, 0]), int(grid.spans[span, 1])
    return range(np.uint64(start), np.uint64(start + ((stop - start + _LANES - 1) & -_LANES)))


@inline
def read(grid: Grid, array: np.ndarray, i: int) -> Vector:
    """Return slot `i` of the grid's positions or velocities."""
    return array[0, i], array[1, i], array[2, i] if len(grid.world) == 3 else 0.0


@inline
def write(grid: Grid, row: np.ndarray, vector: Vector) -> None:
    """Store a vector in an array with one element per dimension."""
    for axis in range(len(grid.world)):
        row[axis] = vector[axis]


@inline
def shortest(difference: float, side: float) -> float:
    """Return a difference along a wrapping axis, taken the shorter way round."""
    return difference - side * np.rint(difference * (1 / side))


@inline
def offset_to(grid: Grid, span: int, i: int, j: int) -> tuple[Vector, float]:
    """Return the shortest vector from slot `i` to slot `j`, and its squared length.

    The length is infinite for the agent itself and for the span's padding, so no radius includes them.
    """
    own, other = read(grid, grid.positions, i), read(grid, grid.positions, j)
    x, y, z = other[0] - own[0], other[1] - own[1], other[2] - own[2]
    if grid.wrap:
        x, y = shortest(x, grid.world[0]), shortest(y, grid.world[1])
        z = shortest(z, grid.world[-1]) if len(grid.world) == 3 else 0.0
    squared = x * x + y * y + z * z if len(grid.world) == 3 else x * x + y * y
    return (x, y, z), squared if (j != i) & (j < grid.spans[span, 1]) else np.inf
