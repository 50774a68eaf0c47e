"""Reading any event file, whole, in chunks or by time range."""

import csv
import importlib
import os
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal, TypedDict, Unpack

import numpy as np

from eventsynth.checks import check_type
from eventsynth.collector import Collector
from eventsynth.errors import EventError
from eventsynth.events import MAX_SIDE, Columns, Events, binary_polarity, checked_size, checked_time
from eventsynth.files.interface import Hints, Size, Source
from eventsynth.files.layout import MICROSECONDS_PER
from eventsynth.files.summary import Summary
from eventsynth.files.words import has_control_bytes

StrPath = str | os.PathLike[str]

_OPENINGS = {
    b"\x89HDF\r\n": "hdf5",
    b"\x93NUMPY": "npy",
    b"#!AER-DAT2": "aedat2",
    b"#!AER-DAT4": "aedat4",
}
# How the libraries and our parsers fail on bytes that make no sense.
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    RuntimeError,
    SyntaxError,
    OSError,
    struct.error,
    csv.Error,
)


class ReadOptions(TypedDict, total=False):
    """What a file may leave unsaid, and which part of it is wanted.

    Attributes:
        size: The sensor's (width, height), or "fit" for the smallest that holds the events. It wins over
            a stored size.
        time_unit: "s", "ms", "us" or "ns", for text and plain arrays.
        columns: The order of the columns, such as "xytp", with "_" for one to ignore.
        start_us: The first time wanted, on the file's own clock.
        stop_us: The first time not wanted.
    """

    size: Size | Literal["fit"] | None
    time_unit: str | None
    columns: str | None
    start_us: int | None
    stop_us: int | None


def format_of(path: StrPath) -> str | None:
    """Return the name of the module that reads a file, judging by its first bytes alone."""
    with Path(path).open("rb") as file:
        opening = file.read(2**14)
    for start, name in _OPENINGS.items():
        if opening.startswith(start):
            return name
    if not opening:
        raise EventError("It is empty.")
    if opening.startswith(b"#!AER-DAT"):
        raise EventError("It is AEDAT 1 or 3; convert it to AEDAT 2 or 4 with iniVation's tools.")
    if opening.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise EventError("It is UTF-16 text; save it as UTF-8.")
    binary = has_control_bytes(opening)
    # MATLAB's comments start like Prophesee's header, so a header alone must name its encoding.
    if opening.startswith(b"% ") and (binary or re.search(rb"(?im)^% (evt \d|format evt)", opening)):
        return "prophesee"
    return None if binary else "text"


@contextmanager
def explained(path: StrPath) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one message that names it."""
    check_type("path", path, str | os.PathLike, "a file's path")
    try:
        if not Path(path).is_file():
            raise EventError(
                "It is a folder, not a file." if Path(path).is_dir() else "There is no such file."
            )
        yield
    except EventError as error:
        opening = f"Cannot read {path}. "  # an error has it already if a read opened the file a second time
        raise EventError(opening + str(error).removeprefix(opening)) from None
    except MemoryError:
        raise EventError(f"{path} does not fit in memory; use read_chunks or a time range.") from None
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"It is truncated or damaged ({error})"
        raise EventError(f"Cannot read {path}. {cause}.") from error


@contextmanager
def _opened(path: StrPath, options: ReadOptions) -> Iterator[Source]:
    """Open a file, with a size that is the caller's, the file's, or None."""
    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(
            f"There is no option {unknown.pop()!r}; there are {list(ReadOptions.__annotations__)}."
        )
    wanted, unit = options.get("size"), options.get("time_unit")
    if wanted is not None and np.shape(wanted) != (2,) and str(wanted) != "fit":
        raise EventError(f"size must be (width, height) or 'fit', not {wanted!r}.")
    if unit is not None and unit not in MICROSECONDS_PER:
        raise EventError(f"time_unit must be one of {', '.join(MICROSECONDS_PER)}, not {unit!r}.")
    size = None if wanted is None or isinstance(wanted, str) else checked_size(*wanted)
    check_type("columns", options.get("columns"), str | None, "letters such as 'xytp'")
    span = checked_time("start_us", options.get("start_us")), checked_time("stop_us", options.get("stop_us"))
    hints = Hints(size, unit, options.get("columns"), *span)
    with explained(path), Path(path).open("rb") as file:
        if not (name := format_of(path)):
            raise EventError(
                "It is not an event file: neither HDF5, AEDAT, Prophesee RAW or DAT, NumPy nor text."
            )
        source = importlib.import_module(f"eventsynth.files.formats.{name}").open_source(file, hints)
        size = size or source.size
        yield replace(source, size=size and checked_size(*size))


def _checked(columns: Columns, size: Size) -> Events:
    """Return valid events, sorted if the file's order is not that of time."""
    columns = columns._replace(p=binary_polarity(columns.p))
    try:
        return Events(*columns, *size)
    except EventError:
        if not (columns.t[1:] < columns.t[:-1]).any():
            raise
    back_us = (np.maximum.accumulate(columns.t) - columns.t).max()
    order = np.argsort(columns.t, kind="stable")
    events = Events(*Columns(*(column[order] for column in columns)), *size)
    warnings.warn(
        f"The file's events are out of order by up to {back_us:,} µs, and were sorted.", stacklevel=1
    )
    return events


def summarize(path: StrPath, **options: Unpack[ReadOptions]) -> Summary:
    """Describe a file in one pass, in constant memory, whether or not it tells its sensor size."""
    with _opened(path, options) as source:
        size = source.size or (MAX_SIDE, MAX_SIDE)
        return Summary.of(_in_range(source, size, options), source.format, source.size)


def first_time_us(path: StrPath, **options: Unpack[ReadOptions]) -> int:
    """Return the time of a file's first event, or 0, reading only as far as `read_chunks` sorts."""
    with _opened(path, options) as source:
        pieces = islice(_in_range(source, source.size or (MAX_SIDE, MAX_SIDE), options), 2)
        return min((int(piece.t[0]) for piece in pieces), default=0)


def _size(path: StrPath, source: Source, options: ReadOptions) -> Size:
    if source.size:
        return source.size
    summary = summarize(path, time_unit=options.get("time_unit"), columns=options.get("columns"))
    if options.get("size") != "fit":
        raise EventError(
            f"It does not store its sensor size, and its events span {summary.width}x{summary.height}. "
            "Pass --size WIDTHxHEIGHT or --size fit (size=(width, height) or size='fit' in Python)."
        )
    return summary.width, summary.height


def _in_range(source: Source, size: Size, options: ReadOptions) -> Iterator[Events]:
    """Yield each block's events within the time range, and stop at the first block that is wholly past it."""
    stop_us = options.get("stop_us")
    for block in source.blocks:
        events = _checked(block, size)
        if stop_us is not None and len(events) and events.t[0] >= stop_us:
            return
        if len(events := events.between(options.get("start_us"), stop_us)):
            yield events


def read(path: StrPath, **options: Unpack[ReadOptions]) -> Events:
    """Read an event file, whose format is told from its first bytes.

    Args:
        path: HDF5 (ours, v2e's or DSEC's), AEDAT 2 or 4, Prophesee RAW or DAT, NumPy, or text.
        **options: ``size``, ``time_unit``, ``columns``, ``start_us`` and ``stop_us``; see `ReadOptions`.
    """
    with _opened(path, options) as source:
        size = _size(path, source, options)
        collector, ends = Collector(), []
        for piece in _in_range(source, size, options):
            ends += [piece.t[0], piece.t[-1]]
            for place, column in zip(
                collector.extend(len(piece), source.expected_events), piece.columns, strict=True
            ):
                place[:] = column
        columns = collector.columns()
        return Events.trusted(columns, *size) if ends == sorted(ends) else _checked(columns, size)


def read_chunks(path: StrPath, **options: Unpack[ReadOptions]) -> Iterator[Events]:
    """Yield a file's events in successive chunks, in constant memory; the arguments are those of `read`.

    There is always at least one chunk, so the sensor size is known even where there are no events.
    """
    with _opened(path, options) as source:
        size = _size(path, source, options)
        pieces = _in_range(source, size, options)
        # One block is held back, so that slight disorder across a boundary can still be sorted.
        held, floor_us = next(pieces, Events([], [], [], [], *size)), -(2**63)
        for piece in pieces:
            if piece.t[0] < floor_us:
                raise EventError("Its events are too far out of order to stream; eventsynth.read sorts them.")
            if piece.t[0] < held.t[-1]:
                both = _checked(
                    Columns(*map(np.concatenate, zip(held.columns, piece.columns, strict=True))), size
                )
                held, piece = both[: len(held)], both[len(held) :]
            yield held
            held, floor_us = piece, held.t[-1]
        yield held


def read_frame_times(path: StrPath) -> tuple[np.ndarray, np.ndarray]:
    """Return the times of a converted video's frames, in µs, and the number of events up to each frame."""
    from eventsynth.files.formats import hdf5

    with explained(path):
        if format_of(path) != "hdf5":
            raise EventError("Only HDF5 files hold frame times.")
        return hdf5.frame_times(os.fspath(path))
