"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_target(path: str | os.PathLike[str], suffixes: Collection[str], overwrite: bool) -> Path:
    """Return the path if it may be written. Call this before long work, to fail early."""
    target = Path(path).absolute()
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: its name must end in {', '.join(suffixes)}")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}; create it first")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; choose another name")
    if target.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; choose another name, or pass --overwrite (overwrite=True)")
    return target


@contextmanager
def atomic(path: str | os.PathLike[str], suffixes: Collection[str], overwrite: bool) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, which takes the name `path` once the block has succeeded."""
    target = check_target(path, suffixes, overwrite)
    partial = target.with_name(f".partial-{secrets.token_hex(6)}{target.suffix.lower()}")
    try:
        yield partial
        partial.replace(check_target(path, suffixes, overwrite))  # it may have appeared meanwhile
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
