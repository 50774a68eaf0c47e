"""Writing a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eventsynth.errors import EventError


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse a path that is taken."""
    if path.is_dir():
        raise EventError(f"{path} is a folder; give a file name.")
    if path.exists() and not overwrite:
        raise EventError(f"{path} exists; pass --overwrite (overwrite=True in Python) to replace it.")


@contextmanager
def atomic(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a hidden neighbour of ``path`` to write, which takes its place if all goes well."""
    check_free(path, overwrite)
    # Libraries choose their format by the suffix, so it stays last.
    partial = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix.lower()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
        try:
            yield partial
            check_free(path, overwrite)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error  # HDF5's own text runs to several lines
        raise EventError(f"Cannot write {path}: {cause}.") from error
