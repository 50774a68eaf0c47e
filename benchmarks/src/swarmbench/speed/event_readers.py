"""Reading event files: eventsynth against each installed library that reads them correctly."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pyarrow import csv

import eventsynth
from swarmbench.speed.event_scenes import FPS, texture
from swarmbench.speed.timing import best_seconds

WIDTH, HEIGHT = 346, 260

Columns = Sequence[np.ndarray]  # t in µs, x, y, p


def _eventcv(path: Path) -> Any:
    import eventcv

    return eventcv.load(str(path), sensor_size=(WIDTH, HEIGHT))


def _evt3(path: Path) -> Columns:
    import evt3

    events = evt3.decode_file(str(path))
    return events.t, events.x, events.y, events.p


def _dv(path: Path) -> Columns:
    import dv_processing

    recording = dv_processing.io.MonoCameraRecording(str(path))
    rows = np.concatenate([batch.numpy() for batch in iter(recording.getNextEventBatch, None)])
    return [rows[name] for name in ("timestamp", "x", "y", "polarity")]


def _h5py(path: Path) -> Columns:
    with h5py.File(path) as file:
        if isinstance(file["events"], h5py.Dataset):
            return file["events"][:].T
        return [file["events"][name][:] for name in "txyp"]


def _numpy(path: Path) -> Columns:
    rows = np.load(path)
    return [rows[name] for name in "txyp"]


def _arrow(path: Path) -> Columns:
    spaced = path.suffix == ".txt"
    options = csv.ReadOptions(skip_rows=3 if spaced else 2, column_names=list("txyp"))
    t, *rest = (
        column.to_numpy()
        for column in csv.read_csv(path, options, csv.ParseOptions(delimiter=" " if spaced else ","))
    )
    return np.rint(t * 1e6).astype(np.int64) if spaced else t, *rest


# A file's name, our format or eventcv's for writing it, and the libraries other than eventcv that read it.
_FILES: dict[str, tuple[str, dict[str, Callable[[Path], Any]]]] = {
    "ours.h5": ("hdf5", {"h5py": _h5py}),
    "v2e.h5": ("v2e-hdf5", {"h5py": _h5py}),
    "events.aedat": ("aedat2", {}),
    "events.aedat4": ("aedat4", {"dv_processing": _dv}),
    "events.txt": ("text", {"pyarrow": _arrow}),
    "events.csv": ("csv", {"pyarrow": _arrow}),
    "events.npy": ("npy", {"numpy": _numpy}),
    "evt2.raw": ("evt2", {}),
    "evt3.raw": ("evt3", {"evt3": _evt3}),
    "events.dat": ("dat", {}),
}


def _reads_correctly(reader: Callable[[Path], Any], path: Path, events: eventsynth.Events) -> bool:
    try:
        found = reader(path)
    except (OSError, ValueError):
        return False
    columns = found.numpy()[:, [2, 0, 1, 3]].T if hasattr(found, "numpy") else found
    return all(map(np.array_equal, columns, events.columns))


def main() -> None:
    """Print a table of millions of events a second."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=160, help="each makes about 30,000 events")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    if not find_spec("eventcv"):
        parser.error("this needs eventcv (the `peers` extra), which also writes the Prophesee files")
    import eventcv

    events = eventsynth.convert(texture(WIDTH, HEIGHT, args.frames), fps=FPS)
    print(
        f"{len(events):,} events\n\n| File | eventsynth | Fastest correct peer | Ratio |\n|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, (format, peers) in _FILES.items():
            path = Path(folder, name)
            if path.suffix in (".raw", ".dat"):
                eventcv.save(_eventcv(Path(folder, "events.aedat4")), str(path), format=format)
            else:
                eventsynth.write(path, events, format=format)
            if eventsynth.read(path) != events:
                raise SystemExit(f"eventsynth misread {name}")
            rate = len(events) / 1e6 / best_seconds(partial(eventsynth.read, path), args.repeats)
            rates = {
                library: len(events) / 1e6 / best_seconds(partial(reader, path), args.repeats)
                for library, reader in (peers | {"eventcv": _eventcv}).items()
                if find_spec(library) and _reads_correctly(reader, path, events)
            }
            best = max(rates, key=rates.__getitem__, default=None)
            versus = f"{best} {rates[best]:.0f} | {rate / rates[best]:.2f}" if best else "none | "
            print(f"| {name} | {rate:.0f} | {versus} |", flush=True)


if __name__ == "__main__":
    main()
