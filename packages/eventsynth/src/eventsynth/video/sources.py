"""Opens a video, an image folder or an array as frames with playback times."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eventsynth.errors import EventError
from eventsynth.files.formats import npy
from eventsynth.files.reading import StrPath, explained, format_of
from eventsynth.grey import check_shape

_IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_VIDEO_SUFFIXES = {".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm", ".y4m"}


class Footage(NamedTuple):
    """Frames with their playback times in seconds, and the expected length where it is known."""

    frames: Iterator[tuple[float, np.ndarray]]
    duration_s: float | None


def holds_frames(path: StrPath) -> bool:
    """Tell an input for the camera from an event file."""
    if Path(path).is_dir():
        return True
    with explained(path):
        kind = format_of(path)
        if kind == "npy":
            return npy.load(path).ndim > 2
        return kind is None or (kind == "text" and Path(path).suffix.lower() in _VIDEO_SUFFIXES)


def open_footage(source: StrPath | np.ndarray, fps: float | None, start_s: float) -> Footage:
    """Open frames from about ``start_s`` on; ``fps`` replaces a video's own times."""
    if isinstance(source, np.ndarray):
        check_shape(source.shape)
        return _numbered(len(source), source.__getitem__, fps, start_s)
    path = Path(source)
    if path.is_dir():
        images = _images_in(path)
        return _numbered(len(images), lambda k: _read_image(images[k]), fps, start_s)
    with explained(path):
        if format_of(path) != "npy":
            from eventsynth.video.decoding import decode, duration_s

            return Footage(decode(path, fps, start_s), duration_s(path, fps))
        shape = npy.load(path).shape
    check_shape(shape)
    # A mapping that stayed open would keep every frame that it had touched in memory.
    return _numbered(shape[0], lambda k: np.array(npy.load(path)[k]), fps, start_s)


def _numbered(count: int, frame: Callable[[int], np.ndarray], fps: float | None, start_s: float) -> Footage:
    if fps is None:
        raise EventError("Images and arrays have no frame rate; give it with --fps (fps= in Python).")
    return Footage(((k / fps, frame(k)) for k in range(math.floor(start_s * fps), count)), (count - 1) / fps)


def _images_in(folder: Path) -> list[Path]:
    def natural(path: Path) -> list[Any]:
        return [int(part) if part.isdecimal() else part.casefold() for part in re.split(r"(\d+)", path.stem)]

    images = [p for p in sorted(folder.iterdir()) if p.suffix.lower() in _IMAGE_SUFFIXES and p.name[0] != "."]
    if not images:
        raise EventError(f"{folder} holds no images ({', '.join(sorted(_IMAGE_SUFFIXES))}).")
    return sorted(images, key=natural)


def _read_image(path: Path) -> np.ndarray:
    import cv2

    with explained(path):
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if len(data) else None
        if image is None:
            raise EventError("It is truncated, or not an image.")
    return image[..., ::-1] if image.ndim == 3 else image
