"""Opening a user's file, whether it holds events or video."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import eventsynth
from eventsynth.video.sources import holds_frames
from trainkit.errors import UserError

# A video is seen by an ideal sensor, after its greys are squeezed into 64…191. Near black, a logarithmic
# sensor would fire at every flicker of the video's compression.
VIDEO_SENSOR = eventsynth.Sensor.preset("clean", pos_thres=0.12, neg_thres=0.12, sigma_thres=0)
BLACK = 64


class Recording(NamedTuple):
    """A file's events, piece by piece, and the interval of its frames if it is a video."""

    pieces: Iterator[eventsynth.Events]
    frame_ms: float | None


def open_recording(
    path: Path,
    fps: float | None = None,
    start_s: float = 0.0,
    stop_s: float | None = None,
    **text_options: Any,
) -> Recording:
    """Open any event file that eventsynth reads, a video, or a folder of images.

    Args:
        path: The recording.
        fps: The rate of a folder of images, or a video's true rate.
        start_s: Where in a video to start. Its times still count from its first frame.
        stop_s: Where in a video to stop.
        **text_options: `time_unit` and `columns`, for a text file that does not show them.
    """
    if not holds_frames(path):
        if fps is not None:
            raise UserError(f"{path} holds events, which have their own times. Leave --fps out.")
        if start_s or stop_s is not None:
            raise UserError(
                f"{path} holds events. Cut it with `eventsynth convert --start-time --stop-time`."
            )
        found = eventsynth.summarize(path, **text_options)
        return Recording(eventsynth.read_chunks(path, size=(found.width, found.height), **text_options), None)
    batches = eventsynth.Video(path, fps=fps, start_s=start_s, stop_s=stop_s, max_motion_px=None).batches()
    first = next(batches)
    converter = eventsynth.Converter(sensor=VIDEO_SENSOR, white=255)
    pieces = (
        converter.feed(batch.frames // 2 + BLACK, batch.times_us + round(start_s * 1e6))
        for batch in itertools.chain([first], batches)
    )
    return Recording(pieces, float(np.mean(np.diff(first.times_us))) / 1000)
