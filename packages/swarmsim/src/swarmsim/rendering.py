"""Runs as grey pictures."""

from collections.abc import Iterator
from typing import TypedDict, Unpack

import numpy as np

from swarmsim.limits import SMALLEST, number, require_memory, whole
from swarmsim.raster import draw
from swarmsim.run import Run, check_run

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DISC = 0.5 * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

SHAPES = {
    # This width brings the swarm benchmark near the evMAP paper's 2,800 events a millisecond.
    "arrow": np.array([(0.5, 0.0), (-0.5, 0.36), (-0.3, 0.0), (-0.5, -0.36)]),
    "triangle": np.array([(0.5, 0.0), (-0.5, 0.3), (-0.5, -0.3)]),
    "ellipse": _DISC * (1.0, 0.4),
    "disc": _DISC,
}
"""Outlines of an agent of length 1 that heads along x."""

MOST_PIXELS = 8192
_MOST_FRAMES_PER_TICK = 1000
_BATCH_BYTES = 2**24

Size = int | tuple[int, int]


class Style(TypedDict, total=False):
    """The keyword arguments of `render`, which `save` passes on for videos."""

    agent_length: float | None
    shape: str
    brightness: int
    background: int
    frames_per_tick: int


def _frame_size(run: Run, size: Size) -> tuple[int, int]:
    if isinstance(size, tuple | list):
        if len(size) != 2:
            raise ValueError(f"size must be one number of pixels, or (width, height), not {size!r}")
        width, height = size
        return whole("width", width, 1, MOST_PIXELS), whole("height", height, 1, MOST_PIXELS)
    scale = whole("size", size, 1, MOST_PIXELS) / max(run.world[:2])
    return max(1, round(run.world[0] * scale)), max(1, round(run.world[1] * scale))


def _between_ticks(run: Run, fraction: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and velocities a fraction of the way through each step."""
    positions = run.positions[:-1] + fraction * np.diff(run.unwrapped_positions(), axis=0)
    if run.wrap:
        positions %= run.world
    return positions, (1 - fraction) * run.velocities[:-1] + fraction * run.velocities[1:]


def render(
    run: Run,
    size: Size = 128,
    *,
    agent_length: float | None = None,
    shape: str = "arrow",
    brightness: int = 220,
    background: int = 0,
    frames_per_tick: int = 1,
) -> np.ndarray:
    """Draw a run as (frames, height, width) uint8, with x to the right and y downward.

    Each pixel is shaded by the exact share of it that an agent covers. A 3-D run is seen along z.

    Args:
        run: What to draw. Agents in a gap are left out.
        size: Pixels along the world's longer side, or (width, height).
        agent_length: In world units. The default is the run's.
        shape: "arrow", "triangle", "ellipse" or "disc".
        brightness: The agents' grey level, from 0 to 255.
        background: The grey level behind them.
        frames_per_tick: Above 1, frames are added between ticks, for `steps × frames_per_tick + 1` in all.
    """
    check_run(run)
    if shape not in SHAPES:
        raise ValueError(f"there is no shape {shape!r}; choose from {', '.join(SHAPES)}")
    width, height = _frame_size(run, size)
    scale = (width / run.world[0], height / run.world[1])
    length = run.agent_length if agent_length is None else agent_length
    outline = SHAPES[shape] * number("agent_length", length, SMALLEST, MOST_PIXELS / max(scale))
    grey = float(whole("brightness", brightness, 0, 255))
    per_tick = whole("frames_per_tick", frames_per_tick, 1, _MOST_FRAMES_PER_TICK)
    count = max(0, (len(run) - 1) * per_tick + 1)
    what = f"{count:,} frames of {width}×{height}"
    require_memory(count * height * width, what, "render run[a:b] piece by piece, or save a video")
    frames = np.full((count, height, width), whole("background", background, 0, 255), np.uint8)
    for phase in range(per_tick):
        state = _between_ticks(run, phase / per_tick) if phase else (run.positions, run.velocities)
        draw(frames[phase::per_tick], *state, outline, scale, run.wrap, grey)
    return frames


def iter_frames(run: Run, size: Size, **style: Unpack[Style]) -> Iterator[np.ndarray]:
    """Yield the frames of `render` one by one, holding only a few at a time."""
    yield from (first := render(run[:1], size, **style))
    steps = max(1, _BATCH_BYTES // max(1, first.size * style.get("frames_per_tick", 1)))
    for start in range(0, len(run) - 1, steps):
        yield from render(run[start : start + steps + 1], size, **style)[1:]
