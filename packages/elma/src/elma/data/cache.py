"""Parsed files, kept until they change.

Entries are replaced atomically, so processes can share the cache. One that is damaged or cannot be written
only costs time.
"""

import contextlib
import logging
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from elma.data.scene import Scene
from elma.data.tracks_table import Columns, read_tracks
from trainkit.files import atomic_path, cache_folder

log = logging.getLogger(__name__)

T = TypeVar("T")

# Raise these whenever what a reader makes of a file changes.
SCENES = ("elma-scenes", 2, ".npz")
TRACKS = ("elma-tracks", 2, ".parquet")


def cached_scene(name: str, sources: list[Path], parse: Callable[[], Scene]) -> Scene:
    """Return the scene that `parse` makes of `sources`, without calling it if they are as they were."""
    stamp = stamp_of(sources)

    def load(entry: Path) -> Scene | None:
        stored = read_arrays(entry)
        fresh = "stamp" in stored and stored.pop("stamp").tolist() == stamp
        return Scene(name, note=str(stored.pop("note")), **stored) if fresh else None

    def save(scene: Scene, out: BinaryIO) -> None:
        arrays = {field.name: getattr(scene, field.name) for field in fields(scene) if field.name != "name"}
        np.savez_compressed(out, stamp=stamp, **{k: v for k, v in arrays.items() if v is not None})

    return _cached(SCENES, sources[0], load, parse, save)


def cached_tracks(path: Path, columns: Columns, option: str) -> pd.DataFrame:
    """Return `read_tracks` of a file, without parsing it again if it is as it was."""
    stamp = repr((stamp_of([path]), str(path), sorted(columns.items())))

    def load(entry: Path) -> pd.DataFrame | None:
        with contextlib.suppress(ValueError, pa.ArrowException):
            if (table := pd.read_parquet(entry)).attrs.get("stamp") == stamp:
                return table
        return None

    def save(table: pd.DataFrame, out: BinaryIO) -> None:
        table.attrs["stamp"] = stamp
        table.to_parquet(out)

    return _cached(TRACKS, path, load, lambda: read_tracks(path, columns, option), save)


def stamp_of(paths: list[Path]) -> list[list[int]]:
    """Return what changes when one of the files does."""
    return [[status.st_size, status.st_mtime_ns] for status in map(Path.stat, paths)]


def read_arrays(path: Path) -> dict[str, Any]:
    """Read an entry of a cache. A missing or damaged one is empty."""
    damage = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
    with contextlib.suppress(*damage), path.open("rb") as file:
        return dict(np.load(file))
    return {}


def _cached(
    kind: tuple[str, int, str],
    source: Path,
    load: Callable[[Path], T | None],
    parse: Callable[[], T],
    save: Callable[[T, BinaryIO], None],
) -> T:
    def entry() -> Path:
        name, version, suffix = kind
        folder = cache_folder(name, {"format": version, "folder": str(source.resolve().parent)})
        return folder / (source.name + suffix)

    with contextlib.suppress(OSError):
        if (stored := load(entry())) is not None:
            return stored
    parsed = parse()
    try:
        with atomic_path(entry(), overwrite=True) as temporary, temporary.open("wb") as out:
            save(parsed, out)
    except OSError as error:
        _warn_once(error.strerror)
    return parsed


@cache
def _warn_once(cause: str) -> None:
    log.warning("Parsed files cannot be cached (%s). Set SWARMCAST_CACHE to a writable folder.", cause)
