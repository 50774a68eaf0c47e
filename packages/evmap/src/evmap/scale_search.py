"""Waiting until a stream has shown enough to fix its scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from evmap.backlog import Backlog
from evmap.data.stream import Stream
from evmap.opening import WINDOW_TICKS, guess_scale, leads_bright, median_speed, paced
from evmap.scale import SCALE_RANGES, Scale
from evmap.shipped import shipped_model
from trainkit.errors import UserError

FEWEST_EVENTS = 100
SURGE = 4  # how many times busier than its lead-in the motion must be
GROWTH = 1.12  # from one window's duration to the next

# A window that has grown this full without showing agents is dropped, and the search starts afresh.
MOST_EVENTS_PER_PIXEL = 30
MOST_EVENTS = 2**23

# Speed is measured to a percent or two, but length only to this. A tick this near a likely one is that one.
LENGTH_TOLERANCE = 1.2
SPEED_TOLERANCE = 1.04

# Agents that jump further between frames cannot be followed, so no shorter window is worth trying.
MOST_TICKS_PER_FRAME = 2

# A sensor's first event comes a little after what caused it.
LEAD_US = 50


@dataclass(frozen=True)
class Start:
    """Where and how a stream is read.

    Attributes:
        scale: The agents' size and pace.
        origin_us: The time of tick 0.
        offset_ms: That time on the timeline, which is later than 0 after a lead-in.
        known_us: The time from which the scale is known.
        sure: Whether the scale was given or matches a likely one, rather than resting on a judged length.
    """

    scale: Scale
    origin_us: int
    offset_ms: float
    known_us: int
    sure: bool


def origin_of(first_us: int) -> int:
    """Return the start of a stream with this first event: zero if that is near, else just before it."""
    return 0 if 0 <= first_us < 1000 else first_us - LEAD_US


def surge(window: Stream, duration_us: int) -> int | None:
    """Return the time at which a window's activity really begins, if a much quieter lead-in comes first."""
    times, before, total = window.times_us, window.starts[:-1], window.starts[-1]
    if total < FEWEST_EVENTS:
        return None
    knee = int(np.argmax(times / duration_us - before / total))
    # Comparing stretches of equal length keeps one frame's burst from passing for a surge over the last's.
    ends = np.minimum(times[:knee] + duration_us - times[knee], times[knee])
    busiest = np.max(window.before(ends) - before[:knee], initial=0)
    return (
        int(times[knee]) if knee and total - before[knee] > max(FEWEST_EVENTS / 2, SURGE * busiest) else None
    )


class ScaleSearch:
    """Try ever longer openings of a stream. Which ones depends on the events alone, not on how they arrive.

    Args:
        agent_px: The agents' length, if known.
        tick_ms: The tick, if known.
        frame_ms: The interval of the frames that the events were made from, if they were.
        usual: The scale that the model was trained at.

    Attributes:
        zero_us: The time that a timeline counts from, once there have been events.
    """

    def __init__(
        self, agent_px: float | None, tick_ms: float | None, frame_ms: float | None, usual: Scale
    ) -> None:
        for (name, (low, high)), value in zip(SCALE_RANGES.items(), (agent_px, tick_ms), strict=True):
            if value is not None and not low <= value <= high:
                raise UserError(
                    f"{name} is {value}. Give a value from {low:g} to {high:,.0f}, or leave it out."
                )
        self.agent_px, self.tick_ms, self.usual = agent_px, tick_ms, usual
        self.likely_ticks_ms = [usual.tick_ms] if frame_ms is None else [frame_ms, 2 * frame_ms]
        self.zero_us: int | None = None if frame_ms is None else 0  # a video's start is known
        self._shortest_tick_ms = tick_ms or (frame_ms or 0) / MOST_TICKS_PER_FRAME
        self._origin_us = self._duration_us = self._events = 0
        self._known_us: int | None = None

    def poll(self, backlog: Backlog) -> Start | None:
        """Try the windows that the backlog now holds in full."""
        while backlog.pieces and (end_us := self._next_end(backlog.events().t)) is not None:
            self._known_us = end_us if self._known_us is None else max(self._known_us, end_us)
            self._duration_us = end_us - self._origin_us
            window = backlog.window(self._origin_us, 0, self._duration_us)
            self._events = len(window.address)
            if (begins_us := surge(window, self._duration_us)) is not None:
                self._restart(backlog, self._origin_us + begins_us)
            elif (scale := self._scale_of(window, self._duration_us / 1000)) and scale.traceable:
                sure = bool(self.agent_px or self.tick_ms) or scale.tick_ms in self.likely_ticks_ms
                offset_ms = (self._origin_us - (self.zero_us or 0)) / 1000
                return Start(scale, self._origin_us, offset_ms, self._known_us, sure)
            elif self._events > min(MOST_EVENTS, MOST_EVENTS_PER_PIXEL * window.width * window.height):
                self._restart(backlog, end_us)
        return None

    def _restart(self, backlog: Backlog, time_us: int) -> None:
        backlog.drop_before(time_us)
        self._duration_us = self._events = 0

    def _next_end(self, times_us: np.ndarray) -> int | None:
        """Return the end of the next window, or None if it has not all arrived."""
        if len(times_us) <= FEWEST_EVENTS:
            return None
        if not self._duration_us:
            self._origin_us = origin_of(int(times_us[0]))
            self.zero_us = self._origin_us if self.zero_us is None else self.zero_us
            end_us = int(times_us[FEWEST_EVENTS]) + 1
        else:
            end_us = self._origin_us + math.ceil(self._duration_us * GROWTH)
            # After a long lead-in, growing by time alone would overshoot the start of the motion.
            if (fuller := FEWEST_EVENTS + int(self._events * GROWTH**2)) < len(times_us):
                end_us = min(end_us, int(times_us[fuller]) + 1)
        return end_us if end_us <= times_us[-1] else None

    def _scale_of(self, window: Stream, duration_ms: float) -> Scale | None:
        if duration_ms < (WINDOW_TICKS - 1) * self._shortest_tick_ms:
            return None
        if self.agent_px and self.tick_ms:
            given = Scale(self.agent_px, self.tick_ms, leads_bright(window))
            return None if median_speed(window, duration_ms, given, least_share=0) is None else given
        scale = guess_scale(window, duration_ms, self.agent_px)
        if scale is None or self.agent_px:
            return scale
        if self.tick_ms:
            scale = replace(_stretched(scale, self.tick_ms / scale.tick_ms), tick_ms=self.tick_ms)
            return replace(scale, agent_px=scale.agent_px * (median_speed(window, duration_ms, scale) or 1))
        for _ in range(2):
            if duration_ms < (WINDOW_TICKS - 0.5) * scale.tick_ms or not scale.traceable:
                return None
            scale = _stretched(scale, _length_correction(window, scale))
        scale = paced(window, duration_ms, scale)
        return scale and _snapped(scale, self.likely_ticks_ms, self.usual)


def _stretched(scale: Scale, factor: float) -> Scale:
    """Return the scale of agents that are longer by a factor and just as fast."""
    return replace(scale, agent_px=scale.agent_px * factor, tick_ms=scale.tick_ms * factor)


def _length_correction(window: Stream, scale: Scale) -> float:
    model = shipped_model()
    ends = np.arange(1, WINDOW_TICKS // model.chunk_ticks + 1) * model.chunk_ticks
    with torch.inference_mode():
        return float(model.estimate(window, scale, ends)[0]["length"][-1])


def _snapped(scale: Scale, likely_ticks_ms: Sequence[float], usual: Scale) -> Scale:
    factor = min((tick_ms / scale.tick_ms for tick_ms in likely_ticks_ms), key=lambda f: abs(math.log(f)))
    if not 1 / LENGTH_TOLERANCE < factor < LENGTH_TOLERANCE:
        return scale
    scale = _stretched(scale, factor)
    scale = replace(scale, tick_ms=min(likely_ticks_ms, key=lambda tick_ms: abs(tick_ms - scale.tick_ms)))
    if 1 / SPEED_TOLERANCE < usual.agent_px / scale.agent_px < SPEED_TOLERANCE:
        return replace(scale, agent_px=usual.agent_px)
    return scale
