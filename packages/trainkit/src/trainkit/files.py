"""Atomic writes and the cache folder."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from trainkit.errors import UserError


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse an output that would replace something. Call it before long work, so that none is wasted."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists. Choose another name, or pass --overwrite to replace it.")


@contextmanager
def atomic_path(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` only if the block succeeds."""
    path = Path(path)
    check_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # a full disk names no file
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def cache_folder(name: str, settings: Mapping[str, Any]) -> Path:
    """Return the folder that caches what `settings` produce, creating it if need be.

    It lies in the user's cache folder, or in the one that SWARMCAST_CACHE names.
    """
    text = json.dumps(settings, sort_keys=True, indent=1)
    root = Path(os.environ.get("SWARMCAST_CACHE") or platformdirs.user_cache_path("swarmcast"))
    folder = root / f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    if not (folder / "settings.json").exists():
        with atomic_path(folder / "settings.json", overwrite=True) as partial:
            partial.write_text(text)
    return folder
