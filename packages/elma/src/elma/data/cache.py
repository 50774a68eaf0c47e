"""Parsed scenes, kept until their source files change."""

import contextlib
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from elma.data.scene import Scene
from trainkit.files import atomic_path, cache_folder

# Raise this whenever `Scene` or what a reader makes of a file changes.
FORMAT = 1


def cached_scene(name: str, sources: list[Path], parse: Callable[[], Scene]) -> Scene:
    """Return the scene that `parse` makes of `sources`, without calling it if they are as they were."""
    folder = cache_folder("elma-scenes", {"format": FORMAT, "folder": str(sources[0].resolve().parent)})
    path = folder / f"{sources[0].name}.npz"
    stamp = [[status.st_size, status.st_mtime_ns] for status in map(Path.stat, sources)]
    # A missing or damaged entry is simply made again.
    with (
        contextlib.suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile),
        path.open("rb") as file,
    ):
        arrays = dict(np.load(file))
        if arrays.pop("stamp").tolist() == stamp:
            return Scene(name, **arrays)
    scene = parse()
    arrays = {field: array for field, array in vars(scene).items() if field != "name"}
    with atomic_path(path, overwrite=True) as temporary, temporary.open("wb") as out:
        np.savez_compressed(out, stamp=stamp, **arrays)
    return scene
