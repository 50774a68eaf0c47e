"""Files that hold a header of text lines and then fixed-width words."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from eventsynth.errors import EventError
from eventsynth.files.interface import BLOCK_EVENTS

_MAX_HEADER_BYTES = 2**24
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def has_control_bytes(data: bytes) -> bool:
    """Tell binary data from text."""
    return _CONTROL.search(data) is not None


def read_header(file: BinaryIO, mark: bytes, last_line: bytes) -> str:
    """Return the opening lines that start with ``mark``, and leave the file at the first word."""
    lines = []
    while (position := file.tell()) < _MAX_HEADER_BYTES:
        line = file.readline(_MAX_HEADER_BYTES)
        # The first word may happen to start with the mark.
        if not line.startswith(mark) or has_control_bytes(line):
            file.seek(position)
            break
        if not line.endswith(b"\n") and not bytes_left(file):
            raise EventError("It is truncated: it ends inside its header.")
        lines.append(line)
        if line.strip() == last_line:
            break
    else:
        raise EventError(f"Its header is longer than the limit of {_MAX_HEADER_BYTES:,} bytes.")
    return b"".join(lines).decode(errors="replace")


def bytes_left(file: BinaryIO) -> int:
    """Return the distance to the end of the file."""
    return os.fstat(file.fileno()).st_size - file.tell()


def count_words(file: BinaryIO, word_bytes: int) -> int:
    """Return the number of words left, which must be whole."""
    count, extra = divmod(bytes_left(file), word_bytes)
    if extra:
        raise EventError(f"It is truncated: its last word has {extra} of {word_bytes} bytes.")
    return count


def word_blocks(file: BinaryIO, dtype: DTypeLike) -> Iterator[np.ndarray]:
    """Yield the rest of the file in blocks."""
    while data := file.read(BLOCK_EVENTS * np.dtype(dtype).itemsize):
        yield np.frombuffer(data, dtype)


class Clock32:
    """Widens 32-bit microsecond counters, which start again every 71.6 minutes."""

    def __init__(self) -> None:
        self._last: int | None = None

    def widen(self, counts: np.ndarray) -> np.ndarray:
        """Return the times of the next counts."""
        t = counts.astype(np.int64)
        if not len(t):
            return t
        laps, previous = divmod(int(t[0]) if self._last is None else self._last, 2**32)
        if max(previous, t.max()) - min(previous, t.min()) > 2**31:
            t += np.cumsum(np.diff(t, prepend=previous) < -(2**31)) << 32
        if laps:
            t += laps << 32
        self._last = int(t[-1])
        return t
