"""The picture of a timeline."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure


def timeline_figure(timeline: pd.DataFrame, title: str) -> Figure:
    """Draw strength, convergence time, and order over time."""
    figure = Figure(figsize=(9, 7.5), layout="constrained")
    strength, convergence, order = figure.subplots(3, sharex=True)
    unit, per_unit = ("s", 1000) if timeline["t_ms"].max() > 2000 else ("ms", 1)
    time = timeline["t_ms"] / per_unit

    panels = (
        (strength, "strength{}", 1, "interaction strength\n(degrees a tick)"),
        (convergence, "convergence{}_ms", per_unit, f"convergence time ({unit})"),
    )
    for axes, column, divisor, label in panels:
        value, low, high = (timeline[column.format(side)] / divisor for side in ("", "_low", "_high"))
        axes.set_ylabel(label)
        if value.isna().all():
            axes.text(0.5, 0.5, "no estimate", transform=axes.transAxes, ha="center", color="0.4")
            axes.set_yticks([])
            continue
        axes.step(time, value, where="post", label="estimate")
        if low.notna().any():
            axes.fill_between(time, low, high, step="post", alpha=0.2, label="90% interval")
        if axes is convergence:
            axes.plot(time, time, ":", color="0.4", label="now")
        axes.set_ylim(0, None)

    for column, label in (("polarization", "polarization"), ("interacting", "probability of interaction")):
        if timeline[column].notna().any():
            order.step(time, timeline[column], where="post", label=label)
    order.set(xlabel=f"time ({unit})", ylabel="share", ylim=(-0.03, 1.03), xlim=(0, None))
    for axes in (strength, convergence, order):
        axes.grid(alpha=0.25)
        if axes.has_data():
            axes.legend(loc="best", fontsize="small")
    lines = [part for line in title.splitlines() for part in textwrap.wrap(line, 110)]
    figure.suptitle("\n".join(lines), fontsize="medium", parse_math=False)
    return figure
