"""Tells which column of a table is which, and the unit of its times."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import MAX_SIDE, MAX_TIME_US

MICROSECONDS_PER = {"s": 10**6, "ms": 10**3, "us": 1, "ns": 1e-3}

_NAMES = {
    "t": r"(t|ts|times?|timestamps?)",
    "x": r"(x(pos|coord|coordinate)?s?|col|column)(px|pixels?)?",
    "y": r"(y(pos|coord|coordinate)?s?|row)(px|pixels?)?",
    "p": r"(ps?|pol|polarity|polarities|on|sign)",
}
_UNIT_NAMES = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msec|millis|milliseconds?",
    "us": r"us|μs|usec|micros|microseconds?",
    "ns": r"ns|nsec|nanos|nanoseconds?",
}
_ASK_UNIT = "pass --time-unit s, ms, us or ns (time_unit= in Python)"
ASK_COLUMNS = "name the order, as in --columns txyp (columns= in Python)"

Order = dict[str, int]


def order_from_names(names: Sequence[str]) -> tuple[Order, str | None] | None:
    """Return the places of t, x, y and p among some names, and the unit if the time's name gives it."""
    plain = [re.sub(r"[\W_\d]", "", name.casefold()) for name in names]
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
        # 1e17 µs is three thousand years; 1.0, 2.0 and 3.0 may well be seconds.
        unit, doubtful = "us", largest > 1e17 or (t.dtype.kind == "f" and 0 < largest < 1000)
    else:
        # Milliseconds are written with up to three decimals, and soon pass 100.
        coarse = np.allclose(t, np.round(t, 3), rtol=0, atol=2e-7)
        unit, doubtful = "s", largest > 1e11 or (coarse and largest >= 100)
    if doubtful:
        raise EventError(f"The unit of times such as {t[-1]} cannot be told; {_ASK_UNIT}.")
    return unit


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
