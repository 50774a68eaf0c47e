"""Measures of a swarm's order, one value a tick.

Agents in a gap are left out, and so are agents at rest where a heading is needed. A tick with nobody
left is NaN.
"""

import math

import numpy as np

from swarmsim.jit import kernel
from swarmsim.limits import number, whole
from swarmsim.neighbours import shortest
from swarmsim.run import Run, check_run

# Among fewer agents, trying every pair is quicker than building a tree for each tick.
_TREE_AGENTS = 2000


@kernel
def _fill_heading_moments(velocities: np.ndarray, moments: np.ndarray) -> None:
    ticks, agents, dims = velocities.shape
    for tick in range(ticks):
        moving = 0.0
        for agent in range(agents):
            squared = 0.0
            for axis in range(dims):
                squared += velocities[tick, agent, axis] ** 2
            if 0.0 < squared < np.inf:
                moving += 1.0
                scale = 1.0 / math.sqrt(squared)
                for axis in range(dims):
                    component = velocities[tick, agent, axis] * scale
                    moments[0, tick, axis] += component
                    moments[1, tick, axis] += component**2
        for axis in range(dims):
            moments[0, tick, axis] *= 1.0 / moving if moving else np.nan
            moments[1, tick, axis] *= 1.0 / moving if moving else np.nan


def _heading_moments(run: Run) -> np.ndarray:
    """Return the mean and the mean square of the unit headings' components, as (2, ticks, dims)."""
    check_run(run)
    moments = np.zeros((2, len(run), len(run.world)))
    _fill_heading_moments(run.velocities, moments)
    return moments


def polarization(run: Run) -> np.ndarray:
    """Return the length of the mean unit heading: 1 when all head one way, near 0 in disorder."""
    return np.linalg.norm(_heading_moments(run)[0], axis=1)


def mean_heading(run: Run) -> np.ndarray:
    """Return the direction of the mean unit heading, in degrees from the x axis toward the y axis."""
    mean = _heading_moments(run)[0]
    return np.degrees(np.arctan2(mean[:, 1], mean[:, 0]))


def heading_spread(run: Run) -> np.ndarray:
    """Return the largest standard deviation of a component of the unit headings: in 2-D, of sin or cos."""
    mean, mean_square = _heading_moments(run)
    return np.sqrt(np.maximum(mean_square - mean**2, 0.0).max(axis=1))


def convergence_time(run: Run, threshold: float = 0.5, hold: int = 50) -> int | None:
    """Return the first tick from which `heading_spread` stays below `threshold` for `hold` more ticks.

    The tick is one of `run.ticks`. It is None if the run ends before any such stretch does.
    """
    window = whole("hold", hold) + 1
    below = np.concatenate([[0], np.cumsum(heading_spread(run) < number("threshold", threshold))])
    starts = np.flatnonzero(below[window:] - below[:-window] == window)
    return run.first_tick + int(starts[0]) if len(starts) else None


def _mean_over_agents(values: np.ndarray) -> np.ndarray:
    """Like `np.nanmean` along axis 1, without its warning for an empty tick."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1)


def _offsets_from_centre(run: Run) -> np.ndarray:
    offsets = run.positions
    if run.wrap:
        # A group may straddle an edge, so first gather it around its circular mean.
        sides = np.array(run.world)
        phases = _mean_over_agents(np.exp(2j * np.pi * offsets / sides))
        offsets = offsets - (np.angle(phases) / (2 * np.pi) * sides)[:, None]
        offsets -= sides * np.rint(offsets / sides)
    return offsets - _mean_over_agents(offsets)[:, None]


def rotation(run: Run) -> np.ndarray:
    """Return the milling order: 1 when all circle the group's centre in one sense, near 0 otherwise.

    It is the length of the mean of (unit vector from the centre) × (unit heading).
    """
    check_run(run)
    offsets, velocities = _offsets_from_centre(run), run.velocities
    lengths = np.linalg.norm(offsets, axis=2) * np.linalg.norm(velocities, axis=2)
    planes = [(0, 1)] if len(run.world) == 2 else [(0, 1), (1, 2), (2, 0)]
    moments = [offsets[..., a] * velocities[..., b] - offsets[..., b] * velocities[..., a] for a, b in planes]
    with np.errstate(invalid="ignore"):
        return np.linalg.norm([_mean_over_agents(moment / lengths) for moment in moments], axis=0)


@kernel
def _fill_nearest(positions: np.ndarray, world: tuple[float, ...], wrap: bool, squared: np.ndarray) -> None:
    """Lower (ticks, agents) squared distances to the nearest other's; positions are (ticks, dims, agents)."""
    for tick in range(len(positions)):
        for other in range(positions.shape[2]):
            for agent in range(positions.shape[2]):
                total = 0.0
                for axis in range(len(world)):
                    offset = positions[tick, axis, agent] - positions[tick, axis, other]
                    total += (shortest(offset, world[axis]) if wrap else offset) ** 2
                least = squared[tick, agent]
                squared[tick, agent] = total if (total < least) & (agent != other) else least


def _nearest_of_all_pairs(run: Run) -> np.ndarray:
    squared = np.full(run.positions.shape[:2], np.inf)
    _fill_nearest(run.positions.transpose(0, 2, 1).copy(), run.world, run.wrap, squared)
    return _mean_over_agents(np.sqrt(np.where(squared < np.inf, squared, np.nan)))


def _nearest_in_trees(run: Run) -> np.ndarray:
    from scipy.spatial import KDTree  # slow to import, and the search here has no radius to build a grid on

    distances = np.full(len(run), np.nan)
    for tick, positions in enumerate(run.positions):
        seen = positions[np.isfinite(positions).all(axis=1)]
        if len(seen) > 1:
            # Rounding can leave the first remainder on the far edge, which the tree refuses.
            tree = KDTree(seen % run.world % run.world, boxsize=run.world) if run.wrap else KDTree(seen)
            distances[tick] = tree.query(tree.data, k=[2])[0].mean()
    return distances


def nearest_neighbour_distance(run: Run) -> np.ndarray:
    """Return the mean distance from an agent to the nearest other, across the edges if the world wraps."""
    check_run(run)
    return _nearest_of_all_pairs(run) if run.agents < _TREE_AGENTS else _nearest_in_trees(run)


def measure(run: Run) -> dict[str, np.ndarray]:
    """Return the ticks and every measure by name, ready for `pandas.DataFrame`."""
    check_run(run)
    measures = (polarization, mean_heading, heading_spread, rotation, nearest_neighbour_distance)
    return {"tick": run.ticks} | {function.__name__: function(run) for function in measures}
