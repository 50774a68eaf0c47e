"""Running a rule: whole, in pieces, or one step at a time."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import TypedDict, Unpack

import numpy as np

from swarmsim.limits import LARGEST, flag, require_memory, whole
from swarmsim.neighbours import make_grid
from swarmsim.rule import Rule
from swarmsim.run import Run, World, check_run, world_sides
from swarmsim.schedule import Schedule, resolve

DEFAULT_AGENTS, DEFAULT_STEPS = 100, 300

_MOST_AGENTS = 2**31  # slots are 32-bit
_WORKSPACE_TICKS = 5  # the grid and the current state take as much memory as this many ticks
# Python regains control after this much work, so Ctrl-C is answered and random draws take little memory.
_AGENT_STEPS_PER_CALL = 2**18


class Setting(TypedDict, total=False):
    """The keyword arguments of `Simulation`, which every way of running a rule passes on."""

    world: World | None
    wrap: bool | None
    schedule: Schedule | None
    start: Run | None


class Simulation:
    """A swarm that goes on from where it stopped. How the steps are divided never changes the result.

    Args:
        rule: How the agents steer.
        agents: How many there are: 100, or as many as in `start`.
        seed: Decides the starting state and all later chance.
        world: The side of a square, or the sides along 2 or 3 axes. The default is the rule's.
        wrap: Whether opposite edges are joined. The default is the rule's.
        schedule: Changes of the rule, by tick. A change at tick k first steers the step from k to k + 1.
        start: A run to continue from its last tick, in its world. `run[: t + 1]` continues from tick t.
    """

    def __init__(
        self,
        rule: Rule,
        agents: int | None = None,
        seed: int = 0,
        *,
        world: World | None = None,
        wrap: bool | None = None,
        schedule: Schedule | None = None,
        start: Run | None = None,
    ) -> None:
        self._rules = resolve(rule, {} if schedule is None else schedule)
        self._rng = np.random.default_rng(whole("seed", seed))
        if start is None:
            agents = whole("agents", DEFAULT_AGENTS if agents is None else agents, 1, _MOST_AGENTS)
            self.world = world_sides(rule.default_world if world is None else world)
            self.wrap = rule.default_wrap if wrap is None else flag("wrap", wrap)
            self.tick, self._agent_length, self._origin = 0, rule.agent_length, None
            require_memory(self._bytes(agents, 1), f"{agents:,} agents", "use fewer")
            self._positions = self._rng.random((agents, len(self.world))) * self.world
            self._velocities = self._random_velocities(agents)
        else:
            _check_start(start, agents, world, wrap)
            self.world, self.wrap = start.world, start.wrap
            self.tick = start.first_tick + len(start) - 1
            self._agent_length, self._origin = start.agent_length, start.origin
            self._positions, self._velocities = start.positions[-1].copy(), start.velocities[-1].copy()
        if len(self.world) not in rule.dimensions:
            raise ValueError(
                f"{type(rule).__name__} is not defined in {len(self.world)}-D; give a flat world"
            )
        self._grid = make_grid(len(self._positions), self.world, self.wrap, self.rule.reach)
        self._reach = self.rule.reach

    @property
    def rule(self) -> Rule:
        """The rule in force. Setting it changes the rule from now until the next scheduled change."""
        return self._rules[self._next_change() - 1][1]

    @rule.setter
    def rule(self, rule: Rule) -> None:
        # Earlier rules are on record in the runs that they steered.
        self._rules = (resolve(self.rule, {self.tick: rule})[-1], *self._rules[self._next_change() :])

    def bytes_needed(self, steps: int) -> int:
        """Return the memory that `advance(steps)` takes."""
        return self._bytes(len(self._positions), steps + 1)

    def advance(self, steps: int) -> Run:
        """Take some steps, and return the present state followed by the state after each."""
        steps, agents = whole("steps", steps), len(self._positions)
        what = f"{steps:,} steps of {agents:,} agents"
        require_memory(self.bytes_needed(steps), what, "use fewer, or take it in pieces with swarmsim.stream")
        shape = (steps + 1, *self._positions.shape)
        positions, velocities = np.empty(shape), np.empty(shape)
        positions[0], velocities[0] = self._positions, self._velocities
        first_tick = self.tick
        while (done := self.tick - first_tick) < steps:
            count = min(steps - done, max(1, _AGENT_STEPS_PER_CALL // agents))
            if (change := self._next_change()) < len(self._rules):
                count = min(count, self._rules[change][0] - self.tick)
            self._apply(self.rule, positions[done : done + count + 1], velocities[done : done + count + 1])
        return Run(
            positions,
            velocities,
            self.world,
            self.wrap,
            self._rules,
            first_tick,
            self._agent_length,
            self._origin,
        )

    def _apply(self, rule: Rule, positions: np.ndarray, velocities: np.ndarray) -> None:
        if rule.reach != self._reach:
            self._grid = make_grid(len(self._positions), self._grid.world, self._grid.wrap, rule.reach)
            self._reach = rule.reach
        rule.advance(self._grid, positions, velocities, self._rng)
        self._positions[:], self._velocities[:] = positions[-1], velocities[-1]
        self.tick += len(positions) - 1

    def _next_change(self) -> int:
        return bisect_right(self._rules, self.tick, key=itemgetter(0))

    def _bytes(self, agents: int, ticks: int) -> int:
        return 2 * 8 * len(self.world) * agents * (ticks + _WORKSPACE_TICKS)

    def _random_velocities(self, agents: int) -> np.ndarray:
        directions = self.rule.starting_directions(self._rng, agents, len(self.world))
        speed = self.rule.parameters["speed"]
        return directions / np.linalg.norm(directions, axis=1, keepdims=True) * speed


def _check_start(start: Run, agents: int | None, world: World | None, wrap: bool | None) -> None:
    check_run(start, "start")
    if not len(start) or not start.agents:
        raise ValueError("start must hold at least one tick and one agent")
    if agents not in (None, start.agents) or wrap not in (None, start.wrap) or world is not None:
        raise ValueError("a continued run keeps the agents, world and wrap of start; leave them out")
    positions, speeds = start.positions[-1], np.linalg.norm(start.velocities[-1], axis=1)
    usable = ((positions >= 0) & (positions <= start.world)).all(axis=1) & (speeds <= LARGEST)
    if not usable.all():
        raise ValueError(
            f"agent {np.argmin(usable)} is outside the world, or its position or velocity is missing (NaN), "
            "at the last tick of start; continue from a tick at which every agent is seen"
        )


def simulate(
    rule: Rule,
    agents: int | None = None,
    steps: int = DEFAULT_STEPS,
    seed: int = 0,
    **setting: Unpack[Setting],
) -> Run:
    """Run a rule, and return `steps + 1` ticks. A longer run extends a shorter one.

    The other arguments are those of `Simulation`: `world`, `wrap`, `schedule` and `start`.
    """
    return Simulation(rule, agents, seed, **setting).advance(steps)


def stream(
    rule: Rule,
    agents: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    *,
    piece: int = 100,
    **setting: Unpack[Setting],
) -> Iterator[Run]:
    """Return the run of `simulate` as consecutive pieces of `piece` ticks, endless if `steps` is None."""
    simulation = Simulation(rule, agents, seed, **setting)
    return _pieces(simulation, None if steps is None else whole("steps", steps), whole("piece", piece, 1))


def _pieces(simulation: Simulation, steps: int | None, piece: int) -> Iterator[Run]:
    last_tick = None if steps is None else simulation.tick + steps
    yield simulation.advance(piece - 1 if steps is None else min(piece - 1, steps))
    while simulation.tick != last_tick:
        yield simulation.advance(piece if last_tick is None else min(piece, last_tick - simulation.tick))[1:]
