"""The picture of a table's futures: history, sampled paths and actions, as in the paper's Figs. 4 and 5."""

import itertools
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from elma.data.tracks_recording import Recording, exact, folded, split_scenes
from elma.data.tracks_table import Columns, check_tracks
from elma.paths_plot import SAMPLES_LABEL, draw_past, draw_samples
from trainkit.errors import UserError

T = TypeVar("T")

MOST_SCENES, COLUMNS = 6, 3
COLORS = 10  # with more agents than these, a colour no longer names one
NEEDED = ("sample", "weight", "frame", "agent", "x", "y")
MARKERS = "^sDPXv*hp<>"


def plot_futures(tracks: pd.DataFrame, futures: pd.DataFrame, columns: Columns | None = None) -> Figure:
    """Draw the `futures` that `Forecaster.forecast` made of `tracks`, with the same `columns`.

    They may be in any order, be read from the file of `elma forecast`, or hold only some scenes, agents or
    samples.
    """
    if missing := [name for name in NEEDED if name not in futures]:
        raise UserError(f"The futures have no {missing[0]} column. Pass those of `Forecaster.forecast`.")
    table = check_tracks(tracks, columns or {})
    # The picture counts in frames, so a table that has them needs no rate.
    return futures_figure(split_scenes(table, 1 if "frame" in table else None), futures)


def futures_figure(recordings: list[Recording], futures: pd.DataFrame) -> Figure:
    """Draw the first scenes, one to a panel."""
    if futures.empty:
        raise UserError("There are no futures to draw. Keep some rows of those of `Forecaster.forecast`.")
    scenes = [(recordings[0], np.arange(len(futures)))]
    if "scene" in futures:
        by_name = {folded(recording.name): recording for recording in recordings}
        groups = futures.groupby("scene", sort=False, observed=True, dropna=False).indices
        scenes = [(_named(by_name, folded(name), "scene"), own) for name, own in groups.items()]
    shown = scenes[:MOST_SCENES]
    columns = min(len(shown), COLUMNS)
    rows = -(-len(shown) // columns)
    figure = Figure(
        figsize=(9, 8) if len(shown) == 1 else (5 * columns, 5 * rows + 0.6), layout="constrained"
    )
    actions = sorted(futures["action"].unique()) if "action" in futures else []
    markers = dict(zip(actions, itertools.cycle(MARKERS)))
    for panel, (recording, own) in enumerate(shown, start=1):
        _draw_scene(figure.add_subplot(rows, columns, panel), recording, futures.iloc[own], markers)
    if len(shown) < len(scenes):
        figure.suptitle(f"The first {len(shown)} of {len(scenes):,} scenes")
    keys = [Line2D([], [], color="0.2", lw=2.5, marker="o"), Line2D([], [], color="0.5", lw=1.2)]
    keys += [Line2D([], [], color="0.2", ls="", marker=marker, mfc="white") for marker in markers.values()]
    labels = ["observed", SAMPLES_LABEL, *(f"an agent's likeliest: {_short(action)}" for action in markers)]
    _as_text(figure.legend(keys, labels, loc="outside lower center", ncols=3, frameon=False))
    return figure


def _named(known: dict[str, T], name: str, kind: str) -> T:
    """Look up a name of the futures, which in a file may have been marked as text with an apostrophe."""
    for spelling in (name, name.removeprefix("'")):
        if spelling in known:
            return known[spelling]
    raise UserError(
        f"The futures have the {kind} {name!r}, and the tracks do not. Pass the tracks that were forecast, "
        f'and read a file of futures with dtype={{"{kind}": str}} and keep_default_na=False.'
    )


def _as_text(legend: Legend) -> None:
    # Names come from the user's files, and matplotlib would read $…$ in them as mathematics.
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_scene(axes: Axes, recording: Recording, futures: pd.DataFrame, markers: dict[str, str]) -> None:
    now, track = recording.frame.max(), recording.tracks()
    codes = {exact(recording.names[code]): code for code in np.unique(recording.agent)}
    futures = futures.sort_values(["sample", "frame"], kind="stable")
    # As much history as there is future.
    horizon = np.ptp(futures["frame"]) + futures["frame"].drop_duplicates().diff().fillna(0).max()
    keys = []
    for number, (name, own) in enumerate(futures.groupby("agent", sort=False, observed=True, dropna=False)):
        code, color = _named(codes, exact(name), "agent"), f"C{number % COLORS}"
        first, end = np.searchsorted(recording.agent, [code, code + 1])
        recent = recording.frame[first:end] >= recording.frame[end - 1] - horizon
        rows = first + np.flatnonzero(recent & (track[first:end] == track[end - 1]))
        past, samples = recording.positions[rows], own["sample"].nunique()
        if len(own) != samples * own["frame"].nunique():
            raise UserError(
                f"The futures of agent {str(name)!r} have missing or repeated rows. Keep each whole."
            )
        # A break in the line shows where the agent was not seen.
        breaks = np.flatnonzero(np.diff(recording.frame[rows]) > 1.5 * recording.interval) + 1
        draw_past(axes, np.insert(past, breaks, np.nan, axis=0), color, lw=2.5, mec="black", zorder=3)
        paths = own[["x", "y"]].to_numpy().reshape(samples, -1, 2)
        weights = own["weight"].to_numpy().reshape(samples, -1)[:, 0]
        draw_samples(axes, past[-1], paths, weights, color)
        label = _short(recording.names[code])
        if markers:
            likeliest = weights.argmax()
            doing = own["action"].to_numpy().reshape(samples, -1)[likeliest]
            for action in dict.fromkeys(doing):
                points = paths[likeliest, doing == action].T
                axes.plot(*points, ls="", marker=markers[action], ms=5, color=color, mfc="white")
            label += ": " + " → ".join(_short(action) for action, _ in list(itertools.groupby(doing))[:3])
        keys.append((Line2D([], [], color=color, lw=2.5), label))
    if len(keys) <= COLORS:
        _as_text(axes.legend(*zip(*keys, strict=True), fontsize=9, framealpha=0.7))
    when = f"frame {now:.15g}" if recording.numbered else recording.last_time
    scene = "Futures" if recording.name is None else f"{_short(recording.name)}: futures"
    axes.set_title(f"{scene} after {when}", fontsize=11, parse_math=False)
    unit = f" ({recording.unit})" if recording.unit else ""
    axes.set(xlabel=f"x{unit}", ylabel=f"y{unit}")
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()


def _short(name: object) -> str:
    text = "".join(letter for letter in str(name) if letter.isprintable())
    return text if len(text) <= 30 else text[:29] + "…"
