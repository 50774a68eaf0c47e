"""Shows events or an event file as a film or a picture."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

import numpy as np

from eventsynth.checks import check_type, number
from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.files.atomic import check_free
from eventsynth.files.reading import ReadOptions, StrPath, read_chunks, summarize
from eventsynth.files.summary import Summary
from eventsynth.viewing.exposure import Exposure, Shutter

_FPS = 25  # GIF keeps hundredths of a second
_PREFERRED_FRAMES = 150
_PREFERRED_EVENTS_PER_PIXEL = 0.1
_PREFERRED_SIDE = 640


def view(
    source: Events | StrPath,
    out: StrPath,
    *,
    window_us: int | None = None,
    full_scale: int = 2,
    overwrite: bool = False,
    **options: Unpack[ReadOptions],
) -> int:
    """Draw ON events in orange and OFF events in blue, and return the window used.

    Args:
        source: Events, or an event file, which is streamed.
        out: An .mp4, .gif or .avi film at 25 frames a second, or a .png of the window in the middle.
        window_us: The time in one frame. By default it holds an event for every tenth pixel, or a 150th
            of the whole if that is longer, within 1 ms and real time.
        full_scale: The net count of events that gives the strongest colour.
        overwrite: Replace an existing file.
        **options: As for `read`.
    """
    from eventsynth.viewing.film import COLOUR, check_length, open_film

    check_type("source", source, Events | str | os.PathLike, "Events or the path of an event file")
    out, chunks = Path(out), list[Events]()
    check_free(out, overwrite)
    if isinstance(source, Events):
        chunks = [source.between(options.get("start_us"), options.get("stop_us"))]
        summary = Summary.of(chunks, "", (source.width, source.height))
    else:
        summary = summarize(source, **options)
    options["size"] = width, height = summary.width, summary.height
    if summary.first_us is None or summary.last_us is None:
        raise EventError("There are no events to show in that time range.")
    first_us, duration_us = summary.first_us, summary.last_us - summary.first_us + 1
    if window_us is None:
        share = max(1 / _PREFERRED_FRAMES, _PREFERRED_EVENTS_PER_PIXEL * width * height / summary.count)
        window_us = int(np.clip(round(duration_us * share, -3), 1000, 10**6 // _FPS))
    window_us = round(number("window_us", window_us, 1, 1e15))
    shutter = Shutter(Exposure("duration", window_us), width, height)
    if out.suffix.lower() == ".png":
        start_us = first_us + max(0, duration_us - window_us) // 2
        options["start_us"], options["stop_us"] = start_us, start_us + min(window_us, duration_us)
    else:
        check_length(duration_us / window_us)
    stream: Iterable[Events] = chunks if isinstance(source, Events) else read_chunks(source, **options)
    zoom = max(1, _PREFERRED_SIDE // max(width, height))
    with open_film(
        out, width, height, fps=_FPS, full_scale=full_scale, colours=COLOUR, zoom=zoom, overwrite=overwrite
    ) as add:
        for chunk in stream:
            for _, picture in shutter.expose(chunk.between(options.get("start_us"), options.get("stop_us"))):
                add(picture)
        for _, picture in shutter.finish():
            add(picture)
    return window_us
