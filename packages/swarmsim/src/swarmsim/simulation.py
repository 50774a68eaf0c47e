"""Running a rule."""

import numpy as np

from swarmsim.rules.netlogo import NetLogo
from swarmsim.run import Run


def simulate(rule: NetLogo, agents: int = 100, steps: int = 300, seed: int = 0, world: float = 71.0) -> Run:
    """Run a rule from a random start."""
    rng = np.random.default_rng(seed)
    size = np.full(2, float(world))
    positions, velocities = np.empty((2, steps + 1, agents, 2))
    positions[0] = rng.random((agents, 2)) * size
    directions = rng.standard_normal((agents, 2))
    velocities[0] = directions / np.linalg.norm(directions, axis=1, keepdims=True) * rule.speed
    rule.advance(positions, velocities, size, rng)
    return Run(positions, velocities, tuple(size.tolist()), True)
