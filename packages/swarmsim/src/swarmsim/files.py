"""Saving and loading runs. The format follows the file's suffix.

pandas and PyAV are imported only when their format is used, which keeps `import swarmsim` quick.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.formats.npz import read_npz, write_npz
from swarmsim.limits import require_memory
from swarmsim.output import atomic
from swarmsim.run import Run, World, check_run
from swarmsim.tracks import from_tracks

VIDEO_SUFFIXES = (".mp4", ".gif")
RUN_SUFFIXES = (*VIDEO_SUFFIXES, ".npz", ".csv")

_MEMORY_PER_BYTE = {".npy": 12, ".csv": 20, ".tsv": 20, ".txt": 20}  # at the peak of reading tracks


def save(path: str | os.PathLike[str], run: Run, *, overwrite: bool = False, **video: Any) -> None:
    """Write a run as .npz (exact), .csv (unwrapped positions), .mp4 or .gif.

    Args:
        path: Where to write. The file appears only once it is whole.
        run: What to write.
        overwrite: Whether an existing file may be replaced.
        **video: For a video: `fps` (30), `size` (512) and the other options of `render`.
    """
    check_run(run)
    if not len(run):
        raise ValueError(f"cannot write {path}: the run has no ticks")
    with atomic(path, RUN_SUFFIXES, overwrite) as partial:
        if partial.suffix in VIDEO_SUFFIXES:
            from swarmsim.formats.video import write_video

            write_video(partial, run, **video)
        elif video:
            raise ValueError(f"{', '.join(video)} only applies to .mp4 and .gif, not to {path}")
        elif partial.suffix == ".npz":
            write_npz(partial, run)
        else:
            from swarmsim.formats.table import write_table

            write_table(partial, run)


def load(path: str | os.PathLike[str], *, world: World | None = None, decimal: str | None = None) -> Run:
    """Read a saved run (.npz), an array of tracks (.npy) or a table of tracks (.csv, .tsv, .txt).

    Args:
        path: The file.
        world: For tracks, as in `from_tracks`.
        decimal: For a table, "." or ",". It is needed only if the numbers leave it open.
    """
    source = Path(path)
    suffix = source.suffix.lower()
    if not source.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    try:
        if suffix == ".npz":
            if world is not None:
                raise ValueError("a saved run has its own world; leave that option out")
            return read_npz(source)
        if suffix not in _MEMORY_PER_BYTE:
            raise ValueError(f"its name must end in .npz, {', '.join(_MEMORY_PER_BYTE)}")
        require_memory(source.stat().st_size * _MEMORY_PER_BYTE[suffix], f"reading {path}", "split it")
        if suffix == ".npy":
            return from_tracks(_read_npy(source), world)
        from swarmsim.formats.table import read_table

        return read_table(source, world, decimal)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def _read_npy(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")  # never unpickles, and checks the length
    except PermissionError:
        raise
    except Exception as error:  # a damaged header fails in many ways inside Python's own parser
        raise ValueError("it is not a whole array of numbers; save the positions with numpy.save") from error
