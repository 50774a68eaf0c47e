"""Frames to events."""

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple, Protocol, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from eventsynth.checks import check_type, whole
from eventsynth.errors import EventError
from eventsynth.events import MAX_TIME_US, Columns, Events
from eventsynth.grey import GreyScale
from eventsynth.sensor import Sensor
from eventsynth.video.clip import Video, check_rate

# The kernel's keys have 31 bits for the time since the previous frame.
MAX_FRAME_GAP_US = 2**31 - 1


class _Camera(Protocol):
    def advance(self, frames: np.ndarray, times_us: np.ndarray) -> Columns: ...


class CameraOptions(TypedDict, total=False):
    """How to simulate.

    Attributes:
        sensor: The sensor's settings; `Sensor()` by default.
        seed: Fixes the pixels' mismatch and the noise; 0 by default.
        backend: "v2e" runs an installed v2e's own emulator, with its own timing, instead of "numba".
        threads: At most this many; by default NUMBA_NUM_THREADS, which is one for each core.
    """

    sensor: Sensor | None
    seed: int
    backend: Literal["numba", "v2e"]
    threads: int | None


class Converter:
    """Converts a stream chunk by chunk. How the stream is cut does not change its events.

    Args:
        fps: Frames a second; frame k is at k / fps. Without it, `feed` needs times.
        white: The value of white; by default 65535 for uint16, 1 for bool and otherwise 255.
        sensor: See `CameraOptions`, as for ``seed``, ``backend`` and ``threads``.

    Attributes:
        frames_seen: The number of frames fed so far.
    """

    def __init__(
        self,
        *,
        fps: float | None = None,
        white: float | None = None,
        sensor: Sensor | None = None,
        seed: int = 0,
        backend: Literal["numba", "v2e"] = "numba",
        threads: int | None = None,
    ) -> None:
        check_rate(fps)
        check_type("sensor", sensor, Sensor | None, "a Sensor, such as Sensor.preset('clean')")
        if backend not in ("numba", "v2e"):
            raise EventError(f"backend must be 'numba' or 'v2e', not {backend!r}.")
        self._fps = fps
        self._sensor = sensor or Sensor()
        self._seed = whole("seed", seed, 0)
        self._backend = backend
        self._threads = None if threads is None else whole("threads", threads, 1)
        self._grey = GreyScale(white, self._sensor.hdr)
        self._camera: _Camera | None = None
        self._shape: tuple[int, ...] = ()
        self.frames_seen = 0
        self._last_us = np.empty(0, np.int64)

    def _times(self, count: int, given: ArrayLike | None) -> np.ndarray:
        """Return the previous frame's time, if there was one, and then those of the new frames."""
        if self._fps is not None and given is None:
            times = np.arange(self.frames_seen, self.frames_seen + count) * 1e6 / self._fps
        elif self._fps is None and given is not None:
            times = np.asarray(given)
        else:
            raise EventError("Give either fps or times_us, and not both.")
        if (
            times.shape != (count,)
            or times.dtype.kind not in "iuf"
            or not (np.abs(times) < MAX_TIME_US).all()
        ):
            raise EventError(f"times_us must be {count} finite numbers of microseconds, one for each frame.")
        rounded = np.rint(times) if times.dtype.kind == "f" else times
        clock = np.concatenate([self._last_us, rounded.astype(np.int64)])
        gaps = np.diff(clock)
        if ((np.diff(rounded) == 0) & (np.diff(times) > 0)).any():
            raise EventError(
                "Frames are under a microsecond apart; times_us is in microseconds, not seconds."
            )
        if (wrong := (gaps < 0) | (gaps > MAX_FRAME_GAP_US)).any():
            earlier, later = clock[wrong.argmax() :][:2]
            raise EventError(
                f"Frame times must rise by 0 to 35 minutes at a time, but go from {earlier} to {later} µs."
            )
        return clock

    def _start(self, first: np.ndarray) -> _Camera:
        # Either import takes a while, and users who only read files need neither.
        if self._backend == "v2e":
            from eventsynth.camera.v2e import V2eEmulator

            return V2eEmulator(self._sensor, first, self._seed)
        from eventsynth.camera.emulator import Emulator

        return Emulator(self._sensor, first, self._seed, self._threads)

    def feed(self, frames: ArrayLike, times_us: ArrayLike | None = None) -> Events:
        """Return the events up to the last of these frames. The very first frame makes none.

        Args:
            frames: (frames, height, width) grey or (frames, height, width, 3) RGB, integer or float.
            times_us: Each frame's time, where there is no ``fps``.
        """
        try:
            stack = np.asarray(frames)
        except ValueError:
            raise EventError("The frames differ in size; give them all one shape.") from None
        grey = self._grey(stack)
        count, height, width = grey.shape
        if self._shape not in ((), (height, width)):
            raise EventError(f"These frames are {width}x{height}, unlike the earlier ones.")
        clock = self._times(count, times_us)
        if self._camera is None and count:
            self._camera = self._start(grey[0])
            self._shape, grey = (height, width), grey[1:]
        self.frames_seen += count
        self._last_us = clock[-1:]
        if self._camera is None or not len(grey):
            return Events([], [], [], [], width, height)
        return Events.trusted(self._camera.advance(grey, clock), width, height)


class Stretch(NamedTuple):
    """A stretch of a video: its events, and its own frames (not interpolated ones) with their times."""

    events: Events
    times_us: np.ndarray
    frames: np.ndarray


def stretches(video: Video, **options: Unpack[CameraOptions]) -> Iterator[Stretch]:
    """Convert a video piece by piece, in constant memory."""
    converter = Converter(white=255, **options)
    for batch in video.batches(hdr=(options.get("sensor") or Sensor()).hdr):
        events = converter.feed(batch.frames, batch.times_us)
        own = slice(None) if batch.original.all() else batch.original
        yield Stretch(events, batch.times_us[own], batch.frames[own])


def stream(video: Video | str | os.PathLike[str], **options: Unpack[CameraOptions]) -> Iterator[Events]:
    """Yield a video's events in chunks, in constant memory; `write` takes them as they come."""
    for stretch in stretches(video if isinstance(video, Video) else Video(video), **options):
        yield stretch.events


def convert(
    frames: ArrayLike | Video | str | os.PathLike[str],
    *,
    fps: float | None = None,
    times_us: ArrayLike | None = None,
    white: float | None = None,
    **options: Unpack[CameraOptions],
) -> Events:
    """Return the events that a sensor makes on seeing some frames. Safe to call from several threads.

    Args:
        frames: (frames, height, width) grey or (frames, height, width, 3) RGB, integer or float, which are
            taken as they are; or a `Video` or its path, whose frames are interpolated.
        fps: Frames a second; frame k is at k / fps.
        times_us: Each frame's time, instead of ``fps``.
        white: The value of white; by default 65535 for uint16, 1 for bool and otherwise 255.
        **options: ``sensor``, ``seed``, ``backend`` and ``threads``; see `CameraOptions`.
    """
    if isinstance(frames, (str, os.PathLike)) and times_us is None:
        return Events.concatenate(stream(Video(frames, fps=fps, white=white), **options))
    if isinstance(frames, (Video, str, os.PathLike)):
        if fps is not None or white is not None or times_us is not None:
            raise EventError("A video has its own times; give fps and white to Video itself.")
        return Events.concatenate(stream(frames, **options))
    converter = Converter(fps=fps, white=white, **options)
    events = converter.feed(frames, times_us)
    if converter.frames_seen < 2:
        raise EventError("Events come from changes, so give at least two frames.")
    return events
