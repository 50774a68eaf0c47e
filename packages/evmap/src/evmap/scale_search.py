"""Waiting until a stream has shown enough to fix its scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from evmap.backlog import Backlog
from evmap.data.stream import Stream
from evmap.opening import WINDOW_TICKS, guess_scale, leads_bright, median_speed, paced
from evmap.scale import Scale
from evmap.shipped import shipped_model
from trainkit.errors import UserError

FEWEST_EVENTS = 100
GROWTH = 1.12  # from one window's duration to the next

# A window that has grown this full without showing agents is dropped, and the search starts afresh.
MOST_EVENTS_PER_PIXEL = 30
MOST_EVENTS = 2**23

# Speed is measured to a percent or two, but length only to this. A tick this near a likely one is that one.
LENGTH_TOLERANCE = 1.2
SPEED_TOLERANCE = 1.04

# A sensor's first event comes a little after what caused it.
LEAD_US = 50


@dataclass(frozen=True)
class Start:
    """Where and how a stream is read.

    Attributes:
        scale: The agents' size and pace.
        origin_us: The time of tick 0.
        known_us: The time from which the scale is known.
    """

    scale: Scale
    origin_us: int
    known_us: int


def origin_of(first_us: int) -> int:
    """Return the start of a stream with this first event: zero if that is near, else just before it."""
    return 0 if 0 <= first_us < 1000 else first_us - LEAD_US


class ScaleSearch:
    """Try ever longer openings of a stream. Which ones depends on the events alone, not on how they arrive.

    Args:
        agent_px: The agents' length, if known.
        tick_ms: The tick, if known.
        frame_ms: The interval of the frames that the events were made from, if they were.
        usual: The scale that the model was trained at.
    """

    def __init__(
        self, agent_px: float | None, tick_ms: float | None, frame_ms: float | None, usual: Scale
    ) -> None:
        for name, value, low, high in (("agent_px", agent_px, 1, 1000), ("tick_ms", tick_ms, 0.001, 1e7)):
            if value is not None and not low <= value <= high:
                raise UserError(
                    f"{name} is {value}. Give a value from {low:g} to {high:,.0f}, or leave it out."
                )
        self.agent_px, self.tick_ms, self.usual = agent_px, tick_ms, usual
        self.likely_ticks_ms = [usual.tick_ms] if frame_ms is None else [frame_ms, 2 * frame_ms]
        self._origin_us = 0
        self._duration_us = 0

    def poll(self, backlog: Backlog) -> Start | None:
        """Try the windows that the backlog now holds in full."""
        while backlog.pieces and (self._duration_us or self._begin(backlog.events().t)):
            end_us = self._origin_us + self._duration_us
            if backlog.latest_us is None or backlog.latest_us < end_us:
                break
            window = backlog.window(self._origin_us, 0, self._duration_us)
            if scale := self._scale_of(window, self._duration_us / 1000):
                return Start(scale, self._origin_us, end_us)
            self._duration_us = math.ceil(self._duration_us * GROWTH)
            if len(window.address) > min(MOST_EVENTS, MOST_EVENTS_PER_PIXEL * window.width * window.height):
                backlog.drop_before(end_us)
                self._duration_us = 0
        return None

    def _begin(self, times_us: np.ndarray) -> bool:
        if len(times_us) <= FEWEST_EVENTS:
            return False
        self._origin_us = origin_of(int(times_us[0]))
        shortest_us = (
            WINDOW_TICKS * 1000 * self.tick_ms if self.tick_ms else times_us[FEWEST_EVENTS] - self._origin_us
        )
        self._duration_us = max(1, math.ceil(shortest_us))
        return True

    def _scale_of(self, window: Stream, duration_ms: float) -> Scale | None:
        if self.agent_px and self.tick_ms:
            return Scale(self.agent_px, self.tick_ms, leads_bright(window))
        scale = guess_scale(window, duration_ms, self.agent_px)
        if scale is None:
            return None
        if self.tick_ms:
            scale = replace(_stretched(scale, self.tick_ms / scale.tick_ms), tick_ms=self.tick_ms)
            return replace(scale, agent_px=scale.agent_px * (median_speed(window, duration_ms, scale) or 1))
        if self.agent_px:
            return scale
        for _ in range(2):
            if duration_ms < (WINDOW_TICKS - 0.5) * scale.tick_ms:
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
