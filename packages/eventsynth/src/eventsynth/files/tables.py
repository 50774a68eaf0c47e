"""Events from arrays on disk that allow random access: HDF5 data sets and NumPy files."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Columns
from eventsynth.files import layout
from eventsynth.files.interface import BLOCK_EVENTS, Hints, Size, Source

Fetch = Callable[[slice], Columns]


def table_source(
    name: str,
    size: Size | None,
    length: int,
    fetch: Fetch,
    unit: str | None,
    hints: Hints,
    offset_us: int = 0,
    block: int = BLOCK_EVENTS,
) -> Source:
    """Return a source that finds the time range by bisection, and so reads nothing outside it."""
    if not unit:
        ends = [fetch(slice(0, 1000)).t, fetch(slice(max(0, length - 1000), length)).t]
        unit = layout.unit_from_values(np.concatenate(ends))
        opening = fetch(slice(0, layout.TELLING_EVENTS))
        layout.check_pace(opening._replace(t=layout.to_microseconds(opening.t, unit)), unit, length)

    def rows(first: int, last: int) -> Columns:
        columns = fetch(slice(first, last))
        t = layout.to_microseconds(columns.t, unit)
        return columns._replace(t=np.add(t, offset_us, dtype=np.int64, casting="unsafe") if offset_us else t)

    def blocks() -> Iterator[Columns]:
        first, last = (
            default
            if time is None
            else bisect_left(range(length), time, key=lambda i: int(rows(i, i + 1).t[0]))
            for time, default in ((hints.start_us, 0), (hints.stop_us, length))
        )
        for start in range(first, last, block):
            yield rows(start, min(start + block, last))

    return Source(name, size, blocks(), length)


def rows_source(name: str, size: Size | None, array: Any, hints: Hints, block: int = BLOCK_EVENTS) -> Source:
    """Return a source for a structured array, or for a plain one with a row per event."""
    unit, keys = hints.time_unit, list[Any]()
    if array.dtype.names and array.ndim == 1:
        names = array.dtype.names
        if hints.columns:
            order = layout.order_from_option(hints.columns, len(names))
        elif named := layout.order_from_names(names):
            order, unit = named[0], unit or named[1]
        else:
            raise EventError(f"Its fields {', '.join(names)} are not t, x, y and p; {layout.ASK_COLUMNS}.")
        keys += [names[order[column]] for column in "txyp"]
    elif array.ndim == 2 and array.dtype.kind in "iuf":
        if hints.columns:
            order = layout.order_from_option(hints.columns, array.shape[1])
        else:
            order = layout.order_from_values(array[:BLOCK_EVENTS])
        keys += [(..., order[column]) for column in "txyp"]
    else:
        raise EventError(
            f"It holds a {array.dtype} array of shape {array.shape}, which is not a list of events."
        )

    def fetch(span: slice) -> Columns:
        part = array[span]
        return Columns(*(np.array(part[key]) for key in keys))

    return table_source(name, size, len(array), fetch, unit, hints, block=block)
