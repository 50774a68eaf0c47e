"""Polygons drawn with exact area coverage."""

import math

import numpy as np

from swarmsim.jit import inline, kernel


@inline
def _add_edge(cover: np.ndarray, x0: float, y0: float, x1: float, y1: float) -> None:
    """Add the signed area to the right of an edge, as differences along each row of pixels."""
    if y0 == y1:
        return
    sign = 1.0
    if y0 > y1:
        sign, x0, y0, x1, y1 = -1.0, x1, y1, x0, y0
    slope = (x1 - x0) / (y1 - y0)
    for row in range(int(y0), int(y1) + 1):
        top, bottom = max(y0, row), min(y1, row + 1)
        enters, leaves = x0 + (top - y0) * slope, x0 + (bottom - y0) * slope
        left, right = min(enters, leaves), max(enters, leaves)
        first, last = int(left), int(right)
        for column in range(first, last + 1):
            start, stop = max(left, column), min(right, column + 1)
            height = sign * (bottom - top) * (1.0 if first == last else (stop - start) / (right - left))
            middle = 0.5 * (start + stop) - column
            cover[row, column] += height * (1.0 - middle)
            cover[row, column + 1] += height * middle


def draw(
    frames: np.ndarray,
    positions: np.ndarray,
    velocities: np.ndarray,
    outline: np.ndarray,
    scale: tuple[float, float],
    wrap: bool,
    brightness: float,
) -> None:
    """Paint one outline per agent, turned to its heading, over what the frames hold.

    Args:
        frames: (ticks, height, width) uint8, changed in place.
        positions: (ticks, agents, dims); only the first two axes are drawn.
        velocities: Like `positions`.
        outline: (corners, 2) in world units, for an agent at the origin that heads along x.
        scale: Pixels per world unit along x and y.
        wrap: Whether what leaves one side of the picture enters the other.
        brightness: The grey level of a fully covered pixel.
    """
    reach = float(np.linalg.norm(outline, axis=1).max()) * max(scale)
    cover = np.zeros((int(2 * reach) + 5,) * 2)
    _draw(
        frames,
        positions,
        velocities,
        outline,
        scale,
        wrap,
        brightness,
        reach,
        cover,
        np.empty(outline.T.shape),
    )


@kernel
def _draw(
    frames: np.ndarray,
    positions: np.ndarray,
    velocities: np.ndarray,
    outline: np.ndarray,
    scale: tuple[float, float],
    wrap: bool,
    brightness: float,
    reach: float,
    cover: np.ndarray,
    placed: np.ndarray,
) -> None:
    _, height, width = frames.shape
    corners, xs, ys = len(outline), placed[0], placed[1]
    for tick in range(len(frames)):
        for i in range(positions.shape[1]):
            x, y = positions[tick, i, 0] * scale[0], positions[tick, i, 1] * scale[1]
            if not (-reach <= x <= width + reach and -reach <= y <= height + reach):  # NaN fails too
                continue
            vx, vy = velocities[tick, i, 0], velocities[tick, i, 1]
            speed = math.sqrt(vx * vx + vy * vy)
            cos, sin = (vx / speed, vy / speed) if 1e-100 < speed < np.inf else (1.0, 0.0)
            x_min = y_min = np.inf
            x_max = y_max = -np.inf
            for k in range(corners):
                xs[k] = x + (outline[k, 0] * cos - outline[k, 1] * sin) * scale[0]
                ys[k] = y + (outline[k, 0] * sin + outline[k, 1] * cos) * scale[1]
                x_min, x_max = min(x_min, xs[k]), max(x_max, xs[k])
                y_min, y_max = min(y_min, ys[k]), max(y_max, ys[k])
            left, top = math.floor(x_min), math.floor(y_min)
            for k in range(corners):
                _add_edge(cover, xs[k - 1] - left, ys[k - 1] - top, xs[k] - left, ys[k] - top)
            for r in range(int(y_max - top) + 1):
                area = 0.0
                for c in range(int(x_max - left) + 3):
                    area += cover[r, c]
                    cover[r, c] = 0.0
                    row, column = top + r, left + c
                    if not (0 <= row < height and 0 <= column < width):
                        if not wrap:
                            continue
                        row, column = row % height, column % width
                    under = float(frames[tick, row, column])
                    frames[tick, row, column] = int(under + abs(area) * (brightness - under) + 0.5)
