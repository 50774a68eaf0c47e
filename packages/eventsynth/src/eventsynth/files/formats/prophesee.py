"""Prophesee's formats, which share a header: RAW (EVT 2.0 and EVT 3.0) and DAT."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Columns
from eventsynth.files.interface import Hints, Size, Source
from eventsynth.files.words import Clock32, count_words, read_header, word_blocks

# Older recorders name the camera's plug-in but not its size.
_PLUGIN_SIZES = {"gen4|imx636|imx646": (1280, 720), "gen3": (640, 480), "genx320": (320, 320)}
# The type byte (plain or contrast-detection events) and the word length that follow a DAT header.
_DAT_OPENINGS = (b"\x00\x08", b"\x0c\x08")


def _size(header: str) -> Size | None:
    if found := re.search(r"geometry (\d{1,9})x(\d{1,9})", header):
        return int(found[1]), int(found[2])
    width, height = (re.search(rf"\b{side}[ =](\d{{1,9}})", header) for side in ("width", "height"))
    if width and height:
        return int(width[1]), int(height[1])
    return next(
        (size for name, size in _PLUGIN_SIZES.items() if re.search(f"plugin_name .*({name})", header)), None
    )


def _evt2_blocks(file: BinaryIO) -> Iterator[Columns]:
    from eventsynth.files.formats.evt2 import decode

    high_us = -1
    for words in word_blocks(file, "<u4"):
        columns, high_us = decode(words, high_us)
        yield columns


def _evt3_blocks(file: BinaryIO) -> Iterator[Columns]:
    import evt3

    # The widest sensor that the encoding can address, so that the decoder drops nothing.
    decoder = evt3.Decoder(2048, 2048)
    for words in word_blocks(file, "<u2"):
        events = decoder.feed(words.tobytes())
        yield Columns(events.t, events.x, events.y, events.p)


def _dat_blocks(file: BinaryIO) -> Iterator[Columns]:
    clock = Clock32()
    for words in word_blocks(file, "<u8"):
        address = (words >> 32).astype(np.uint32)
        x, y = address.astype(np.int16) & 0x3FFF, (address >> 14).astype(np.int16) & 0x3FFF
        yield Columns(clock.widen(words.astype(np.uint32)), x, y, (address >> 28).astype(np.int8))


def open_source(file: BinaryIO, hints: Hints) -> Source:
    """Open a recording, choosing the encoding by its header."""
    header = read_header(file, b"% ", b"% end").lower()
    if found := re.search(r"^% (?:evt |format evt)([\d.]+)", header, re.MULTILINE):
        if found[1] in ("2", "2.0"):
            return Source("Prophesee RAW (EVT2)", _size(header), _evt2_blocks(file), count_words(file, 4))
        if found[1] in ("3", "3.0"):
            return Source("Prophesee RAW (EVT3)", _size(header), _evt3_blocks(file), count_words(file, 2))
        raise EventError(f"It is encoded as EVT {found[1]}; export it as EVT 2.0, EVT 3.0 or DAT.")
    if file.read(2) not in _DAT_OPENINGS or re.search(r"^% version [01]\b", header, re.MULTILINE):
        raise EventError(
            "It has a Prophesee header, but is neither EVT2, EVT3 nor a version 2 DAT file of events."
        )
    return Source("Prophesee DAT", _size(header), _dat_blocks(file), count_words(file, 8))
