"""Tells which column of a table is which, and the unit of its times."""

import re
import warnings
from collections.abc import Sequence
from itertools import product

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import MAX_SIDE, MAX_TIME_US, Columns

MICROSECONDS_PER = {"s": 10**6, "ms": 10**3, "us": 1, "ns": 1e-3}
TELLING_EVENTS = 2**16

# In recordings, the quickest quarter of a pixel's pauses end within 70 µs to 10 ms.
_QUICK_PAUSE_US, _SLOW_PAUSE_US = 20, 50_000
_TELLING_PAUSES = 50
_MINUTE_MS = 60_000

_NAMES = {
    "t": r"(t|ts|times?|timestamps?)",
    "x": r"(x(pos|coord|coordinate)?s?|col|column)(px|pixels?)?",
    "y": r"(y(pos|coord|coordinate)?s?|row)(px|pixels?)?",
    "p": r"(ps?|pol|polarity|polarities|on|sign)",
}
_UNIT_NAMES = {
    "s": r"secs?|seconds?",
    "ms": r"ms|msecs?|millis|milliseconds?",
    "us": r"us|μs|[uμ]secs?|micros|microseconds?",
    "ns": r"ns|nsecs?|nanos|nanoseconds?",
}
# A lone s is a unit only where it stands apart: "ts" and "times" name none.
_SECONDS_APART = re.compile(r"(?<=[\W_])s(?=[\W_]*$)")
_ASK_UNIT = "pass --time-unit s, ms, us or ns (time_unit= in Python)"
ASK_COLUMNS = "name the order, as in --columns txyp (columns= in Python)"

Order = dict[str, int]


def _plain(name: str) -> str:
    """Keep a name's letters, and the mark left by a µ that was not saved as UTF-8."""
    return re.sub(r"[^\w\ufffd]|[_\d]", "", _SECONDS_APART.sub("sec", name.casefold())).replace("\ufffd", "μ")


def unit_named(cell: str) -> str | None:
    """Return the unit of time that a cell names by itself, as in a row of units under the header."""
    return next(
        (unit for unit, words in _UNIT_NAMES.items() if re.fullmatch(words, _plain(f" {cell}"))), None
    )


def order_from_names(names: Sequence[str]) -> tuple[Order, str | None] | None:
    """Return the places of t, x, y and p among some names, and the unit if the time's name gives it."""
    plain = [_plain(name) for name in names]
    order, unit = {}, None
    for column, pattern in _NAMES.items():
        if column == "t":
            pattern += (
                "(in)?(" + "|".join(f"(?P<{name}>{words})" for name, words in _UNIT_NAMES.items()) + ")?"
            )
        matches = {place: match for place, name in enumerate(plain) if (match := re.fullmatch(pattern, name))}
        if len(matches) > 1:
            twins = " and ".join(repr(names[place]) for place in matches)
            raise EventError(f"The columns {twins} could each be {column}; {ASK_COLUMNS}.")
        if not matches:
            return None
        [(order[column], match)] = matches.items()
        unit = unit or next((name for name, word in match.groupdict().items() if word), None)
    return order, unit


def order_from_option(columns: str, count: int) -> Order:
    """Parse an order such as "xytp", where "_" stands for a column to ignore."""
    letters = re.sub(r"[,\s]", "", columns.lower())
    if sorted(letters.replace("_", "")) != sorted("txyp") or len(letters) > count:
        raise EventError(
            f"It has {count} columns, so columns={columns!r} does not fit: "
            "give t, x, y and p once each, with _ for a column to ignore."
        )
    return {column: letters.index(column) for column in "txyp"}


def order_from_values(rows: np.ndarray) -> Order:
    """Find the only order that some rows allow, taking x to come just before y."""
    if rows.shape[1] != 4:
        raise EventError(
            f"It has {rows.shape[1]} unnamed columns; {ASK_COLUMNS}, with _ for a column to ignore."
        )
    rows = rows.astype(np.float64)
    polar = np.isin(rows, (-1, 0, 1)).T
    spatial = ((rows == np.rint(rows)) & (rows >= 0) & (rows < MAX_SIDE)).T
    rising = (rows[1:] >= rows[:-1]).T
    orders = [
        {"t": t, "x": x, "y": x + 1, "p": p}
        for t, x, p in product(range(4), range(3), range(4))
        if len({t, x, x + 1, p}) == 4 and polar[p].all() and spatial[x : x + 2].all()
    ]
    if len(orders) > 1:
        orders = [order for order in orders if rising[order["t"]].all()]
    if len(orders) != 1:
        raise EventError(f"Its values do not show which columns are t, x, y and p; {ASK_COLUMNS}.")
    return orders[0]


def unit_from_values(t: np.ndarray) -> str:
    """Take whole times for microseconds and finely divided ones for seconds; refuse what lies between."""
    t = t[np.isfinite(t)]
    if not len(t):
        return "us"
    largest = np.abs(t.astype(np.float64)).max()
    if (t == np.rint(t)).all():
        # Milliseconds and nanoseconds since 1970 lie here; 1.0, 2.0 and 3.0 may well be seconds.
        dated = 1.2e12 < largest < 2.2e12 or largest > 1e17
        unit, doubtful = "us", dated or (t.dtype.kind == "f" and 0 < largest < 1000)
    else:
        # Milliseconds are written with up to three decimals, and soon pass 100.
        coarse = np.allclose(t, np.round(t, 3), rtol=0, atol=2e-7)
        unit, doubtful = "s", largest > 1e11 or (coarse and largest >= 100)
    if doubtful:
        raise EventError(f"The unit of times such as {t[-1]} cannot be told; {_ASK_UNIT}.")
    return unit


def check_pace(opening: Columns, unit: str, expected_events: int) -> None:
    """Refuse a unit from `unit_from_values` that gives no camera's pace, and warn where ms fit as well.

    Args:
        opening: The first `TELLING_EVENTS` events, or all there are, in µs by that unit.
        unit: The unit that was taken.
        expected_events: About how many the file holds.
    """
    t = opening.t.astype(np.int64)
    if not len(t):
        return
    order = np.lexsort((opening.x, opening.y))
    x, y, pauses = opening.x[order], opening.y[order], np.diff(t[order])
    same_pixel = (x[1:] == x[:-1]) & (y[1:] == y[:-1])
    # Simulators stamp a pixel's events of one frame alike, so a pause of 0 tells nothing.
    telling = same_pixel & (pauses > 0)
    pixel, pauses = np.cumsum(~same_pixel)[telling], pauses[telling]
    pause_us = np.percentile(pauses, 25) if len(pauses) >= _TELLING_PAUSES else np.nan
    steps = np.diff(t)
    quick = unit == "us" and pause_us <= _QUICK_PAUSE_US
    # A few hot pixels are quick too; a millisecond clock makes many so, and makes events share their times.
    widespread = len(np.unique(pixel[pauses <= _QUICK_PAUSE_US])) >= _TELLING_PAUSES
    too_quick = quick and widespread and 2 * np.count_nonzero(steps) < len(t)
    # A microsecond clock that is read a thousand times too slowly ticks in milliseconds.
    too_slow = pause_us >= _SLOW_PAUSE_US and np.gcd.reduce(steps) == 1000
    if too_quick or too_slow:
        raise EventError(
            f"Its times name no unit, and in {unit} its pixels would fire again after {pause_us:,.0f} µs, "
            f"which is unlike a camera; {_ASK_UNIT}."
        )
    brief = unit == "us" and 0 < np.ptp(t) * max(1, expected_events / len(t)) < _MINUTE_MS
    if quick or brief:
        warnings.warn(
            f"The file's times name no unit and were read as us, but may be ms; to be sure, {_ASK_UNIT}.",
            stacklevel=1,
        )


def to_microseconds(t: np.ndarray, unit: str) -> np.ndarray:
    """Round times to whole microseconds, keeping every digit of integers."""
    if t.dtype.kind not in "iuf":
        raise EventError(f"Its times are {t.dtype}, not numbers.")
    if t.dtype.kind != "f" and unit == "us":
        return t
    scaled = t.astype(np.float64) * MICROSECONDS_PER[unit]
    wild = ~(np.abs(scaled) <= MAX_TIME_US)
    if wild.any():
        raise EventError(f"{t[wild][0]} {unit} is not a usable time; correct it or {_ASK_UNIT}.")
    if t.dtype.kind == "f":
        return np.rint(scaled).astype(np.int64)
    t = t.astype(np.int64)
    return (t + 500) // 1000 if unit == "ns" else t * int(MICROSECONDS_PER[unit])
