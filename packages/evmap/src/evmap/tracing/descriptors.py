"""Describing each track in its own frame, so that the network need not learn rotation or translation."""

import math

import numpy as np

from evmap.tracing.jit import kernel
from evmap.tracing.onsets import X, Y
from evmap.tracing.tracer import LAGS, MASS, SPEED, SPREAD

# A track's neighbours are described at these lags, each within its radius.
SOCIAL_LAGS = (1, 4, 7, 10, 1)
SOCIAL_RADII = (5.0, 5.0, 5.0, 5.0, 13.0)

# Per lag: mass, spread, and the step along and across the track. Per social lag: the neighbours' number,
# their mean heading and mean bearing (along and across), and the nearest's closeness. Then the speed, how
# much of the past exists, the whole view's mean heading (along and across), and the area of an onset.
SOCIAL_START = 4 * LAGS
WHOLE_START = SOCIAL_START + 6 * len(SOCIAL_LAGS)
FEATURES = WHOLE_START + 5

# What a mirror image does to a descriptor, which ends with the heading in the picture's own axes.
MIRROR = np.array([1, 1, 1, -1] * LAGS + [1, 1, -1, 1, -1, 1] * len(SOCIAL_LAGS) + [1, 1, 1, -1, 1] + [1, -1])


@kernel
def describe(tracks: np.ndarray, counts: np.ndarray, ends: np.ndarray, area: float) -> np.ndarray:
    """Return the descriptors, shaped (tracks, FEATURES + 2), of what `trace` found."""
    descriptors = np.zeros((len(tracks), FEATURES + 2), np.float32)
    descriptors[:, FEATURES - 1] = 3 * area
    start = 0
    for chunk in range(len(counts)):
        stop = start + counts[chunk]
        _describe_chunk(tracks[start:stop], min(1.0, ends[chunk] / LAGS), descriptors[start:stop])
        start = stop
    return descriptors


@kernel
def _describe_chunk(tracks: np.ndarray, past: float, out: np.ndarray) -> None:
    for slot in range(len(SOCIAL_LAGS)):
        column = SOCIAL_START + 6 * slot
        _describe_neighbours(tracks, SOCIAL_LAGS[slot], SOCIAL_RADII[slot], out[:, column : column + 6])
    frames, headings = _headings(tracks, 4), _headings(tracks, 1)
    mean_x, mean_y = headings[:, X].sum() / len(tracks), headings[:, Y].sum() / len(tracks)
    for index in range(len(tracks)):
        track, row = tracks[index], out[index]
        cos, sin = frames[index, X], frames[index, Y]
        for lag in range(LAGS):
            row[4 * lag], row[4 * lag + 1] = track[lag, MASS], 3 * track[lag, SPREAD]
            if lag and track[lag, MASS] > 0:
                dx, dy = track[lag - 1, X] - track[lag, X], track[lag - 1, Y] - track[lag, Y]
                row[4 * lag + 2], row[4 * lag + 3] = 3 * (dx * cos + dy * sin - 1), 3 * (dy * cos - dx * sin)
        cos, sin = headings[index, X], headings[index, Y]
        row[WHOLE_START], row[WHOLE_START + 1] = 2 * (track[-1, SPEED] - 1), past
        row[WHOLE_START + 2], row[WHOLE_START + 3] = mean_x * cos + mean_y * sin, mean_y * cos - mean_x * sin
        row[FEATURES], row[FEATURES + 1] = cos, sin


@kernel
def _headings(tracks: np.ndarray, lag: int) -> np.ndarray:
    """Return the direction of each track's chord around a lag."""
    newer, older = max(0, lag - 2), min(LAGS - 1, lag + 2)
    headings = np.empty((len(tracks), 2), np.float32)
    for index in range(len(tracks)):
        dx = tracks[index, newer, X] - tracks[index, older, X]
        dy = tracks[index, newer, Y] - tracks[index, older, Y]
        length = math.sqrt(dx * dx + dy * dy + 1e-9)
        headings[index, X], headings[index, Y] = dx / length, dy / length
    return headings


@kernel
def _describe_neighbours(tracks: np.ndarray, lag: int, radius: float, out: np.ndarray) -> None:
    headings = _headings(tracks, lag)
    seen = np.flatnonzero(tracks[:, lag, MASS] > 0)
    xs, ys = tracks[seen, lag, X], tracks[seen, lag, Y]
    reach = radius + 0.5  # a soft edge, as positions are only good to a fraction of a unit
    for own in range(len(seen)):
        total = heading_x = heading_y = bearing_x = bearing_y = closeness = 0.0
        for other in range(len(seen)):
            dx, dy = xs[other] - xs[own], ys[other] - ys[own]
            squared = dx * dx + dy * dy
            if 0.3 < squared < reach * reach:
                distance = math.sqrt(squared)
                weight = min(1.0, reach - distance)
                total += weight
                heading_x += weight * headings[seen[other], X]
                heading_y += weight * headings[seen[other], Y]
                bearing_x += weight * dx / distance
                bearing_y += weight * dy / distance
                closeness = max(closeness, 1 - distance / reach)
        cos, sin = headings[seen[own], X] / max(total, 1.0), headings[seen[own], Y] / max(total, 1.0)
        row = out[seen[own]]
        row[0], row[5] = math.log1p(total), closeness
        # The rules turn by a capped angle, so the side matters more than how far to that side.
        row[1], row[2] = heading_x * cos + heading_y * sin, math.tanh(4 * (heading_y * cos - heading_x * sin))
        row[3], row[4] = bearing_x * cos + bearing_y * sin, math.tanh(4 * (bearing_y * cos - bearing_x * sin))
