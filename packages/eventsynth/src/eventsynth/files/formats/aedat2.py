"""AEDAT 2.0, jAER's format: big-endian pairs of a 32-bit address and a time, with both axes flipped."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Columns, Events
from eventsynth.files.interface import BaseSink, Hints, Size, Source, Target
from eventsynth.files.stamp import stamp, stamped_size
from eventsynth.files.words import Clock32, count_words, read_header, word_blocks

_LAST_LINE = "#End Of ASCII Header"
_WORD = np.dtype([("address", ">u4"), ("t", ">u4")])


class _Layout(NamedTuple):
    """Where a family of chips keeps things in an address."""

    x_shift: int
    x_bits: int
    y_shift: int
    y_bits: int
    p_shift: int
    on_bit: int
    not_event: int  # marks frame samples, IMU samples and triggers


_DAVIS = _Layout(12, 10, 22, 9, 11, 1, 1 << 31 | 1 << 10)
_DVS128 = _Layout(1, 7, 8, 7, 0, 0, 0xFFFF8000)
_DVS640 = _Layout(1, 10, 11, 10, 0, 1, 0xFFE00000)

_CHIPS = {
    "dvs128|tmpdiff128": ((128, 128), _DVS128),
    "dvs640": ((640, 480), _DVS640),
    "davis128": ((128, 128), _DAVIS),
    "davis208": ((208, 192), _DAVIS),
    "davis240|sbret10": ((240, 180), _DAVIS),
    "davis346": ((346, 260), _DAVIS),
    "davis640": ((640, 480), _DAVIS),
}
_JAER_CLASSES = {
    (128, 128): "ch.unizh.ini.jaer.chip.retina.DVS128",
    (240, 180): "eu.seebetter.ini.chips.davis.DAVIS240C",
    (346, 260): "eu.seebetter.ini.chips.davis.Davis346red",
    (640, 480): "ch.unizh.ini.jaer.chip.retina.DVS640",
}


def _layout_for(size: Size) -> _Layout:
    """Choose the layout of a file that names no chip, as v2e does for its sizes."""
    if max(size) > 1024:
        raise EventError(
            f"AEDAT2 holds at most 1024x1024 pixels, not {size[0]}x{size[1]}; "
            "use .h5 or .aedat4, or a smaller size."
        )
    if size == (128, 128):
        return _DVS128
    return _DVS640 if size == (640, 480) or size[1] > 512 else _DAVIS


def _chip(header: str, given: Size | None) -> tuple[Size, _Layout]:
    named = re.search(r"AEChip: *(\S+)", header)
    for pattern, chip in _CHIPS.items():
        if named and re.search(pattern, named[1], re.IGNORECASE):
            return chip
    size = stamped_size(header) or given
    if not size:
        raise EventError(
            "It names no known chip, and AEDAT2 addresses cannot be decoded without the sensor size; "
            "pass it as in --size 346x260 (size=(346, 260) in Python)."
        )
    return size, _layout_for(size)


def open_source(file: BinaryIO, hints: Hints) -> Source:
    """Open a recording, passing over its frame, IMU and trigger words."""
    header = read_header(file, b"#", _LAST_LINE.encode())
    count = count_words(file, _WORD.itemsize)
    (width, height), layout = _chip(header, hints.size)
    # v2e's --label_signal_noise borrows the trigger bit for events that are noise.
    not_event = 1 << 31 if layout is _DAVIS and "noise events are labeled" in header else layout.not_event

    def blocks() -> Iterator[Columns]:
        clock = Clock32()
        for words in word_blocks(file, _WORD):
            address, t = words["address"].astype(np.uint32), clock.widen(words["t"])
            if np.bitwise_or.reduce(address) & not_event:
                kept = np.flatnonzero(address & not_event == 0)
                address, t = address[kept], t[kept]
            x = (address >> layout.x_shift).astype(np.int16) & (1 << layout.x_bits) - 1
            y = (address >> layout.y_shift).astype(np.int16) & (1 << layout.y_bits) - 1
            p = (address >> layout.p_shift).astype(np.int8) & 1
            yield Columns(t, width - 1 - x, height - 1 - y, p == layout.on_bit)

    return Source("AEDAT2", (width, height), blocks(), count)


class Sink(BaseSink):
    """Writes any size that fits; jAER recognises the four sizes of its own chips."""

    time_range_us = (0, 2**31 - 1)

    def __init__(self, target: Target) -> None:
        size = (target.width, target.height)
        self._layout = _layout_for(size)
        chip = [f"# AEChip: {_JAER_CLASSES[size]}"] if size in _JAER_CLASSES else []
        lines = ["#!AER-DAT2.0", stamp(*size), "# Timestamps tick: 1 us", *chip, _LAST_LINE, ""]
        self._file = target.path.open("wb")
        self._file.write("\r\n".join(lines).encode())

    def append(self, events: Events) -> None:
        layout, words = self._layout, np.empty(len(events), _WORD)
        x = (events.width - 1 - events.x).astype(np.uint32)
        y = (events.height - 1 - events.y).astype(np.uint32)
        p = (events.p == layout.on_bit).astype(np.uint32)
        words["address"] = x << layout.x_shift | y << layout.y_shift | p << layout.p_shift
        words["t"] = events.t
        self._file.write(words.data)

    def close(self) -> None:
        self._file.close()
