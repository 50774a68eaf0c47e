"""The scenes of a user's table, each on its own clock and in an order that the table's does not affect."""

import logging
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elma.data.limits import check_names
from elma.forecast_limits import check_factor
from trainkit.errors import UserError

log = logging.getLogger(__name__)

MOST_AGENTS = 1000  # in one frame: a model's cost is quadratic in them
JUMP = 10  # times the usual move


@dataclass(frozen=True)
class Recording:
    """One scene's R rows, sorted by agent and then by frame.

    Attributes:
        name: The scene's name as given, or None in a table without scenes.
        names: The agents' names as given.
        agent: (R,) indices into `names`.
        stamp: (R,) the table's frame numbers, or else its times in seconds.
        frame: (R,) the table's frame numbers. Without any, usual intervals since the scene's start.
        seconds: (R,) or None if the rate is unknown.
        positions: (R, 2) in double precision.
        unit: Their unit, if a heading gives it.
        actions: (R,) labels, empty where there is none.
        fps: Frame numbers a second, if known.
        numbered: Whether `frame` is the table's own.
        last_time: The time column's last value, if that column gives the rate.
    """

    name: Any
    names: pd.Index
    agent: np.ndarray
    stamp: np.ndarray
    frame: np.ndarray
    seconds: np.ndarray | None
    positions: np.ndarray
    unit: str | None
    actions: np.ndarray
    fps: float | None
    numbered: bool
    last_time: float | pd.Timestamp | None

    def __str__(self) -> str:
        return "the table" if self.name is None else f"scene {str(self.name)!r}"

    def __getitem__(self, rows: np.ndarray) -> "Recording":
        columns = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: column[rows] for name, column in columns.items()})

    @cached_property
    def interval(self) -> float:
        """The usual number of frames between an agent's rows."""
        return _usual_interval(self.agent, self.frame)

    @property
    def tracked(self) -> bool:
        """Whether any agent has two rows."""
        return bool((np.diff(self.agent) == 0).any())

    def gaps(self) -> int:
        """Count the times that an agent goes missing and returns."""
        return int(((np.diff(self.agent) == 0) & (np.diff(self.frame) > 1.5 * self.interval)).sum())

    def tracks(self) -> np.ndarray:
        """Number each row's track. A new one starts with each agent, and after each jump.

        A jump, as over the edge of a wrapping world, spans half the scene and dwarfs the usual move.
        """
        same, frames = np.diff(self.agent) == 0, np.diff(self.frame)
        moves = np.abs(np.diff(self.positions, axis=0))
        next_row = same & (frames <= 1.5 * self.interval)
        lengths = moves.max(1) * next_row
        jumps = (moves > np.ptp(self.positions, axis=0) / 2).any(1) & next_row
        # Where everyone else stands still, a first step would pass for a jump.
        rest = lengths[~jumps & (lengths > 0)]
        jumps &= (lengths > JUMP * np.median(rest if len(rest) else 0)) & (rest.sum() > lengths)
        return np.append(0, np.cumsum(~same | jumps))


def split_scenes(table: pd.DataFrame, fps: float | None) -> list[Recording]:
    """Return the scenes of a table from `check_tracks`, sorted by name.

    Args:
        table: The tracks.
        fps: Frame numbers a second. It goes before a time column.
    """
    source = table.attrs["source"]
    check_factor("fps", fps)
    if "z" in table.attrs["headings"]:
        log.warning("%s has a z column. Forecasts use x and y alone.", source)
    if fps is not None and "frame" in table:
        table = table.drop(columns="time", errors="ignore")
    scene, scenes = (
        _codes(table["scene"], folded) if "scene" in table else (np.zeros(len(table), int), [None])
    )
    agent, agents = _codes(table["agent"], exact)
    times = pd.Index(table["time"]) if "time" in table else None
    clock = table["frame" if "frame" in table else "time"]
    if clock.dtype.kind == "M":
        clock = (clock - pd.Timestamp(0, tz=clock.dt.tz)).dt.total_seconds()
    clock = clock.to_numpy()
    positions = table[["x", "y"]].to_numpy()
    action, labels = pd.factorize(table["action"]) if "action" in table else (np.zeros_like(agent), [""])
    check_names(source, [*agents, *labels])

    order = np.lexsort((clock, agent, scene))
    again = (np.diff(scene[order]) == 0) & (np.diff(agent[order]) == 0) & (np.diff(clock[order]) == 0)
    first, second = order[:-1][again], order[1:][again]
    if (differ := (positions[first] != positions[second]).any(1) | (action[first] != action[second])).any():
        one, other = first[differ][0], second[differ][0]
        raise UserError(
            f"{source}, {table.index.name or 'line'}s {table.index[one]} and {table.index[other]}: agent "
            f"{str(agents[agent[one]])!r} has two different rows for one instant. Remove one. If they are of "
            "different recordings, add a scene column; if the times are too coarse, a frame column."
        )
    order = order[np.append(True, ~again)]

    recordings, labels = [], np.asarray(labels, dtype=object)
    for name, rows in zip(scenes, np.split(order, np.flatnonzero(np.diff(scene[order])) + 1), strict=True):
        if (crowd := np.unique(clock[rows], return_counts=True)[1].max()) > MOST_AGENTS:
            raise too_many(source, crowd)
        frame = clock[rows] if "frame" in table else None
        timing = _timing(source, agent[rows], frame, None if times is None else times[rows], fps)
        columns = {"agent": agent[rows], "positions": positions[rows], "actions": labels[action[rows]]}
        facts = {"stamp": clock[rows], "unit": table.attrs["unit"], "numbered": frame is not None}
        recordings.append(Recording(name, agents, **columns, **facts, **timing))
    return recordings


def too_many(source: object, agents: int) -> UserError:
    """Return the refusal of more than `MOST_AGENTS`."""
    return UserError(
        f"There are {agents:,} agents at once in {source}, and the limit is {MOST_AGENTS:,}. "
        "Part them into scenes, by area for example."
    )


def exact(name: object) -> str:
    """Return a name as text, with each accent stored in one way, no padding, and 7.0 as 7."""
    text = unicodedata.normalize("NFC", str(name)).rstrip("\0")
    return whole[1] if (whole := re.fullmatch(r"(-?\d+)\.0", text)) else text


def folded(name: object) -> str:
    """Return a name as text that ignores letter case too."""
    return unicodedata.normalize("NFKC", exact(name)).casefold()


def _codes(names: pd.Series, key: Callable[[object], str]) -> tuple[np.ndarray, pd.Index]:
    """Number the names with different keys, each in its commonest spelling. 2 comes before 10."""
    codes, unique = pd.factorize(names)
    counts, keys = np.bincount(codes), np.array([key(name) for name in unique], dtype=object)
    order = np.lexsort((unique.astype(str), -counts, keys, np.array([len(text) for text in keys])))
    new = np.append(True, keys[order][1:] != keys[order][:-1])
    return (new.cumsum() - 1)[np.argsort(order)][codes], unique[order[new]]


def _usual_interval(agent: np.ndarray, clock: np.ndarray) -> float:
    steps = np.diff(clock)[np.diff(agent) == 0]
    if not len(steps):
        return 1.0
    # The mean of those near the median undoes the rounding of time stamps.
    middle = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps - middle) <= 0.4 * abs(middle)].mean())


def _timing(
    source: str, agent: np.ndarray, frame: np.ndarray | None, times: pd.Index | None, fps: float | None
) -> dict[str, Any]:
    """Return a scene's `frame`, `seconds`, `fps` and `last_time`."""
    if times is None:
        assert frame is not None
        seconds = (frame - frame.min()) / fps if fps else None
        return {"frame": frame, "seconds": seconds, "fps": fps, "last_time": None}
    elapsed = times - times.min()
    seconds = (elapsed.total_seconds() if elapsed.dtype.kind == "m" else elapsed).to_numpy()
    rate = 1 / (_usual_interval(agent, seconds) or 1)
    if times.dtype.kind == "f" and 30_000 < times.min() < 60_000 and rate > 1000:
        raise UserError(f"The times in {source} look like a spreadsheet's days. Multiply them by 86400.")
    if frame is None:
        if fps and seconds.any() and not 0.9 < fps / rate < 1.1:
            raise UserError(
                f"The times in {source} give {rate:.4g} rows a second, but fps is {fps:g}. Leave fps out. If "
                "that column counts frames, name it frame; if milliseconds, name it `time (ms)`."
            )
        rate = fps or rate
        return {"frame": seconds * rate, "seconds": seconds, "fps": rate, "last_time": times.max()}
    frames, index = np.unique(frame, return_inverse=True)
    frames, instants = frames - frames[0], np.bincount(index, seconds) / np.bincount(index)
    pace, start = np.polyfit(frames, instants, 1) if instants[-1] > instants[0] else (0, 0)
    if pace <= 0:
        raise UserError(f"The times in {source} do not rise with its frames. Correct them, or give fps.")
    # Frames are taken to be evenly spaced, and stamps to be rounded, unless these show a pause or a drift.
    paces = np.diff(instants) / np.diff(frames)
    if paces.min() > 0 and np.abs(start + pace * frames - instants).max() > pace:
        pace = np.median(paces)
    else:
        instants = frames * pace
    return {"frame": frame, "seconds": instants[index], "fps": float(1 / pace), "last_time": times.max()}
