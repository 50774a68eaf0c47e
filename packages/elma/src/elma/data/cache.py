"""Parsed scenes, kept until their source files change."""

import contextlib
import logging
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from elma.data.scene import Scene
from trainkit.files import atomic_path, cache_folder

log = logging.getLogger(__name__)

# Raise this whenever `Scene` or what a reader makes of a file changes.
FORMAT = 2


def cached_scene(name: str, sources: list[Path], parse: Callable[[], Scene]) -> Scene:
    """Return the scene that `parse` makes of `sources`, without calling it if they are as they were.

    Entries are replaced atomically, so processes can share the cache. One that cannot be written only costs
    time.
    """
    stamp = stamp_of(sources)
    with contextlib.suppress(OSError):
        stored = read_arrays(_entry(sources[0]))
        if "stamp" in stored and stored.pop("stamp").tolist() == stamp:
            return Scene(name, note=str(stored.pop("note")), **stored)
    scene = parse()
    arrays = {field: array for field, array in vars(scene).items() if field != "name" and array is not None}
    try:
        with atomic_path(_entry(sources[0]), overwrite=True) as temporary, temporary.open("wb") as out:
            np.savez_compressed(out, stamp=stamp, **arrays)
    except OSError as error:
        _warn_once(error.strerror)
    return scene


def stamp_of(paths: list[Path]) -> list[list[int]]:
    """Return what changes when one of the files does."""
    return [[status.st_size, status.st_mtime_ns] for status in map(Path.stat, paths)]


def read_arrays(path: Path) -> dict[str, Any]:
    """Read an entry of a cache. A missing or damaged one is empty."""
    damage = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
    with contextlib.suppress(*damage), path.open("rb") as file:
        return dict(np.load(file))
    return {}


def _entry(source: Path) -> Path:
    folder = cache_folder("elma-scenes", {"format": FORMAT, "folder": str(source.resolve().parent)})
    return folder / f"{source.name}.npz"


@cache
def _warn_once(cause: str) -> None:
    log.warning("Parsed files cannot be cached (%s). Set SWARMCAST_CACHE to a writable folder.", cause)
