"""The record of a swarm over time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter

import numpy as np

from swarmsim.limits import SMALLEST, check_type, flag, number, whole
from swarmsim.rule import Rule

World = float | Sequence[float]

LAST_TICK = 2**53  # whole numbers are exact up to here


def world_sides(world: World, dims: int = 2) -> tuple[float, ...]:
    """Return a world's size per axis, given that or the one side of a square or cube of `dims` dimensions."""
    sides = list(world) if isinstance(world, Iterable) else [world] * dims
    if len(sides) not in (2, 3):
        raise ValueError(f"world must be one side, or the sides along 2 or 3 axes, not {world!r}")
    return tuple(number("a side of the world", side, least=SMALLEST) for side in sides)


@dataclass(frozen=True, eq=False)
class Run:
    """Where every agent is, and how it moves, at each tick. `run[a:b]` is a view of some of the ticks.

    Attributes:
        positions: (ticks, agents, dims), inside the world. NaN marks a gap in real tracks.
        velocities: Like `positions`: what carried each agent there from the tick before.
        world: The size along each axis.
        wrap: Whether opposite edges are joined; otherwise they are walls.
        rules: The truth, as (tick, rule) pairs in order. A rule steers from its tick onward.
        first_tick: The tick of the first row, which is not 0 in a piece or a continuation.
        agent_length: How long an agent is drawn by default, in world units.
        origin: Where the world's corner lies in the coordinates that real tracks came in.
    """

    positions: np.ndarray = field(repr=False)
    velocities: np.ndarray = field(repr=False)
    world: tuple[float, ...]
    wrap: bool
    rules: tuple[tuple[int, Rule], ...] = ()
    first_tick: int = 0
    agent_length: float = Rule.agent_length
    origin: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        # Kernels trust these shapes and check no index.
        object.__setattr__(self, "positions", np.ascontiguousarray(self.positions, float))
        object.__setattr__(self, "velocities", np.ascontiguousarray(self.velocities, float))
        object.__setattr__(self, "wrap", flag("wrap", self.wrap))
        object.__setattr__(self, "first_tick", whole("first_tick", self.first_tick, 0, LAST_TICK))
        shape = self.positions.shape
        if len(shape) != 3 or self.velocities.shape != shape:
            raise ValueError(
                "positions and velocities must both have the shape (ticks, agents, dims), "
                f"not {shape} and {self.velocities.shape}"
            )
        object.__setattr__(self, "world", world_sides(self.world, shape[2]))
        if len(self.world) != shape[2]:
            raise ValueError(f"the world has {len(self.world)} axes but the positions have {shape[2]}")

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice) -> "Run":
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError(f"a run takes a slice of consecutive ticks, such as run[10:11], not {rows!r}")
        return replace(
            self,
            positions=self.positions[rows],
            velocities=self.velocities[rows],
            first_tick=self.first_tick + rows.indices(len(self))[0],
        )

    @property
    def agents(self) -> int:
        """The number of agents."""
        return self.positions.shape[1]

    @property
    def ticks(self) -> np.ndarray:
        """The tick of each row."""
        return self.first_tick + np.arange(len(self))

    def parameter(self, name: str) -> np.ndarray:
        """Return the true value of one of the rule's parameters at each tick."""
        known = self.rules[0][1].parameters if self.rules else {}
        if name not in known:
            raise ValueError(f"this run has no parameter {name!r}; it has {', '.join(known) or 'none'}")
        in_force = np.searchsorted([tick for tick, _ in self.rules[1:]], self.ticks, side="right")
        return np.array([getattr(rule, name) for _, rule in self.rules])[in_force]

    def unwrapped_positions(self) -> np.ndarray:
        """Return paths without jumps at a wrapping edge, and real tracks in their own coordinates."""
        paths = self.positions + (self.origin or 0.0)
        if self.wrap:
            jumps = self.positions[:-1] + self.velocities[1:] - self.positions[1:]
            paths[1:] += np.nancumsum(np.rint(jumps / self.world), axis=0) * self.world
        return paths


def check_run(run: object, name: str = "run") -> None:
    """Refuse anything but a `Run`."""
    check_type(name, run, Run, "a Run, as from swarmsim.simulate, load or from_tracks")


def concatenate(pieces: Iterable[Run]) -> Run:
    """Join consecutive pieces of a run, such as `run[:t]` and a continuation from tick `t`."""
    runs = list(pieces)
    if not runs:
        raise ValueError("there are no pieces to join")
    for run in runs:
        check_run(run, "each piece")
    rules: list[tuple[int, Rule]] = []
    tick = runs[0].first_tick
    for run in runs:
        if (run.first_tick, run.agents, run.world) != (tick, runs[0].agents, runs[0].world):
            raise ValueError(
                f"the next piece must start at tick {tick} with the same agents and world; "
                f"it starts at {run.first_tick} with {run.agents} agents in {run.world}"
            )
        first = max(0, bisect_right(run.rules, tick, key=itemgetter(0)) - 1)
        stop = bisect_left(run.rules, tick + len(run), key=itemgetter(0))
        in_force = {max(start, tick): rule for start, rule in run.rules[first:stop]}
        for start, rule in in_force.items():
            if not rules or rule != rules[-1][1]:
                rules.append((start, rule))
        tick += len(run)
    return replace(
        runs[0],
        positions=np.concatenate([run.positions for run in runs]),
        velocities=np.concatenate([run.velocities for run in runs]),
        rules=tuple(rules),
    )
