"""Dense arrays made from events. Channel 0 is OFF and channel 1 is ON."""

import numpy as np

from eventsynth.checks import number, whole
from eventsynth.errors import EventError
from eventsynth.events import MAX_TIME_US, Events, check_events

MAX_CELLS = 2**30


def _check_cells(planes: int, events: Events) -> None:
    if planes * events.height * events.width > MAX_CELLS:
        raise EventError(
            f"{planes:,} planes of {events.width}x{events.height} are past the limit of {MAX_CELLS:,} cells; "
            "use fewer bins or a shorter time range."
        )


def _time(name: str, time_us: float) -> int:
    return int(number(name, time_us, -MAX_TIME_US, MAX_TIME_US))


def _span(events: Events, start_us: int | None, stop_us: int | None) -> tuple[int, int]:
    """Fill in the ends that are not given, so as to cover every event."""
    check_events(events)
    first, beyond = (int(events.t[0]), int(events.t[-1]) + 1) if len(events) else (start_us or 0,) * 2
    start = first if start_us is None else _time("start_us", start_us)
    return start, max(start, int(beyond) if stop_us is None else _time("stop_us", stop_us))


def count_frames(
    events: Events, bin_us: int, start_us: int | None = None, stop_us: int | None = None
) -> np.ndarray:
    """Count each pixel's events in successive bins, from the first event unless ``start_us`` is given.

    Returns:
        (bins, 2, height, width) int32. The last bin may be short.
    """
    bin_us = whole("bin_us", bin_us, 1, MAX_TIME_US)
    start, stop = _span(events, start_us, stop_us)
    bins, area = -((start - stop) // bin_us), events.height * events.width
    _check_cells(2 * bins, events)
    events = events.between(start, stop)
    counts = np.zeros(bins * 2 * area, np.int32)
    np.add.at(counts, ((events.t - start) // bin_us * 2 + events.p) * area + events.pixel, np.int32(1))
    return counts.reshape(bins, 2, events.height, events.width)


def voxel_grid(
    events: Events, bins: int, start_us: int | None = None, stop_us: int | None = None
) -> np.ndarray:
    """Share each event's sign, ±1, between the two nearest of some evenly spaced times.

    The first and last lie at the span's first and last microsecond (Zhu et al., "Unsupervised Event-based
    Learning of Optical Flow, Depth, and Egomotion", 2019).

    Returns:
        (bins, height, width) float32.
    """
    bins = whole("bins", bins, 1)
    start, stop = _span(events, start_us, stop_us)
    _check_cells(bins, events)
    events, area = events.between(start, stop), events.height * events.width
    place = (events.t - start) * ((bins - 1) / max(1, stop - 1 - start))
    earlier, sign = place.astype(np.int64), 2 * events.p - 1
    cell, later_share = earlier * area + events.pixel, (sign * (place - earlier)).astype(np.float32)
    # The spare plane takes the nothing that the last microsecond gives to a later time.
    grid = np.zeros((bins + 1) * area, np.float32)
    np.add.at(grid, cell, sign - later_share)
    np.add.at(grid, cell + area, later_share)
    return grid[: bins * area].reshape(bins, events.height, events.width)


def time_surface(events: Events, tau_us: float, at_us: int | None = None) -> np.ndarray:
    """Return exp(-age / tau) of each pixel's newest event, at the last event unless ``at_us`` is given.

    See Lagorce et al., "HOTS: A Hierarchy of Event-Based Time-Surfaces for Pattern Recognition" (2017).

    Returns:
        (2, height, width) float32, 0 where a pixel has not fired.
    """
    number("tau_us", tau_us, 1e-3)
    last_us = _span(events, None, None)[1] - 1
    now = last_us if at_us is None else _time("at_us", at_us)
    events, area = events.between(None, now + 1), events.height * events.width
    surface = np.zeros(2 * area, np.float32)
    freshness = np.exp((events.t - now) / tau_us).astype(np.float32)
    np.maximum.at(surface, events.p * np.int64(area) + events.pixel, freshness)
    return surface.reshape(2, events.height, events.width)
