"""Adds noise to events that already exist."""

import numpy as np

from eventsynth.checks import number, whole
from eventsynth.errors import EventError
from eventsynth.events import Events, check_events

MAX_NOISE_EVENTS = 10**8


def add_noise(
    events: Events, rate_hz: float = 0.0, *, hot_pixels: int = 0, hot_rate_hz: float = 100.0, seed: int = 0
) -> Events:
    """Return the events mixed with Poisson noise of either polarity, between their first and last times.

    Args:
        events: The stream, which is left unchanged.
        rate_hz: Background events a second from every pixel.
        hot_pixels: The number of pixels, chosen at random, that also fire on their own.
        hot_rate_hz: Events a second from each of those.
        seed: Fixes the noise.
    """
    check_events(events)
    area = events.width * events.height
    rate_hz, hot_rate_hz = number("rate_hz", rate_hz, 0), number("hot_rate_hz", hot_rate_hz, 0)
    hot_pixels = whole("hot_pixels", hot_pixels, 0, area)
    if not len(events):
        return events
    seconds = (events.t[-1] - events.t[0]) / 1e6
    expected = np.array([rate_hz * area, hot_rate_hz * hot_pixels]) * seconds
    if not expected.sum() <= MAX_NOISE_EVENTS:
        raise EventError(f"That is more than {MAX_NOISE_EVENTS:,} noise events; add noise chunk by chunk.")
    rng = np.random.default_rng(whole("seed", seed, 0))
    hot = rng.choice(area, hot_pixels, replace=False)
    background_count, hot_count = rng.poisson(expected)
    pixel = rng.permutation(
        np.concatenate([rng.integers(area, size=background_count), rng.choice(hot, hot_count)])
    )
    t = np.sort(rng.integers(events.t[0], events.t[-1], len(pixel), endpoint=True))
    noise = (t, pixel % events.width, pixel // events.width, rng.integers(2, size=len(pixel)))
    places = np.searchsorted(events.t, t, side="right")
    mixed = [np.insert(column, places, extra) for column, extra in zip(events.columns, noise, strict=True)]
    return Events(mixed[0], mixed[1], mixed[2], mixed[3], events.width, events.height)
