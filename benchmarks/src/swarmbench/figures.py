"""A report's plots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swarmbench.plan import Plan
from swarmbench.suite import Plot
from swarmbench.table import MEAN, SPREAD, TRIVIAL, Finished, score_columns

MOST_PANELS = 4
COLOURS = {"model": "C0", "trivial": "0.7", "oracle": "C2"}
TIME_ONLY = "time only"
STYLES: dict[str, dict[str, Any]] = {TIME_ONLY: {"color": "0.3", "linestyle": ":"}}


def draw(plan: Plan, finished: Finished, table: pd.DataFrame) -> dict[str, Figure]:
    """Return the figures for which there are results, by name."""
    with rc_context({"text.parse_math": False, "font.size": 9}):  # a row's name is no formula
        figures = {"scores": _scores(table, score_columns(plan, table)[:MOST_PANELS])}
        for plot in plan.suite.file.figures:
            draw_one = {"change": _change, "accuracy": _accuracy}.get(plot.kind, _eot)
            figures[plot.kind] = draw_one(plot, finished)
    return {name: figure for name, figure in figures.items() if figure is not None}


def _scores(table: pd.DataFrame, columns: list[str]) -> Figure | None:
    lines = table[table["fold"].isin(["", MEAN])].dropna(subset=columns, how="all")
    if lines.empty:
        return None
    figure = Figure((3 + 2.3 * len(columns), 0.9 + 0.27 * len(lines)), layout="constrained")
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for panel, name in zip(panels, columns, strict=True):
        colours = lines["kind"].map(COLOURS)
        panel.barh(range(len(lines)), lines[name], xerr=lines[name + SPREAD].fillna(0), color=colours)
        for place, (value, spread) in enumerate(
            zip(lines[name], lines[name + SPREAD].fillna(0), strict=True)
        ):
            if np.isfinite(value):
                panel.text(max(0, value + spread), place, f" {value:.3g}", va="center", fontsize=8)
        panel.set_title(name)
        panel.margins(x=0.22)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(lines)), lines["row"])
    panels[0].set_ylim(len(lines) - 0.4, -0.6)
    return figure


def _eot(plot: Plot, finished: Finished) -> Figure | None:
    """The paper's Figures 11, 12, 16 and 17: EOT by strength, and the error ratio over time."""
    eots, ratios = (
        _with_time_only(_stored(finished, name, "task"), plot.kind)
        for name in ("eot_by_strength.csv", "error_ratios.csv")
    )
    if not eots:
        return None
    figure = Figure((2.4 + 3.1 * (1 + len(plot.strengths)), 3.3), layout="constrained")
    first, *others = figure.subplots(1, 1 + len(plot.strengths), squeeze=False)[0]
    for row, table in eots.items():
        first.plot(table.groupby("strength")["eot"].mean(), marker=".", label=row, **STYLES.get(row, {}))
    first.set(title=f"EOT of {plot.kind}", xlabel="true strength (degrees a tick)", ylim=(0, None))
    levels = next(iter(eots.values()))["strength"].unique()
    for panel, strength in zip(others, plot.strengths, strict=True):
        level = levels[np.abs(levels - strength).argmin()]
        for row, table in ratios.items():
            curve = table[table["strength"] == level].groupby("t_over_tc")["ratio"].mean()
            panel.plot(curve.index, curve.to_numpy(), **STYLES.get(row, {}))
        panel.axhspan(0.95, 1.05, color="0.9", zorder=0)
        panel.set(title=f"Mean predicted / true at strength {level:g}", xlabel="t / T_c")
    return _with_legend(figure, first)


def _change(plot: Plot, finished: Finished) -> Figure | None:
    """The paper's Figure 13: the mean probability of interaction, and the gates of models that have two."""
    if not (courses := _courses(finished)):
        return None
    figure = Figure((10, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    for row, course in courses.items():
        (line,) = top.plot(course["interacting"], label=row)
        for gate, style in (("short_gate", "-"), ("long_gate", "--")):
            if gate in course:
                bottom.plot(course[gate], style, color=line.get_color())
    truth = next(iter(courses.values()))["true_interacting"]
    for panel in (top, bottom):
        band = panel.get_xaxis_transform()
        panel.fill_between(truth.index, 0, truth, step="mid", color="0.9", transform=band)
    top.set(title="Mean probability of interaction; it is on where shaded", ylim=(-0.03, 1.03))
    bottom.set(title="Mean update gates: σ_S solid, σ_L dashed", xlabel="time (ms)")
    return _with_legend(figure, top)


def _accuracy(plot: Plot, finished: Finished) -> Figure | None:
    """The paper's Figure 15. A curve starts at its model's first output."""
    if not (courses := _courses(finished)):
        return None
    figure = Figure((8, 3.3), layout="constrained")
    panel = figure.subplots()
    for row, course in courses.items():
        panel.plot(course["right"], label=row)
    truth = next(iter(courses.values()))["true_interacting"]
    panel.plot(np.maximum(truth, 1 - truth), label="the commoner answer", **STYLES[TIME_ONLY])
    panel.set(title="Accuracy of detecting interaction", xlabel="time (ms)", ylim=(0, 1.03))
    return _with_legend(figure, panel)


def _stored(finished: Finished, name: str, column: str) -> dict[str, pd.DataFrame]:
    """Join, over each row's seeds, a table that `evmap test` wrote, where it has the column."""
    found: dict[str, list[pd.DataFrame]] = {}
    for run, _ in finished:
        if (path := run.test_folder / name).exists() and column in (table := pd.read_csv(path)):
            found.setdefault(run.row, []).append(table)
    return {row: pd.concat(tables) for row, tables in found.items()}


def _with_time_only(tables: dict[str, pd.DataFrame], task: str) -> dict[str, pd.DataFrame]:
    """Keep each row's own model on a task, and add the first row's time-only predictor."""
    tables = {row: part for row, table in tables.items() if len(part := table[table["task"] == task])}
    own = {row: table[~table["predictor"].isin(TRIVIAL)] for row, table in tables.items()}
    first = next(iter(tables.values()), None)
    return {} if first is None else own | {TIME_ONLY: first[first["predictor"] == TIME_ONLY]}


def _courses(finished: Finished) -> dict[str, pd.DataFrame]:
    """Return each row's timeline, averaged over sequences and seeds."""
    return {
        row: table.assign(right=(table["interacting"] > 0.5) == (table["true_interacting"] > 0.5))
        .groupby("t_ms")
        .mean(numeric_only=True)
        for row, table in _stored(finished, "predictions.csv", "true_interacting").items()
        if "interacting" in table
    }


def _with_legend(figure: Figure, panel: Axes) -> Figure:
    lines = panel.get_lines()
    figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside right upper", frameon=False)
    return figure
