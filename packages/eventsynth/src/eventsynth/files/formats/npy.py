"""NumPy files: structured arrays as Tonic uses them, or one row per event."""

import os
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.files.interface import BaseSink, Hints, Source, Target
from eventsynth.files.stamp import stamp, stamped_size
from eventsynth.files.tables import rows_source


def load(path: str | os.PathLike[str]) -> np.memmap:
    """Map an array without reading it, and without unpickling anything."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except Exception as error:  # a damaged header fails in many ways inside Python's own parser
        raise EventError(
            f"This NumPy file is truncated, damaged or holds Python objects ({error})."
        ) from error


def open_source(file: BinaryIO, hints: Hints) -> Source:
    """Open an array of events."""
    array = load(file.name)
    file.seek(array.offset + array.nbytes)
    size = stamped_size(file.read(100).decode(errors="replace"))
    if size:  # only our own files are stamped
        hints = replace(hints, time_unit=hints.time_unit or "us")
    return rows_source("NumPy", size, array, hints)


class Sink(BaseSink):
    """Writes a structured array, and after it the stamp, which ``numpy.load`` ignores."""

    def __init__(self, target: Target) -> None:
        self._stamp = stamp(target.width, target.height)
        self._file = target.path.open("wb")
        self._count = 0
        self._write_header()

    def _write_header(self) -> None:
        # NumPy pads the header, so that its length does not depend on the count.
        header = np.lib.format.header_data_from_array_1_0(Events([], [], [], [], 1, 1).to_numpy())
        np.lib.format.write_array_header_1_0(self._file, header | {"shape": (self._count,)})

    def append(self, events: Events) -> None:
        self._file.write(events.to_numpy().data)
        self._count += len(events)

    def close(self) -> None:
        with self._file:
            self._file.write(f"\n{self._stamp}\n".encode())
            self._file.seek(0)
            self._write_header()
