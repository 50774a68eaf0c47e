"""A video and how to cut, scale, time and interpolate it."""

import math
import os
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from eventsynth.checks import check_type, number, whole
from eventsynth.errors import EventError
from eventsynth.events import checked_size
from eventsynth.files.reading import StrPath
from eventsynth.grey import GreyScale
from eventsynth.prefetch import ahead
from eventsynth.video.sources import open_footage

# A cut between scenes looks like very fast motion.
_MAX_STEPS_FOR_MOTION = 64
_BATCH_PIXELS = 2**22
_BATCH_FRAMES = (8, 512)
_TOLERANCE_S = 1e-9


def check_rate(fps: float | None) -> None:
    """Refuse a frame rate that microseconds cannot express."""
    if fps is not None:
        number("fps", fps, 1e-3, 1e6)


class Batch(NamedTuple):
    """Grey frames, their times in µs, and which of them are not interpolated."""

    frames: np.ndarray
    times_us: np.ndarray
    original: np.ndarray


@dataclass(frozen=True, eq=False)
class Video:
    """A source of frames, and what to do to them before the sensor sees them.

    The first frame that is kept is at time 0.

    Attributes:
        source: A video file, a folder of images (taken in natural order), a .npy file or an array.
        fps: The frame rate. Images and arrays need it; for a video it replaces the stored times.
        start_s: The playback time at which to start.
        stop_s: The playback time at which to stop, inclusive.
        slowdown: How many times slower than life the playback is.
        crop: Pixels to remove from the left, right, top and bottom.
        width: The sensor's width; given alone, like ``height``, it keeps the picture's shape.
        height: The sensor's height.
        max_motion_px: Interpolate until nothing moves further between frames; None for no such limit.
        max_step_s: Interpolate until frames are no further apart in real time; None for no such limit.
        white: The value of white in images and arrays; by default 65535 for uint16 and otherwise 255.
        batch_frames: Frames converted at a time, which changes speed and memory but not the events.
    """

    source: StrPath | np.ndarray
    _: KW_ONLY
    fps: float | None = None
    start_s: float = 0.0
    stop_s: float | None = None
    slowdown: float = 1.0
    crop: tuple[int, int, int, int] = (0, 0, 0, 0)
    width: int | None = None
    height: int | None = None
    max_motion_px: float | None = 1.0
    max_step_s: float | None = None
    white: float | None = None
    batch_frames: int | None = None

    def __post_init__(self) -> None:
        check_type("source", self.source, str | os.PathLike | np.ndarray, "a path or a NumPy array")
        check_rate(self.fps)
        number("slowdown", self.slowdown, 1e-6, 1e9)
        for name in ("max_motion_px", "max_step_s"):
            if getattr(self, name) is not None:
                number(name, getattr(self, name), 1e-6, 1e9)
        if self.batch_frames is not None:
            whole("batch_frames", self.batch_frames, 1, 1e9)
        number("start_s", self.start_s, 0, 1e9)
        if self.stop_s is not None and number("stop_s", self.stop_s, 0) <= self.start_s:
            raise EventError(f"The start ({self.start_s} s) must be before the stop ({self.stop_s} s).")
        if np.shape(self.crop) != (4,) or np.asarray(self.crop).dtype.kind not in "iu" or min(self.crop) < 0:
            raise EventError(f"crop takes four counts of pixels (left, right, top, bottom), not {self.crop}.")
        checked_size(1 if self.width is None else self.width, 1 if self.height is None else self.height)

    def duration_us(self) -> int | None:
        """Return about how long the events will last, if the source tells."""
        end_s = open_footage(self.source, self.fps, 0).duration_s
        if end_s is None:
            return None
        return round(max(0, min(end_s, self.stop_s or math.inf) - self.start_s) * 1e6 / self.slowdown)

    def frame_shape(self, hdr: bool = False) -> tuple[int, int]:
        """Return the sensor's height and width."""
        return next(self._originals(hdr))[0].shape

    def batches(self, hdr: bool = False) -> Iterator[Batch]:
        """Yield the frames as the sensor sees them; with ``hdr`` their values pass unscaled."""
        return ahead(self._batches(hdr))

    def _batches(self, hdr: bool) -> Iterator[Batch]:
        height, width = self.frame_shape(hdr)
        count = int(self.batch_frames or np.clip(_BATCH_PIXELS // (height * width), *_BATCH_FRAMES))
        frames = self._interpolated(self._originals(hdr))
        while some := list(islice(frames, count)):
            images, times, original = map(np.array, zip(*some, strict=True))
            yield Batch(images, np.rint(times).astype(np.int64), original)

    def _originals(self, hdr: bool) -> Iterator[tuple[np.ndarray, float]]:
        import cv2

        grey, count = GreyScale(self.white, hdr), 0
        left, right, top, bottom = self.crop
        for time_s, image in open_footage(self.source, self.fps, self.start_s).frames:
            if time_s < self.start_s - _TOLERANCE_S:
                continue
            if self.stop_s is not None and time_s > self.stop_s + _TOLERANCE_S:
                break
            height, width = image.shape[:2]
            if not count:
                origin_s, shape = time_s, (height, width)
                size = self._size(width, height)
            elif shape != (height, width):
                raise EventError(f"The frame at {time_s:g} s is {width}x{height}, unlike those before it.")
            frame = image[top : height - bottom, left : width - right]
            if frame.ndim > 2 or frame.dtype != np.uint8 or self.white:
                frame = grey(frame[None])[0]
            if frame.shape[::-1] != size:
                frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
            yield frame, (time_s - origin_s) * 1e6 / self.slowdown
            count += 1
        if count < 2:
            raise EventError("The input has fewer than two frames in the chosen time range; events need two.")

    def _size(self, full_width: int, full_height: int) -> tuple[int, int]:
        width, height = full_width - sum(self.crop[:2]), full_height - sum(self.crop[2:])
        if min(width, height) < 1:
            raise EventError(f"Cropping {self.crop} leaves nothing of a {full_width}x{full_height} frame.")
        scale = self.width / width if self.width else self.height / height if self.height else 1
        return checked_size(
            self.width or max(1, round(width * scale)), self.height or max(1, round(height * scale))
        )

    def _interpolated(
        self, originals: Iterator[tuple[np.ndarray, float]]
    ) -> Iterator[tuple[np.ndarray, float, bool]]:
        from eventsynth.video.interpolation import Interpolator

        previous, start = next(originals)
        yield previous, start, True
        interpolator = Interpolator(*previous.shape[::-1])
        for frame, stop in originals:
            steps = math.ceil((stop - start) / 1e6 / self.max_step_s - 1e-6) if self.max_step_s else 1
            if self.max_motion_px or steps > 1:
                motion = interpolator.pair(previous, frame) / (self.max_motion_px or math.inf)
                steps = min(max(steps, min(math.ceil(motion), _MAX_STEPS_FOR_MOTION)), int(stop - start))
            for step in range(1, steps):
                yield interpolator.at(step / steps), start + (stop - start) * step / steps, False
            yield frame, stop, True
            previous, start = frame, stop
