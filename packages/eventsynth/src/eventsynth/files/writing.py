"""Writing event files, whole or as a stream."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Events, check_events, checked_size
from eventsynth.files.atomic import atomic
from eventsynth.files.interface import BLOCK_EVENTS, BaseSink, Target
from eventsynth.files.reading import StrPath

_SINKS = {
    "hdf5": ("hdf5", "Sink"),
    "v2e-hdf5": ("hdf5", "V2eSink"),
    "aedat2": ("aedat2", "Sink"),
    "aedat4": ("aedat4", "Sink"),
    "text": ("text", "Sink"),
    "csv": ("text", "CsvSink"),
    "npy": ("npy", "Sink"),
}
FORMATS = tuple(_SINKS)
SUFFIXES = {
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".aedat": "aedat2",
    ".aedat2": "aedat2",
    ".aedat4": "aedat4",
    ".txt": "text",
    ".csv": "csv",
    ".npy": "npy",
}


class Writer:
    """An event file that is being written; `open_writer` makes one.

    Attributes:
        count: The number of events so far.
    """

    def __init__(self, sink: BaseSink, format: str, size: tuple[int, int]) -> None:
        self._sink, self._format, self._size = sink, format, size
        self._last_us: int | None = None
        self.count = 0

    def check_times(self, first_us: int, last_us: int) -> None:
        """Refuse times that the format cannot hold."""
        low, high = self._sink.time_range_us
        if first_us < low or last_us > high:
            raise EventError(
                f"The {self._format} format holds times from {low:,} to {high:,} µs, not {first_us:,} to "
                f"{last_us:,}. Use our .h5, or start at 0 (--zero-time) with a shorter range."
            )

    def append(self, events: Events) -> None:
        """Write the next events of the stream."""
        check_events(events)
        if (events.width, events.height) != self._size:
            raise EventError(f"The file is for a sensor of {self._size}, unlike {events}.")
        if not len(events):
            return
        if self._last_us is not None and events.t[0] < self._last_us:
            raise EventError(f"Time goes back from {self._last_us} to {events.t[0]} µs between chunks.")
        self.check_times(events.t[0], events.t[-1])
        for first in range(0, len(events), 32 * BLOCK_EVENTS):
            self._sink.append(events[first : first + 32 * BLOCK_EVENTS])
        self._last_us = events.t[-1]
        self.count += len(events)

    def append_frames(self, events: Events, times_us: np.ndarray, frames: np.ndarray | None = None) -> None:
        """Write the events up to some source frames; HDF5 also keeps the frames' times and any pictures."""
        counts = self.count + np.searchsorted(events.t, times_us, side="right")
        self.append(events)
        if len(times_us):
            self.check_times(times_us[0], times_us[-1])
            self._sink.mark_frames(times_us, counts, frames)


@contextmanager
def open_writer(
    path: StrPath,
    width: int,
    height: int,
    *,
    format: str | None = None,
    overwrite: bool = False,
    compress: bool = False,
    expected_events: int | None = None,
) -> Iterator[Writer]:
    """Yield a `Writer` whose file appears only if the block ends well.

    The arguments are those of `write`; ``expected_events`` lets a short HDF5 file be compact.
    """
    path, size = Path(path), checked_size(width, height)
    format = format or SUFFIXES.get(path.suffix.lower())
    if format not in _SINKS:
        raise EventError(
            f"Cannot tell how to write {path}: end its name with {', '.join(SUFFIXES)}, "
            f"or pass a format among {', '.join(FORMATS)}."
        )
    if compress and "hdf5" not in format:
        raise EventError(f"Only HDF5 has a choice of compression, not {format}.")
    module, name = _SINKS[format]
    with atomic(path, overwrite) as partial:
        sink_type = getattr(importlib.import_module(f"eventsynth.files.formats.{module}"), name)
        sink = sink_type(Target(partial, *size, compress, expected_events))
        try:
            yield Writer(sink, format, size)
        except BaseException:
            # On a full disk closing fails too, and would hide the cause.
            with suppress(OSError):
                sink.close()
            raise
        sink.close()


def write(
    path: StrPath,
    events: Events | Iterable[Events],
    *,
    format: str | None = None,
    overwrite: bool = False,
    compress: bool = False,
) -> int:
    """Write events, or a stream of chunks, and return their number. The file appears whole or not at all.

    Args:
        path: The file; its suffix chooses the format.
        events: What to write.
        format: One of `FORMATS`, for "v2e-hdf5" or an unusual suffix.
        overwrite: Replace an existing file.
        compress: Pack HDF5 with gzip, which is smaller and slower.
    """
    chunks = iter(events if isinstance(events, Iterable) else [events])
    first = next(chunks, None)
    if not isinstance(first, Events):
        raise EventError(
            "Give Events or chunks of Events to write; Events.from_numpy takes a structured array."
        )
    expected = len(events) if isinstance(events, Events) else None
    with open_writer(
        path,
        first.width,
        first.height,
        format=format,
        overwrite=overwrite,
        compress=compress,
        expected_events=expected,
    ) as writer:
        for chunk in chain([first], chunks):
            writer.append(chunk)
    return writer.count
