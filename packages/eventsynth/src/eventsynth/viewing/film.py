"""Paints signed event counts and encodes them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from eventsynth.checks import whole
from eventsynth.errors import EventError
from eventsynth.files.atomic import atomic

MAX_FRAMES = 500_000

# The colours of most OFF, nothing and most ON. Blue and orange stay distinct for colour-blind eyes.
COLOUR = ((60, 150, 255), (16, 18, 24), (255, 170, 50))
GREY = ((0, 0, 0), (128, 128, 128), (255, 255, 255))

# Container, codec, pixel format and the codec's options.
_ENCODINGS = {
    ".mp4": ("mp4", "h264", "yuv420p", {"crf": "20", "preset": "veryfast"}),
    ".avi": ("avi", "mpeg4", "yuv420p", {"qmin": "2", "qmax": "3"}),
    ".gif": ("gif", "gif", "pal8", {}),
    ".png": ("image2pipe", "png", "pal8", {}),
}
Colours = tuple[tuple[int, int, int], ...]


def check_length(frames: float) -> None:
    """Refuse a film that would take hours to make or to watch."""
    if frames > MAX_FRAMES:
        raise EventError(f"That is over {MAX_FRAMES:,} frames; lengthen the exposure or shorten the range.")


@contextmanager
def open_film(
    path: Path,
    width: int,
    height: int,
    *,
    fps: int,
    full_scale: int,
    colours: Colours,
    zoom: int,
    overwrite: bool,
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a picture of signed counts; ``full_scale`` gets the strongest colour."""
    if path.suffix.lower() not in _ENCODINGS:
        raise EventError(f"Cannot tell how to write {path}: end its name with {', '.join(_ENCODINGS)}.")
    full_scale, fps = whole("The full scale", full_scale, 1, 127), whole("The frame rate", fps, 1, 1000)
    container_name, codec, pixel_format, options = _ENCODINGS[path.suffix.lower()]
    levels = (0, full_scale, 2 * full_scale)
    channels = [np.interp(np.arange(256), levels, channel) for channel in np.transpose(colours)]
    palette = np.rint(np.column_stack([np.full(256, 255), *channels])).astype(np.uint8)
    # Halved colour planes need even sides.
    padding = [(0, side * zoom % 2 if pixel_format == "yuv420p" else 0) for side in (height, width)]

    with (
        atomic(path, overwrite) as partial,
        av.open(str(partial.absolute()), "w", format=container_name) as container,
    ):
        stream = container.add_stream(codec, rate=fps, options=options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = height * zoom + padding[0][1], width * zoom + padding[1][1]
        encoder.pix_fmt = pixel_format
        count = 0

        def add(picture: np.ndarray) -> None:
            nonlocal count
            check_length(count + 1)
            shades = (picture.clip(-full_scale, full_scale) + full_scale).astype(np.uint8)
            shades = np.pad(shades.repeat(zoom, 0).repeat(zoom, 1), padding, mode="edge")
            frame = av.VideoFrame.from_ndarray((shades, palette), format="pal8")
            frame.pts, count = count, count + 1
            container.mux(stream.encode(frame))

        yield add
        if not count:
            add(np.zeros((height, width), np.int32))
        container.mux(stream.encode())
