"""Finding the agents' size and pace from the opening of a recording.

The width of the agents' trails gives their length. Windows of growing duration are then tried as eight
ticks each, until the tracer follows the agents through one at about a unit a tick.
"""

from dataclasses import replace

import numpy as np

from evmap.data.stream import Stream
from evmap.scale import Scale
from evmap.tracing.jit import kernel
from evmap.tracing.onsets import onsets
from evmap.tracing.tracer import MASS, trace

WINDOW_TICKS = 8

# A trail is as wide as this share of the agent's length, plus the pixels that it only grazes.
TRAIL_SHARE, TRAIL_BLUR_PX = 0.35, 1.0
SHORTEST_AGENT_PX = 1.8

FEWEST_TRACKS = 3
SEEN_MASS = 0.1


def guess_scale(window: Stream, duration_ms: float, agent_px: float | None) -> Scale | None:
    """Return the scale, or None if the window is too short or shows no moving agents.

    Args:
        window: The recording's events so far.
        duration_ms: The time that they span.
        agent_px: The agents' length, if it is known. A guessed one can be a third off.
    """
    bright, trails = _trails(window)
    if not trails.any():
        return None
    return paced(
        window, duration_ms, Scale(agent_px or _agent_length(trails), duration_ms / WINDOW_TICKS, bright)
    )


def paced(window: Stream, duration_ms: float, scale: Scale) -> Scale | None:
    """Correct the tick until the agents travel a unit in it. Return None if too few ticks are then left."""
    for _ in range(2):
        speed = median_speed(window, duration_ms, scale)
        if speed is None or duration_ms * speed / scale.tick_ms < WINDOW_TICKS - 1:
            return None
        scale = replace(scale, tick_ms=scale.tick_ms / speed)
    return scale


def leads_bright(window: Stream) -> bool:
    """Say whether most pixels first grow brighter, as they do when the agents are the brighter."""
    return _trails(window)[0]


def _trails(window: Stream) -> tuple[bool, np.ndarray]:
    """Return whether the agents are bright, and the pixels that they have entered."""
    pixels = window.width * window.height
    counts, first = _first_bursts(window.address, pixels)
    fired = np.flatnonzero(counts > 0)
    bursts = counts[fired].astype(float)
    # Noise fires once at a pixel and an agent's edge many times, unless the contrast is low.
    typical = np.sum(bursts**2) / max(1, bursts.sum())
    entered = fired[bursts >= round(0.4 * typical)]
    bright = bool(2 * np.sum(first[entered]) >= len(entered))
    trails = np.zeros(pixels, bool)
    trails[entered] = first[entered] == bright
    return bright, trails.reshape(window.height, window.width)


@kernel
def _first_bursts(address: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how many events each pixel has before its polarity first changes, and that polarity."""
    counts, first, ended = np.zeros(pixels, np.int32), np.zeros(pixels, np.bool_), np.zeros(pixels, np.bool_)
    for event in address:
        on = event >= pixels
        pixel = event - pixels * on
        if counts[pixel] == 0:
            first[pixel] = on
        ended[pixel] |= on != first[pixel]
        counts[pixel] += not ended[pixel]
    return counts, first


def _agent_length(trails: np.ndarray) -> float:
    widths = np.sort(_thickness(trails))
    # The thickest places are where trails meet, and the thinnest are their ragged edges.
    width = widths[len(widths) // 10 : len(widths) // 2 + 1].mean()
    return max(SHORTEST_AGENT_PX, float(width - TRAIL_BLUR_PX) / TRAIL_SHARE)


@kernel
def _thickness(mask: np.ndarray) -> np.ndarray:
    """Return the shortest run of set pixels, along a row, column or diagonal, through each set pixel."""
    height, width = mask.shape
    places = np.argwhere(mask)
    shortest = np.empty(mask.shape)  # filling it would cost more than the few set pixels do
    for y, x in places:
        shortest[y, x] = np.inf
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
        for y, x in places:
            if y - dy >= 0 and 0 <= x - dx < width and mask[y - dy, x - dx]:
                continue
            run = 1
            while y + run * dy < height and 0 <= x + run * dx < width and mask[y + run * dy, x + run * dx]:
                run += 1
            for step in range(run):
                at = y + step * dy, x + step * dx
                shortest[at] = min(shortest[at], run * np.hypot(dx, dy))
    return shortest.ravel()[mask.ravel()]


def median_speed(window: Stream, duration_ms: float, scale: Scale, least_share: float = 0.4) -> float | None:
    """Return the agents' median speed, in units a tick, or None if too few blobs can be followed."""
    end = int(duration_ms / scale.tick_ms + 1e-6)
    if (lags := min(end, WINDOW_TICKS) - 2) < 1 or not scale.traceable:
        return None
    view = window.width / scale.unit_px, window.height / scale.unit_px
    tracks, _ = trace(*onsets(window, scale), np.array([end - 1, end]), *view)
    seen = tracks[:, : lags + 1, MASS] > SEEN_MASS
    followed = tracks[(seen.mean(1) > 0.7) & seen[:, -1]]
    if len(followed) < max(FEWEST_TRACKS, least_share * len(tracks)):
        return None
    return float(np.median(np.hypot(*(followed[:, 0, :2] - followed[:, lags, :2]).T))) / lags
