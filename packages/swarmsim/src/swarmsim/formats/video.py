"""A run as an MP4 video or an animated GIF."""

from fractions import Fraction
from pathlib import Path
from typing import Unpack

import av
import numpy as np

from swarmsim.limits import number
from swarmsim.rendering import Size, Style, iter_frames
from swarmsim.run import Run

# The codec, its pixel format and the highest rate. Players slow a GIF down beyond 50 frames a second.
_CODECS = {".mp4": ("h264", "yuv420p", 1000), ".gif": ("gif", "gray", 50)}


def write_video(path: Path, run: Run, size: Size = 512, fps: float = 30, **style: Unpack[Style]) -> None:
    """Render and encode a few frames at a time. An MP4 with an odd side gains one row or column."""
    codec, pixels, fastest = _CODECS[path.suffix.lower()]
    rate = Fraction(number("fps", fps, 0.1, fastest)).limit_denominator(1001)
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, rate)
        assert isinstance(video, av.VideoStream)
        video.codec_context.pix_fmt = pixels
        for index, frame in enumerate(iter_frames(run, size, **style)):
            if pixels == "yuv420p":
                frame = np.pad(frame, [(0, side % 2) for side in frame.shape], mode="edge")
            if index == 0:
                video.codec_context.height, video.codec_context.width = frame.shape
            container.mux(video.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(video.encode())
