"""The convergence time of a flock that has already aligned."""

CONVERGED_ABOVE = 0.8


class ConvergenceLatch:
    """Hold the time at which a flock aligned, for as long as it stays so.

    The model only predicts how long remains. Afterwards, the answer is when the probability of having
    converged passed one half, within the times at which it passed 5% and 95%.
    """

    def __init__(self) -> None:
        self._last_below_ms = {0.05: 0.0, 0.5: 0.0, 0.95: 0.0}

    def settle(self, row: dict[str, float]) -> dict[str, float]:
        """Return a row with its convergence time corrected, if it lies in the past."""
        converged = row.get("converged", 0)
        for level in self._last_below_ms:
            if converged < level:
                self._last_below_ms[level] = row["t_ms"]
        if converged <= CONVERGED_ABOVE:
            return row
        names = "convergence_low_ms", "convergence_ms", "convergence_high_ms"
        return row | {
            name: time for name, time in zip(names, self._last_below_ms.values(), strict=True) if name in row
        }
