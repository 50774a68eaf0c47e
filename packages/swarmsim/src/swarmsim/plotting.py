"""The order measures as a figure. Needs the `plot` extra."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from swarmsim.measures import convergence_time, measure
from swarmsim.run import Run


def plot_measures(run: Run, measures: Mapping[str, np.ndarray] | None = None) -> Figure:
    """Plot every measure over time, and mark the convergence and each change of the rule.

    Args:
        run: What to plot.
        measures: `measure(run)`, if it is already at hand.
    """
    values = measures or measure(run)
    ticks = run.ticks
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    order, heading, spacing = figure.subplots(3, sharex=True, height_ratios=[2, 1, 1])
    for name in ("polarization", "rotation", "heading_spread"):
        order.plot(ticks, values[name], label=name.replace("_", " "))
    order.set(ylim=(0, 1.02), ylabel="order")
    # Dots, because a line would cross the panel whenever the angle passes ±180°.
    heading.plot(ticks, values["mean_heading"], ".", markersize=2, color="0.25")
    heading.set(ylim=(-190, 190), yticks=[-180, 0, 180], ylabel="mean\nheading (°)")
    spacing.plot(ticks, values["nearest_neighbour_distance"], color="0.25")
    spacing.set(ylim=(0, None), ylabel="nearest\nneighbour", xlabel="tick")

    if (converged := convergence_time(run)) is not None:
        order.axvline(converged, color="black", linestyle="--", label=f"converged at {converged}")
    changes = [tick for tick, _ in run.rules if ticks[0] < tick <= ticks[-1]]
    if changes:
        order.vlines(changes, 0, 1.02, color="0.4", linestyle=":", label="rule changes")
    figure.legend(loc="outside upper center", ncols=5, frameon=False, fontsize="small")
    return figure
