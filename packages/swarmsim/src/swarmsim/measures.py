"""Measures of a swarm's order, one value a tick."""

import numpy as np

from swarmsim.run import Run


def _headings(run: Run) -> np.ndarray:
    return run.velocities / np.sqrt(np.einsum("tad,tad->ta", run.velocities, run.velocities))[..., None]


def _mean_heading(run: Run) -> np.ndarray:
    return np.einsum("tad->td", _headings(run)) / run.velocities.shape[1]


def polarization(run: Run) -> np.ndarray:
    """Return the length of the mean unit heading at each tick."""
    return np.linalg.norm(_mean_heading(run), axis=1)


def heading_spread(run: Run) -> np.ndarray:
    """Return the larger of the standard deviations of the headings' sines and cosines at each tick."""
    return np.ascontiguousarray(_headings(run).transpose(0, 2, 1)).std(axis=2).max(axis=1)


def convergence_time(run: Run, threshold: float = 0.5, hold: int = 50) -> int | None:
    """Return the first tick from which the heading spread stays below `threshold` for `hold` more ticks."""
    below = np.concatenate([[0], np.cumsum(heading_spread(run) < threshold)])
    starts = np.flatnonzero(below[hold + 1 :] - below[: -hold - 1] == hold + 1)
    return int(starts[0]) if len(starts) else None
