"""Real tracks as a run."""

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.limits import LARGEST
from swarmsim.run import Run, World, world_sides

_MARGIN = 0.04  # of the tracks' extent, so that an agent at the edge is drawn whole
_AGENTS_ACROSS = 50  # about as in the default simulated worlds


def from_tracks(positions: ArrayLike, world: World | None = None, first_tick: int = 0) -> Run:
    """Turn (frames, agents, 2 or 3) positions, with NaN for gaps, into a walled run of one tick a frame.

    A velocity is the step from the frame before. Where an agent has just appeared it is the step to the
    frame after, and with neither it is NaN.

    Args:
        positions: In any unit.
        world: The arena's size, with its corner at 0. By default the world is a box just around the
            tracks, and `run.origin` records where its corner lay.
        first_tick: The tick of the first frame.
    """
    given: np.ma.MaskedArray = np.ma.asarray(positions)
    if given.ndim != 3 or given.shape[2] not in (2, 3) or given.dtype.kind not in "fiu":
        raise ValueError(
            f"tracks must be numbers of shape (frames, agents, 2 or 3), not {given.shape} {given.dtype}"
        )
    points = np.ma.filled(given.astype(float), np.nan)
    points[np.isnan(points).any(axis=2)] = np.nan
    if np.isnan(points).all():
        raise ValueError("the tracks hold no position")
    low, high = np.nanmin(points, axis=(0, 1)), np.nanmax(points, axis=(0, 1))
    if max(-low.min(), high.max()) > LARGEST / 4:
        raise ValueError(f"the tracks hold a position beyond ±{LARGEST / 4:g}; mark gaps with NaN")

    velocities = np.diff(points, axis=0, prepend=np.nan)
    velocities[:-1] = np.where(np.isnan(velocities[:-1]), velocities[1:], velocities[:-1])

    origin = None
    if world is None:
        margin = _MARGIN * (high - low).max() or 0.5
        points -= low - margin
        origin, sides = tuple((low - margin).tolist()), world_sides((high - low + 2 * margin).tolist())
    else:
        sides = world_sides(world, len(low))
        if len(sides) != len(low):
            raise ValueError(f"the tracks have {len(low)} axes; give the world one side or {len(low)}")
        if (low < 0).any() or (high > sides).any():
            raise ValueError(
                f"the tracks reach from {low} to {high}, outside the world {sides}; enlarge or omit it"
            )
    length = max(sides) / _AGENTS_ACROSS
    return Run(points, velocities, sides, False, first_tick=first_tick, agent_length=length, origin=origin)
