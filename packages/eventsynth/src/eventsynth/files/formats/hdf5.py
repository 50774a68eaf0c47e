"""HDF5 in three layouts: ours, DSEC's (which ours extends) and v2e's."""

import math
from dataclasses import replace
from typing import BinaryIO

import h5py
import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import DTYPES, Columns, Events
from eventsynth.files import stamp
from eventsynth.files.interface import BLOCK_EVENTS, BaseSink, Hints, Source, Target
from eventsynth.files.tables import rows_source, table_source

# The name marks the file as ours. A damaged text attribute can crash or hang the library, so we keep none.
_VERSION = "eventsynth_version"


def _dataset(group: h5py.Group, name: str) -> h5py.Dataset:
    dataset = group[name]
    if not isinstance(dataset, h5py.Dataset) or not dataset.shape:
        raise EventError(f"Its {name!r} is not an array.")
    if dataset.chunks:
        whole = dataset.id.get_num_chunks() * math.prod(dataset.chunks) >= math.prod(dataset.shape)
    else:
        whole = dataset.is_virtual or dataset.id.get_storage_size() >= dataset.nbytes
    if not whole:
        raise EventError(f"It is truncated or damaged: its {name!r} claims more rows than were written.")
    pipeline = dataset.id.get_create_plist()
    if not all(h5py.h5z.filter_avail(pipeline.get_filter(n)[0]) for n in range(pipeline.get_nfilters())):
        try:
            import hdf5plugin  # noqa: F401 (importing it registers the filters)
        except ImportError:
            raise EventError(
                "It is compressed with a plug-in such as Blosc; run `pip install hdf5plugin`."
            ) from None
    return dataset


def _block(dataset: h5py.Dataset) -> int:
    """Return a number of rows to read at a time that does not unpack any chunk again and again."""
    rows = dataset.chunks[0] if dataset.chunks else 1
    return -(-2 * BLOCK_EVENTS // rows) * rows


def _open(path: str) -> h5py.File:
    try:
        root = h5py.File(path, rdcc_nbytes=0)
    except OSError as error:
        cause = "truncated" if "truncated" in str(error) else "damaged, or open in another program"
        raise EventError(f"This HDF5 file is {cause}.") from error
    if _VERSION in root.attrs:
        stamp.check_version(root.attrs[_VERSION])
    return root


def open_source(file: BinaryIO, hints: Hints) -> Source:
    """Open any of the three layouts. The file closes when the source is dropped."""
    root = _open(file.name)
    size = (
        (int(root.attrs["width"]), int(root.attrs["height"]))
        if {"width", "height"} <= set(root.attrs)
        else None
    )
    events = root.get("events")
    if isinstance(events, h5py.Dataset):
        if events.dtype == np.uint32 and events.shape[1:] == (4,):
            hints = replace(hints, columns=hints.columns or "txyp", time_unit=hints.time_unit or "us")
        return rows_source("HDF5 (v2e's layout)", size, _dataset(root, "events"), hints, _block(events))
    if not isinstance(events, h5py.Group) or not set(DTYPES) <= set(events):
        raise EventError(
            f"It has neither an 'events' array nor 'events/t', x, y and p, but {list(root)[:8]}."
        )
    datasets = [_dataset(events, name) for name in DTYPES]
    if len({dataset.shape for dataset in datasets}) > 1 or datasets[0].ndim > 1:
        raise EventError("Its t, x, y and p are not four rows of one length.")
    offset_us = int(root["t_offset"][()].item()) if "t_offset" in root else 0
    ours = _VERSION in root.attrs
    return table_source(
        "HDF5 (eventsynth)" if ours else "HDF5 (DSEC's layout)",
        size,
        len(datasets[0]),
        lambda span: Columns(*(dataset[span] for dataset in datasets)),
        hints.time_unit or ("us" if ours or "t_offset" in root or "ms_to_idx" in root else None),
        hints,
        offset_us,
        max(map(_block, datasets)),
    )


def frame_times(path: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the source frames' times and the number of events up to each."""
    with _open(path) as root:
        if "frame_ts" not in root:
            raise EventError("It holds no frame times; only a video's conversion to HDF5 stores them.")
        return root["frame_ts"][:].astype(np.int64), root["frame_idx"][:].astype(np.int64)


class Sink(BaseSink):
    """Writes our layout."""

    def __init__(self, target: Target) -> None:
        self._target = target
        # A cache would only add a copy, and the library crashes if a full disk keeps it from emptying one.
        self._root = h5py.File(target.path, "w", rdcc_nbytes=0)
        self._root.attrs.update({_VERSION: stamp.VERSION, "width": target.width, "height": target.height})
        self._datasets: dict[str, h5py.Dataset] = {}
        self._held: dict[str, np.ndarray] = {}
        self.append(Events([], [], [], [], target.width, target.height))

    def _extend(self, name: str, rows: np.ndarray, chunk_rows: int) -> None:
        if name not in self._datasets:
            packing = (
                {"compression": "gzip", "compression_opts": 1, "shuffle": True}
                if self._target.compress
                else {}
            )
            row = rows.shape[1:]
            self._datasets[name] = self._root.create_dataset(
                name,
                (0, *row),
                rows.dtype,
                maxshape=(None, *row),
                chunks=(chunk_rows, *row),
                fill_time="never",
                **packing,
            )
        if self._target.compress:  # a chunk waits until it is full, so as to be packed once
            rows = np.concatenate([self._held.get(name, rows[:0]), rows])
            rows, self._held[name] = np.split(rows, [len(rows) // chunk_rows * chunk_rows])
        self._store(name, rows)

    def _store(self, name: str, rows: np.ndarray) -> None:
        dataset = self._datasets[name]
        first = len(dataset)
        dataset.resize(first + len(rows), axis=0)
        dataset[first:] = rows

    @property
    def _chunk_events(self) -> int:
        expected = self._target.expected_events
        return BLOCK_EVENTS if expected is None else max(1, min(expected, BLOCK_EVENTS))

    def append(self, events: Events) -> None:
        for name, column in events.columns._asdict().items():
            self._extend(f"events/{name}", column, self._chunk_events)

    def mark_frames(self, times_us: np.ndarray, event_counts: np.ndarray, frames: np.ndarray | None) -> None:
        self._extend("frame_ts", times_us, 1024)
        self._extend("frame_idx", event_counts, 1024)
        if frames is not None:
            self._extend("frame", frames, 1)

    def close(self) -> None:
        try:
            with self._root:
                for name, rows in self._held.items():
                    self._store(name, rows)
        except RuntimeError as error:  # how h5py reports a write that fails at closing
            raise OSError("it could not be finished; check that the disk has room") from error


class V2eSink(Sink):
    """Writes v2e's layout, adding the sensor size as attributes."""

    time_range_us = (0, 2**32 - 1)

    def append(self, events: Events) -> None:
        self._extend(
            "events", np.stack(events.columns, axis=1, dtype=np.uint32, casting="unsafe"), self._chunk_events
        )

    def mark_frames(self, times_us: np.ndarray, event_counts: np.ndarray, frames: np.ndarray | None) -> None:
        super().mark_frames(times_us.astype(np.uint32), event_counts.astype(np.uint64), frames)
