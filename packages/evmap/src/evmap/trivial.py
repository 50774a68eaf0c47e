"""The predictors that see no events: the best constant, and the best function of the elapsed time."""

from typing import Any

import numpy as np

from evmap.data.clip import Labels
from evmap.metrics.detection import WARM_UP_MS

MAX_KNOTS = 1000
MAX_STRENGTH_LEVELS = 9


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the value that minimises the weighted sum of distances to all."""
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def best_for_eot(truths: np.ndarray, durations_ms: np.ndarray, t_ms: np.ndarray) -> dict[str, Any]:
    """Return the `constant`, and the value at each time (`by_time`), with the least EOT on these clips."""
    constant = weighted_median(truths, 1 / truths)
    weights = 1 / (truths * durations_ms)  # a millisecond counts for less in a longer sequence
    by_time = [constant]
    for time in t_ms:
        running = durations_ms > time
        by_time.append(weighted_median(truths[running], weights[running]) if running.any() else by_time[-1])
    return {"constant": constant, "by_time": by_time[1:]}


def fit_trivial(labels: list[Labels]) -> dict[str, Any]:
    """Fit both predictors for every label that the training clips have.

    Returns:
        The times `t_ms` at which the second predictor changes, the `levels` of strength to report by, and
        an entry for each label.
    """
    longest = max(clip.duration_ms for clip in labels)
    t_ms = np.arange(0, longest, np.ceil(longest / MAX_KNOTS))
    fitted: dict[str, Any] = {"t_ms": t_ms, "levels": [1.0]}
    for name in ("strength", "convergence_ms"):
        pairs = [(getattr(clip, name), clip.scored_ms) for clip in labels]
        if pairs := [(truth, duration) for truth, duration in pairs if truth > 0 and duration > 0]:
            truths, durations = np.array(pairs, float).T
            fitted[name] = best_for_eot(truths, durations, t_ms)
            if name == "strength":
                middles = (np.arange(MAX_STRENGTH_LEVELS) + 0.5) / MAX_STRENGTH_LEVELS
                fitted["levels"] = np.unique(np.quantile(truths, middles, method="inverted_cdf"))
    for name in ("polarization", "interacting"):
        curves = np.ma.masked_invalid(
            [np.where(t_ms < clip.duration_ms, clip.at(name, t_ms), np.nan) for clip in labels]
        )
        if not curves.count():
            continue
        if name == "polarization":
            constant, by_time = np.ma.median(curves), np.ma.median(curves, axis=0)
        else:  # balanced accuracy says yes wherever interaction is likelier than it is overall
            share = curves[:, t_ms >= min(WARM_UP_MS, t_ms[-1])].mean()
            constant, by_time = np.float64(share >= 0.5), (curves.mean(0) > share).astype(float)
        fitted[name] = {"constant": float(constant), "by_time": by_time.filled(constant)}
    return fitted
