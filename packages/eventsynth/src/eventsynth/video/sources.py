"""Opens a video, an image folder or an array as frames with playback times."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eventsynth.errors import EventError
from eventsynth.files.formats import npy
from eventsynth.files.reading import StrPath, explained, format_of
from eventsynth.grey import check_shape

_IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_VIDEO_SUFFIXES = {".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm", ".y4m"}
# Video stretches black to white over 16 to 235.
_FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
_PLANAR_YUV = {"yuv420p", "yuv422p", "yuv444p"}
_LIMITED_RANGES = (0, 1)  # FFmpeg's "unspecified" and "MPEG"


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
            return _video(path, fps, start_s)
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


def _video(path: Path, fps: float | None, start_s: float) -> Footage:
    import av
    import cv2

    def opened() -> Any:
        try:
            # A playlist must not make FFmpeg reach for the network.
            container = av.open(str(path.absolute()), options={"protocol_whitelist": "file"})
        except av.FFmpegError:
            raise EventError("It is truncated, or neither a video nor an event file.") from None
        if not container.streams.video:
            container.close()
            raise EventError("It has no video stream.")
        return container

    with opened() as container:
        stream = container.streams.video[0]
        own_rate = float(stream.average_rate or stream.guessed_rate or 25)
        promised_s = float(stream.duration * stream.time_base) if stream.duration else None
        duration_s = promised_s or (container.duration and container.duration / av.time_base)

    def grey(frame: Any) -> np.ndarray:
        if frame.format.name in _PLANAR_YUV and frame.color_range in _LIMITED_RANGES:
            # Several times as fast as FFmpeg's scaler.
            plane = frame.planes[0]
            luma = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
            image = cv2.LUT(luma, _FULL_RANGE)
        else:
            image = frame.to_ndarray(format="gray")
        return image

    def frames() -> Iterator[tuple[float, np.ndarray]]:
        with explained(path), opened() as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            tick = float(stream.time_base)
            try:
                first = next(decoded := container.decode(stream), None)
                if first is None:
                    raise EventError("It has no frames.")
                # Phones record sideways, and note the turn that makes the picture upright.
                turns, origin = round(first.rotation / 90), first.pts
                rate = fps or (own_rate if origin is None else None)
                if start_s > 0 and not rate:
                    container.seek(origin + int(start_s / tick), stream=stream)
                    decoded = container.decode(stream)
                else:
                    decoded = chain([first], decoded)
                end_s = math.inf
                for k, frame in enumerate(decoded):
                    own_s = (
                        k / own_rate if frame.pts is None or origin is None else (frame.pts - origin) * tick
                    )
                    end_s = own_s + frame.duration * tick
                    yield k / rate if rate else own_s, np.rot90(grey(frame), turns) if turns else grey(frame)
            except av.FFmpegError as error:
                raise EventError(f"It is truncated or damaged ({error.strerror}).") from error
            if promised_s and end_s < promised_s - max(0.25, 3 / own_rate):
                raise EventError(
                    f"It is truncated: it ends at {end_s:.2f} of {promised_s:.2f} s. --stop-time converts what is there."
                )

    return Footage(frames(), duration_s and duration_s * own_rate / (fps or own_rate))
