"""Text and CSV, one event to a line. Arrow does the parsing."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from eventsynth.errors import EventError
from eventsynth.events import Columns, Events
from eventsynth.files import layout
from eventsynth.files.formats.text_dialect import (
    COMMENT,
    OFF_WORDS,
    ON_WORDS,
    Dialect,
    bad_line,
    detect,
    filled,
    split,
    value,
)
from eventsynth.files.interface import BaseSink, Hints, Source, Target
from eventsynth.files.stamp import stamp
from eventsynth.files.words import bytes_left

_OPENING_BYTES = 2**18
_BLOCK_BYTES = 2**23
_MAX_LINE_BYTES = 2**16


def _lines(data: bytes) -> list[str]:
    return io.StringIO(data.decode("utf-8-sig", "replace"), newline=None).read().split("\n")


def _read_lines(file: BinaryIO, count: int) -> bytes:
    """Read about ``count`` bytes, up to the end of a line."""
    data = file.read(count)
    more = file.read(_MAX_LINE_BYTES)
    if ending := re.search(rb"\r\n?|\n", more):
        file.seek(ending.end() - len(more), io.SEEK_CUR)
        return data + more[: ending.end()]
    if len(more) == _MAX_LINE_BYTES:
        raise EventError(f"It has a line longer than the limit of {_MAX_LINE_BYTES:,} bytes.")
    return data + more


def _parse_tidy(data: bytes, dialect: Dialect, skip: int) -> Columns:
    """Parse lines that are all written like the first; raises ArrowInvalid otherwise."""
    types = {}
    for name, place in dialect.order.items():
        cell = dialect.example[place]
        if name == "t":
            types[str(place)] = pa.int64() if dialect.whole_times else pa.float64()
        else:
            types[str(place)] = (
                pa.bool_() if cell.isalpha() else pa.int16() if cell.lstrip("-").isdecimal() else pa.float64()
            )
    # Arrow's threads may drop their input after Python has begun to exit, and abort if Python owns it.
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    table = csv.read_csv(
        pa.BufferReader(copy),
        csv.ReadOptions(skip_rows=skip, column_names=[str(n) for n in range(len(dialect.example))]),
        csv.ParseOptions(delimiter=dialect.separator),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[],
            true_values=[form for word in ON_WORDS for form in (word, word.title(), word.upper())],
            false_values=[form for word in OFF_WORDS for form in (word, word.title(), word.upper())],
            decimal_point="," if any("," in cell for cell in dialect.example) else ".",
        ),
    )
    return Columns(*(_to_numpy(table[str(dialect.order[name])]) for name in "txyp"))


def _parse_tidied(data: bytes, dialect: Dialect, skip: int) -> Columns:
    """Parse like `_parse_tidy`, but allow empty rows, lines of comment and columns aligned with blanks."""
    with suppress(pa.ArrowInvalid):
        return _parse_tidy(data, dialect, skip)
    if dialect.separator == " ":
        data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
    no_event = rf"\n[ {dialect.separator}]*+(?:{COMMENT.pattern})?(?![^\r\n])"
    return _parse_tidy(re.sub(no_event.encode(), b"\n", data), dialect, skip)


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    # Arrow's own to_numpy imports pandas, which takes longer than reading most files.
    array = column.combine_chunks()
    return np.from_dlpack(array.cast(pa.int8()) if array.type == pa.bool_() else array)


def _parse_untidy(data: bytes, dialect: Dialect, skip: int, lines_before: int) -> Columns:
    """Parse line by line, allowing comments, padding and empty rows, and naming the first bad line."""
    columns: list[list[float]] = [[], [], [], []]
    places, needed = [dialect.order[name] for name in "txyp"], filled(dialect.example)
    for number, line in enumerate(_lines(data)[skip:], lines_before + skip + 1):
        if not (cells := split(line, dialect.separator)):
            continue
        if len(cells) <= max(places) or (len(cells) != len(dialect.example) and filled(cells) != needed):
            raise bad_line(number, line)
        for column, place in zip(columns, places, strict=True):
            cell = cells[place]
            if (found := int(cell) if cell.isdecimal() and len(cell) < 20 else value(cell)) is None:
                raise bad_line(number, line)
            column.append(found)
    return Columns(*map(np.array, columns))


def _pace_checked(blocks: Iterator[Columns], unit: str, expected_events: int) -> Iterator[Columns]:
    """Hold back the first blocks until they have shown whether an unstated unit is believable."""
    held = []
    for block in blocks:
        held.append(block)
        if sum(len(block.t) for block in held) >= layout.TELLING_EVENTS:
            break
    opening = Columns(*(np.concatenate(parts)[: layout.TELLING_EVENTS] for parts in zip(*held, strict=True)))
    layout.check_pace(opening, unit, expected_events)
    yield from chain(held, blocks)


def open_source(file: BinaryIO, hints: Hints) -> Source:
    """Open a table of events, with or without a header."""
    opening = _read_lines(file, _OPENING_BYTES)
    dialect = detect(_lines(opening), hints)

    def blocks() -> Iterator[Columns]:
        skip, counted_to, lines_before = dialect.first_line, 0, 0
        for data in chain([opening], iter(lambda: _read_lines(file, _BLOCK_BYTES), b"")):
            try:
                columns = _parse_tidied(data, dialect, skip)
            except pa.ArrowInvalid:
                # Lines are counted only when one may have to be named.
                end = file.tell()
                file.seek(counted_to)
                while (gap := end - len(data) - file.tell()) > 0:
                    passed = file.read(min(gap, _BLOCK_BYTES))
                    lines_before += passed.count(b"\n") or passed.count(b"\r")
                counted_to = file.tell()
                file.seek(end)
                columns = _parse_untidy(data, dialect, skip, lines_before)
            skip = 0
            if dialect.unit == "us" and dialect.whole_times and (columns.t > np.floor(columns.t)).any():
                raise EventError(
                    "Its times start as whole numbers but later have fractions; pass --time-unit."
                )
            yield columns._replace(t=layout.to_microseconds(columns.t, dialect.unit))

    order = " ".join(sorted(dialect.order, key=dialect.order.__getitem__))
    name = f"text (columns {order}; times in {dialect.unit})"
    expected = bytes_left(file) // 12
    found = blocks() if dialect.example else iter(())
    if not dialect.unit_is_stated:
        found = _pace_checked(found, dialect.unit, expected)
    return Source(name, dialect.size, found, expected)


class CsvSink(BaseSink):
    """Writes a header and whole microseconds, between commas."""

    _opening = "{stamp}\nt_us,x,y,p\n"
    _separator = ","

    def __init__(self, target: Target) -> None:
        self._file = target.path.open("wb")
        self._file.write(self._opening.format(stamp=stamp(target.width, target.height)).encode())

    def _times(self, t: pa.Array) -> pa.Array:
        return t

    def append(self, events: Events) -> None:
        t, x, y, p = (
            pa.Array.from_buffers(
                pa.from_numpy_dtype(column.dtype), len(column), [None, pa.py_buffer(column)]
            )
            for column in events.columns
        )
        options = csv.WriteOptions(include_header=False, delimiter=self._separator)
        csv.write_csv(pa.Table.from_arrays([self._times(t), x, y, p], list("txyp")), self._file, options)

    def close(self) -> None:
        self._file.close()


class Sink(CsvSink):
    """Writes v2e's layout: comments, then seconds, x, y and polarity between spaces."""

    # Beyond this, seconds no longer survive as a float64 to the microsecond.
    time_range_us = (-(2**51), 2**51)
    _opening = "#!events.txt\n{stamp}\n# time (s) x y polarity\n"
    _separator = " "

    def _times(self, t: pa.Array) -> pa.Array:
        return t.cast(pa.decimal128(19, 0)).view(pa.decimal128(19, 6))
