"""Decodes a video file to upright grey frames with their own playback times."""

import math
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer

from eventsynth.errors import EventError
from eventsynth.files.reading import explained

# Video stretches black to white over 16 to 235.
_FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
_PLANAR_YUV = {"yuv420p", "yuv422p", "yuv444p"}
_LIMITED_RANGES = (0, 1)  # FFmpeg's "unspecified" and "MPEG"
# Handing smaller frames between threads costs more than decoding them.
_THREADED_PIXELS = 2**20


def _open(path: Path) -> InputContainer:
    try:
        # A playlist must not make FFmpeg reach for the network.
        container = av.open(str(path.absolute()), options={"protocol_whitelist": "file"})
    except av.FFmpegError:
        raise EventError("It is truncated, or neither a video nor an event file.") from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise EventError("It has no video stream that FFmpeg can decode.")
    return container


def _rate(stream: av.VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or 25)


def _promised_s(stream: av.VideoStream) -> float | None:
    tick_s = float(stream.time_base or 0)
    if stream.duration:
        return stream.duration * tick_s
    # Matroska and WebM keep a stream's end in a tag.
    if end := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
        return int(end[1]) * 3600 + int(end[2]) * 60 + float(end[3]) - (stream.start_time or 0) * tick_s
    return None


def duration_s(path: Path, fps: float | None) -> float | None:
    """Return the playback time that the file declares, rescaled if ``fps`` replaces its rate."""
    with _open(path) as container:
        stream = container.streams.video[0]
        seconds = _promised_s(stream) or (container.duration or 0) / av.time_base
        return seconds * _rate(stream) / (fps or _rate(stream)) or None


def _grey(frame: av.VideoFrame) -> np.ndarray:
    if frame.format.name in _PLANAR_YUV and frame.color_range in _LIMITED_RANGES:
        # The luma plane is already grey, and a table is quicker than FFmpeg's scaler.
        plane = frame.planes[0]
        luma = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
        return cv2.LUT(luma, _FULL_RANGE)
    return frame.to_ndarray(format="gray")


def _timed(
    container: InputContainer, fps: float | None, start_s: float
) -> Iterator[tuple[float, np.ndarray]]:
    stream = container.streams.video[0]
    decoder = stream.codec_context
    decoder.thread_type = "AUTO" if decoder.width * decoder.height > _THREADED_PIXELS else "NONE"
    own_rate, tick_s = _rate(stream), float(stream.time_base or 0)
    frames: Iterator[av.VideoFrame] = container.decode(stream)
    if (first := next(frames, None)) is None:
        raise EventError("It has no frames.")
    # Phones record sideways, and note the turn that makes the picture upright.
    turns, origin = round(first.rotation / 90), first.pts
    if (
        start_s > 0
        and not fps
        and origin is not None
        and container.format.name.startswith(("mov", "matroska"))
    ):
        # These have an index, so a seek lands on a key frame no later than the start.
        container.seek(origin + int(start_s / tick_s), stream=stream)
        frames = container.decode(stream)
    else:
        frames = chain([first], frames)
    end_s = math.inf
    for k, frame in enumerate(frames):
        own_s = k / own_rate if frame.pts is None or origin is None else (frame.pts - origin) * tick_s
        end_s = own_s + frame.duration * tick_s
        yield k / fps if fps else own_s, np.rot90(_grey(frame), turns) if turns else _grey(frame)
    if (promised_s := _promised_s(stream)) and end_s < promised_s - max(0.25, 3 / own_rate):
        raise EventError(
            f"It is truncated: it ends at {end_s:.2f} of {promised_s:.2f} s. "
            "--stop-time converts what is there."
        )


def decode(path: Path, fps: float | None, start_s: float) -> Iterator[tuple[float, np.ndarray]]:
    """Yield playback times and frames from about ``start_s`` on; ``fps`` replaces the stored times."""
    with explained(path), _open(path) as container:
        try:
            yield from _timed(container, fps, start_s)
        except av.FFmpegError as error:
            raise EventError(
                f"It is truncated or damaged ({error.strerror}). --stop-time converts the part before."
            ) from error
