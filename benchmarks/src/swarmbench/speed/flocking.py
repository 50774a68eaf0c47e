"""swarmsim beside Mesa and AgentPy, and against itself as the flock grows.

Run `python -m swarmbench.speed.flocking`; it needs the `peers` extra. Every timing is of one warm run on one
thread and includes setting the model up. swarmsim also records the whole trajectory, which the peers do not.
"""

import math
import subprocess
import sys
from functools import partial

import agentpy as ap
import numpy as np
from mesa.examples.basic.boid_flockers.model import BoidFlockers

import swarmsim
from swarmbench.speed.timing import best_seconds

_MESA_SIZES = ((200, 100, 5), (400, 150, 15))  # agents, world, radius, as in JuliaDynamics' comparison
_MESA_STEPS = 100
_AGENTPY_AGENTS, _AGENTPY_STEPS = 100, 200
_SCALING_AGENTS, _SCALING_STEPS = (1_000, 1_000_000), 20
_FIRST_RUN = "import swarmsim; swarmsim.simulate(swarmsim.NetLogo())"


class _Bird(ap.Agent):
    """`swarmsim.Boids` as a user of AgentPy writes it."""

    def setup(self) -> None:
        direction = self.model.nprandom.random(2) - 0.5
        self.velocity = direction / np.linalg.norm(direction)

    def steer(self) -> None:
        space, rule = self.model.space, self.p.rule
        here = space.positions[self]
        change = np.zeros(2)
        if mates := list(space.neighbors(self, rule.outer_radius)):
            change += rule.cohesion_strength * (np.mean([space.positions[m] for m in mates], axis=0) - here)
            change += rule.alignment_strength * (np.mean([m.velocity for m in mates], axis=0) - self.velocity)
        for other in space.neighbors(self, rule.inner_radius):
            change += rule.separation_strength * (here - space.positions[other])
        for axis, side in enumerate(space.shape):
            if here[axis] < rule.border_distance:
                change[axis] += rule.border_strength
            elif here[axis] > side - rule.border_distance:
                change[axis] -= rule.border_strength
        self.velocity += change
        self.velocity /= np.linalg.norm(self.velocity)

    def fly(self) -> None:
        self.model.space.move_by(self, self.velocity)


class _Birds(ap.Model):
    def setup(self) -> None:
        self.space = ap.Space(self, [self.p.rule.default_world] * 2)
        self.birds = ap.AgentList(self, _AGENTPY_AGENTS, _Bird)
        self.space.add_agents(self.birds, random=True)

    def step(self) -> None:
        self.birds.steer()
        self.birds.fly()


def _run_agentpy() -> None:
    _Birds({"rule": swarmsim.Boids()}).run(_AGENTPY_STEPS, seed=0, display=False)


def _run_mesa(agents: int, world: float, radius: float) -> None:
    model = BoidFlockers(agents, world, world, vision=radius, separation=1, seed=0)
    for _ in range(_MESA_STEPS):
        model.step()


def _like_mesa(radius: float) -> swarmsim.Boids:
    """Return the nearest rule to Mesa's: the same three urges, radii and weights."""
    return swarmsim.Boids(
        cohesion_strength=0.03,
        alignment_strength=0.05,
        separation_strength=0.015,
        outer_radius=radius,
        inner_radius=1,
    )


def _print_comparison(work: str, peer_seconds: float, own_seconds: float) -> None:
    ratio = peer_seconds / own_seconds
    print(f"| {work} | {peer_seconds * 1e3:,.0f} ms | {own_seconds * 1e3:.2f} ms | {ratio:,.0f}× |")


def compare_with_peers() -> None:
    """Print the time of the same flock in each framework and in swarmsim."""
    print("| Work | Peer | swarmsim | Ratio |\n|---|---|---|---|")
    for agents, world, radius in _MESA_SIZES:
        own = partial(swarmsim.simulate, _like_mesa(radius), agents, _MESA_STEPS, world=world, wrap=True)
        _print_comparison(
            f"Mesa's boids, {agents} agents, {_MESA_STEPS} steps, world {world}, radius {radius}",
            best_seconds(partial(_run_mesa, agents, world, radius)),
            best_seconds(own),
        )
    _print_comparison(
        f"Per-agent AgentPy boids, {_AGENTPY_AGENTS} agents, {_AGENTPY_STEPS} steps",
        best_seconds(_run_agentpy),
        best_seconds(partial(swarmsim.simulate, swarmsim.Boids(), _AGENTPY_AGENTS, _AGENTPY_STEPS)),
    )


def compare_sizes() -> None:
    """Print each rule's time per agent-step in a small and a large flock, at the rule's default density."""
    few, many = _SCALING_AGENTS
    print(f"| Rule | {few:,} agents | {many:,} agents | Ratio |\n|---|---|---|---|")
    for kind in swarmsim.RULES.values():
        costs = []
        for agents in _SCALING_AGENTS:
            world = kind.default_world * math.sqrt(agents / 100)
            run = partial(swarmsim.simulate, kind(), agents, _SCALING_STEPS, world=world)
            costs.append(best_seconds(run) / (agents * _SCALING_STEPS) * 1e9)
        print(f"| {kind.__name__} | {costs[0]:.0f} ns | {costs[1]:.0f} ns | {costs[1] / costs[0]:.1f}× |")


def main() -> None:
    """Print every comparison as Markdown."""
    compare_with_peers()
    print()
    compare_sizes()
    start = best_seconds(partial(subprocess.run, [sys.executable, "-c", _FIRST_RUN], check=True))
    print(f"\nStarting Python, importing swarmsim and a first run: {start:.2f} s")


if __name__ == "__main__":
    main()
