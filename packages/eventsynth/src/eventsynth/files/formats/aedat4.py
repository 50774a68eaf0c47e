"""AEDAT 4.0, iniVation's format: a header, compressed FlatBuffer packets, and an index of the packets.

The tests check both directions against iniVation's dv-processing. It is not used here because it takes
events from Python only one at a time.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree import ElementTree

import flatbuffers
import numpy as np
import pyarrow as pa
from flatbuffers.number_types import Int32Flags, Int64Flags
from flatbuffers.table import Table

from eventsynth.errors import EventError
from eventsynth.events import MAX_TIME_US, Columns, Events
from eventsynth.files.interface import BLOCK_EVENTS, BaseSink, Hints, Size, Source, Target
from eventsynth.files.words import bytes_left

_MAGIC = b"#!AER-DAT4.0\r\n"
_EVENT = np.dtype({"names": list("txyp"), "formats": ["<i8", "<i2", "<i2", "i1"], "itemsize": 16})
_CODECS = {0: None, 1: "lz4", 2: "lz4", 3: "zstd", 4: "zstd"}
_MAX_PACKET_BYTES = 2**28
_PACKET_EVENTS = 2**14
# Where the header's and a packet's FlatBuffer tables list their fields.
_CODEC_SLOT, _INDEX_SLOT, _DESCRIPTION_SLOT = 4, 6, 8
_EVENTS_SLOT = 4

_DESCRIPTION = """<dv version="2.0">
<node name="outInfo" path="/outInfo/">
<node name="0" path="/outInfo/0/">
<attr key="compression" type="string">LZ4</attr>
<attr key="originalModuleName" type="string">eventsynth</attr>
<attr key="originalOutputName" type="string">events</attr>
<attr key="typeDescription" type="string">Events</attr>
<attr key="typeIdentifier" type="string">EVTS</attr>
<node name="info" path="/outInfo/0/info/">
<attr key="sizeX" type="int">{width}</attr>
<attr key="sizeY" type="int">{height}</attr>
<attr key="source" type="string">eventsynth</attr>
</node>
</node>
</node>
</dv>
"""


def _root(buffer: bytes) -> Table:
    return Table(buffer, struct.unpack_from("<I", buffer)[0])


def _vector(table: Table, slot: int, item_bytes: int) -> memoryview:
    if not (field := table.Offset(slot)):
        return memoryview(b"")
    start = table.Vector(field)
    stop = start + table.VectorLen(field) * item_bytes
    if stop > len(table.Bytes):
        raise EventError("It is damaged: a packet is shorter than it claims.")
    return memoryview(table.Bytes)[start:stop]


def _take(file: BinaryIO, count: int) -> bytes:
    if count > _MAX_PACKET_BYTES:
        raise EventError(f"It is damaged, or has a packet past the limit of {_MAX_PACKET_BYTES:,} bytes.")
    data = file.read(count)
    if len(data) < count:
        raise EventError("It is truncated: it ends inside a packet.")
    return data


def _take_sized(file: BinaryIO) -> bytes:
    return _take(file, int.from_bytes(_take(file, 4), "little"))


def _event_stream(description: bytes) -> tuple[int, Size]:
    """Return the number and the sensor size of the first stream of events."""
    for node in ElementTree.fromstring(description).iterfind("node[@name='outInfo']/node"):
        values = {attribute.get("key"): attribute.text or "" for attribute in node.iter("attr")}
        if values.get("typeIdentifier") == "EVTS":
            return int(node.attrib["name"]), (int(values["sizeX"]), int(values["sizeY"]))
    raise EventError("It has no stream of events, only frames or other data.")


def open_source(file: BinaryIO, hints: Hints) -> Source:
    """Open a recording, passing over the packets of its other streams."""
    _take(file, len(_MAGIC))
    header = _root(_take_sized(file))
    codec = _CODECS[header.GetSlot(_CODEC_SLOT, 0, Int32Flags)]
    stream, size = _event_stream(bytes(_vector(header, _DESCRIPTION_SLOT, 1)))
    file_end = file.tell() + bytes_left(file)
    # A recorder that was stopped abruptly leaves no index.
    index_at = header.GetSlot(_INDEX_SLOT, -1, Int64Flags)
    if index_at > file_end:
        raise EventError(f"It is truncated: it has {file_end:,} of at least {index_at:,} bytes.")
    packets_end = file_end if index_at < 0 else index_at

    def blocks() -> Iterator[Columns]:
        pending = bytearray()
        while file.tell() < packets_end:
            owner, length = struct.unpack("<iI", _take(file, 8))
            data = _take(file, length)
            if owner == stream:
                packet = pa.BufferReader(data)
                unpacked = _take_sized(pa.CompressedInputStream(packet, codec) if codec else packet)
                pending += _vector(_root(unpacked), _EVENTS_SLOT, _EVENT.itemsize)
            if len(pending) >= BLOCK_EVENTS * _EVENT.itemsize or file.tell() >= packets_end:
                rows = np.frombuffer(pending, _EVENT)
                yield Columns(*(rows[name].copy() for name in "txyp"))
                pending = bytearray()

    return Source("AEDAT4", size, blocks(), file_end // 4)


class Sink(BaseSink):
    """Writes one stream of LZ4 packets, with the index that lets DV seek."""

    time_range_us = (0, MAX_TIME_US)

    def __init__(self, target: Target) -> None:
        self._description = _DESCRIPTION.format(width=target.width, height=target.height)
        self._index: list[tuple[int, int, int, int, int]] = []
        self._file = target.path.open("wb")
        self._write_header(-1)

    def _write_header(self, index_at: int) -> None:
        builder = flatbuffers.Builder()
        builder.ForceDefaults(True)
        description = builder.CreateString(self._description)
        builder.StartObject(3)
        builder.PrependInt32Slot(0, 1, 0)
        builder.PrependInt64Slot(1, index_at, -1)
        builder.PrependUOffsetTRelativeSlot(2, description, 0)
        builder.FinishSizePrefixed(builder.EndObject(), b"IOHE")
        self._file.write(_MAGIC + builder.Output())

    def append(self, events: Events) -> None:
        for first in range(0, len(events), _PACKET_EVENTS):
            some = events[first : first + _PACKET_EVENTS]
            rows = np.zeros(len(some), _EVENT)
            for name, column in some.columns._asdict().items():
                rows[name] = column
            # Size, root offset, identifier, a directory of one field, the table, and the vector's length.
            opening = struct.pack("<II4s2x3HiII", 28 + rows.nbytes, 16, b"EVTS", 6, 8, 4, 6, 4, len(rows))
            packet = pa.compress(opening + rows.tobytes(), "lz4", asbytes=True)
            self._index.append(
                (self._file.tell() + 8, len(packet), len(some), int(some.t[0]), int(some.t[-1]))
            )
            self._file.write(struct.pack("<ii", 0, len(packet)) + packet)

    def _packed_index(self) -> bytes:
        builder, entries = flatbuffers.Builder(), []
        for offset, length, count, first_us, last_us in self._index:
            builder.StartObject(5)
            for slot, value in ((0, offset), (2, count), (3, first_us), (4, last_us)):
                builder.PrependInt64Slot(slot, value, 0)
            builder.PrependInt32(length)
            builder.PrependInt32(0)
            builder.PrependStructSlot(1, builder.Offset(), 0)
            entries.append(builder.EndObject())
        builder.StartVector(4, len(entries), 4)
        for entry in reversed(entries):
            builder.PrependUOffsetTRelative(entry)
        vector = builder.EndVector()
        builder.StartObject(1)
        builder.PrependUOffsetTRelativeSlot(0, vector, 0)
        builder.FinishSizePrefixed(builder.EndObject(), b"FTAB")
        return pa.compress(builder.Output(), "lz4", asbytes=True)

    def close(self) -> None:
        with self._file:
            index_at = self._file.tell()
            self._file.write(self._packed_index())
            self._file.seek(0)
            self._write_header(index_at)
