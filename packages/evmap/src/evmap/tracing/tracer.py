"""Following each moving blob of onsets a few ticks into the past.

Every chunk is traced afresh from its last tick, so nothing depends on identities that last, and a chunk
needs only the `LAGS` ticks before its end. Lengths are in units and times in ticks.
"""

import math

import numpy as np

from evmap.tracing.jit import kernel
from evmap.tracing.onsets import T, X, Y

LAGS = 12
MAX_TRACKS = 1024

# A track's columns at each lag, after X and Y: the area of its onsets, their mean squared distance from
# its centre, and its speed.
MASS, SPREAD, SPEED = 2, 3, 4
INDEX = 3  # the column, after X, Y and T, that names a gathered onset

RADIUS = 1.35  # of the window that measures a blob
CELL = 2 * RADIUS + 1  # of the lookup grid
FULL_MASS = 0.6  # what a blob needs for its measurement to be trusted in full

# The first velocity is the best of these, judged on the ticks just before.
SEARCH_LAGS = 3
SEARCH_RADIUS = 1.0
_ANGLES = np.arange(24) * np.pi / 12
_SPEEDS, _PRIORS = np.array([1.0, 0.45, 1.6]), np.array([1.0, 0.75, 0.7])
SEARCH_X = np.outer(_SPEEDS, np.cos(_ANGLES)).ravel().astype(np.float32)
SEARCH_Y = np.outer(_SPEEDS, np.sin(_ANGLES)).ravel().astype(np.float32)
SEARCH_PRIOR = np.repeat(_PRIORS, len(_ANGLES)).astype(np.float32)
MIN_SUPPORT = 0.5

# The gains of the filter that steers a track, and the fastest turn that it follows, in radians a tick.
POSITION_GAIN, HEADING_GAIN, TURN_GAIN, SPEED_GAIN = 0.6, 0.3, 0.04, 0.15
MAX_TURN = 0.15


@kernel
def trace(
    points: np.ndarray, area: float, ends: np.ndarray, width: float, height: float
) -> tuple[np.ndarray, np.ndarray]:
    """Trace the blobs of the last tick before each of `ends`.

    Args:
        points: Onsets in time order.
        area: The area that one onset stands for.
        ends: Rising whole ticks.
        width: The field of view's width.
        height: Its height.

    Returns:
        The tracks of all chunks, shaped (tracks, LAGS, 5), and how many each chunk has.
    """
    # For each of the last LAGS ticks, a linked list of its onsets in each cell.
    heads = np.empty((LAGS, int(height / CELL) + 1, int(width / CELL) + 1), np.int32)
    links = np.empty(len(points), np.int32)
    times = points[:, T].copy()
    near = np.empty((1024, 4))
    chunks = []
    indexed = ends[0] - LAGS
    for end in ends:
        for tick in range(max(indexed, end - LAGS), end):
            cells = heads[tick % LAGS]
            cells[:] = -1
            for point in range(np.searchsorted(times, tick), np.searchsorted(times, tick + 1)):
                row, column = int(points[point, Y] / CELL), int(points[point, X] / CELL)
                links[point], cells[row, column] = cells[row, column], point
        indexed = end
        first, last = int(np.searchsorted(times, end - 1)), int(np.searchsorted(times, end))
        chunks.append(_trace_chunk(points, heads, links, near, area, end - 1, first, last))

    counts = np.array([len(chunk) for chunk in chunks])
    tracks = np.empty((counts.sum(), LAGS, 5), np.float32)
    for chunk, stop in zip(chunks, np.cumsum(counts)):  # noqa: B905 (Numba's zip has no `strict`)
        tracks[stop - len(chunk) : stop] = chunk
    return tracks, counts


@kernel
def _trace_chunk(
    points: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    near: np.ndarray,
    area: float,
    tick: int,
    first: int,
    last: int,
) -> np.ndarray:
    count = last - first
    tracks = np.empty((min(count, MAX_TRACKS), LAGS, 5), np.float32)
    claimed = np.zeros(count, np.bool_)
    # Events that share a time come in any order; sorting by a hash of the place removes that, and spreads
    # the tracks over the whole view when there are too many.
    order = np.argsort(np.sin(points[first:last, X] * 129.898 + points[first:last, Y] * 782.33))
    found = 0
    for seed in order:
        if claimed[seed] or found == MAX_TRACKS:
            continue
        x, y, now = points[first + seed, X], points[first + seed, Y], points[first + seed, T]
        blob = _gather(points, heads[tick % LAGS], links, x, y, now, RADIUS + 0.5, near)
        dx, dy, delay, mass, spread = _centre(blob, 0.0, 0.0, 3)
        for onset in blob:
            if (onset[X] - dx) ** 2 + (onset[Y] - dy) ** 2 < 0.8 * RADIUS**2:
                claimed[int(onset[INDEX]) - first] = True
        x, y, now = x + dx, y + dy, now + delay
        vx, vy, support = _first_velocity(points, heads, links, near, tick, x, y, now)
        if support * area >= MIN_SUPPORT:
            tracks[found, 0] = x, y, mass * area, spread, math.hypot(vx, vy)
            _follow(points, heads, links, near, area, tick, now, math.atan2(vy, vx), tracks[found])
            found += 1
    return tracks[:found]


@kernel
def _gather(
    points: np.ndarray,
    cells: np.ndarray,
    links: np.ndarray,
    x: float,
    y: float,
    time: float,
    reach: float,
    near: np.ndarray,
) -> np.ndarray:
    """Return, in the buffer `near`, one tick's onsets within reach: x, y and time from here, and index."""
    held = 0
    for row in range(max(0, int((y - reach) / CELL)), min(cells.shape[0], int((y + reach) / CELL) + 1)):
        for column in range(
            max(0, int((x - reach) / CELL)), min(cells.shape[1], int((x + reach) / CELL) + 1)
        ):
            point = cells[row, column]
            while point >= 0 and held < len(near):
                dx, dy = points[point, X] - x, points[point, Y] - y
                near[held, X], near[held, Y] = dx, dy
                near[held, T], near[held, INDEX] = points[point, T] - time, point
                held += dx * dx + dy * dy < reach * reach
                point = links[point]
    return near[:held]


@kernel
def _centre(blob: np.ndarray, vx: float, vy: float, shifts: int) -> tuple[float, float, float, float, float]:
    """Mean-shift a window that moves at (vx, vy). Return its x, y, time, mass and spread."""
    x = y = time = mass = spread = 0.0
    for _ in range(shifts):
        mass = sum_x = sum_y = time = spread = 0.0
        for index in range(len(blob)):
            delay = blob[index, T]
            dx, dy = blob[index, X] - vx * delay - x, blob[index, Y] - vy * delay - y
            squared = dx * dx + dy * dy
            weight = max(0.0, 1 - squared / RADIUS**2)
            mass += weight
            sum_x += weight * dx
            sum_y += weight * dy
            time += weight * delay
            spread += weight * squared
        share = 1 / (mass + 1e-6)
        x, y, time, spread = x + sum_x * share, y + sum_y * share, time * share, spread * share
    return x, y, time, mass, spread


@kernel
def _first_velocity(
    points: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    near: np.ndarray,
    tick: int,
    x: float,
    y: float,
    now: float,
) -> tuple[float, float, float]:
    """Return the velocity whose straight path runs through the most earlier onsets, and their weight."""
    votes = np.zeros(len(SEARCH_X), np.float32)
    for lag in range(1, SEARCH_LAGS + 1):
        blob = _gather(points, heads[(tick - lag) % LAGS], links, x, y, now, 1.6 * lag + SEARCH_RADIUS, near)
        for index in range(len(blob)):
            dx, dy, delay = np.float32(blob[index, X]), np.float32(blob[index, Y]), np.float32(blob[index, T])
            for guess in range(len(votes)):
                miss_x, miss_y = dx - SEARCH_X[guess] * delay, dy - SEARCH_Y[guess] * delay
                votes[guess] += max(
                    np.float32(0), np.float32(SEARCH_RADIUS**2) - miss_x * miss_x - miss_y * miss_y
                )
    best = np.argmax(votes * SEARCH_PRIOR)
    return np.float64(SEARCH_X[best]), np.float64(SEARCH_Y[best]), np.float64(votes[best])


@kernel
def _follow(
    points: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    near: np.ndarray,
    area: float,
    tick: int,
    now: float,
    heading: float,
    track: np.ndarray,
) -> None:
    """Fill a track's earlier lags with measured centres. Where a tick shows nothing, the track coasts."""
    x, y, speed = track[0].astype(np.float64)[np.array([X, Y, SPEED])]
    turn = 0.0
    for lag in range(1, LAGS):
        heading += turn
        cos, sin = math.cos(heading), math.sin(heading)
        x, y = x - speed * cos, y - speed * sin
        blob = _gather(points, heads[(tick - lag) % LAGS], links, x, y, now - lag, RADIUS + 0.5, near)
        dx, dy, _, mass, spread = _centre(blob, speed * cos, speed * sin, 2)
        track[lag] = x + dx, y + dy, mass * area, spread, speed
        trust = min(1.0, mass * area / FULL_MASS)
        x, y = x + trust * POSITION_GAIN * dx, y + trust * POSITION_GAIN * dy
        swerve = trust * (dx * sin - dy * cos) / max(speed, 0.7)
        heading += HEADING_GAIN * swerve
        turn = min(MAX_TURN, max(-MAX_TURN, turn + TURN_GAIN * swerve))
        speed = min(2.5, max(0.1, speed - trust * SPEED_GAIN * (dx * cos + dy * sin)))
