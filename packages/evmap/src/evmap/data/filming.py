"""The benchmark's camera: a run becomes 128×128 frames at 1,000 a second, and those become events."""

import numpy as np

import eventsynth
import swarmsim
from evmap.data.stream import Stream
from evmap.scale import AGENT_LENGTH, Scale

SIDE = 128
NOISE_US = 4000
SENSOR = eventsynth.Sensor(timing="v2e")


def benchmark_scale(world: float, speed: float = 1.0) -> Scale:
    """Return the scale at which the benchmark sees a world."""
    return Scale(AGENT_LENGTH * SIDE / world, 1 / speed)


def film(run: swarmsim.Run, seed: int) -> eventsynth.Events:
    """Return a run's events."""
    return eventsynth.convert(swarmsim.render(run, size=SIDE), fps=1000, sensor=SENSOR, seed=seed, threads=1)


def with_noise(events: eventsynth.Events, share: float, seed: int) -> eventsynth.Events:
    """Add uniformly random events numbering `share` of those there are."""
    if share and len(events) and events.t[-1] > events.t[0]:
        pixel_seconds = events.width * events.height * (events.t[-1] - events.t[0]) / 1e6
        events = eventsynth.add_noise(events, share * len(events) / pixel_seconds, seed=seed)
    return events


def benchmark_stream(run: swarmsim.Run, noise: float, seed: int) -> Stream:
    """Film a run. Noise is added a few milliseconds at a time, as a rate for the whole would hint at T_c."""
    events = film(run, seed)
    if noise:
        starts = range(0, 1000 * len(run), NOISE_US)
        pieces = (with_noise(events.between(t, t + NOISE_US), noise, seed * 10**7 + t) for t in starts)
        events = eventsynth.Events.concatenate(pieces)
    return Stream.of(events)


def fingerprint() -> int:
    """Return a number that changes when the simulator or the sensor does, so that no cache outlives them."""
    events = film(swarmsim.simulate(swarmsim.NetLogo(), steps=20), 0)
    return int(np.sum(events.t * (events.x + 1)))
