import numpy as np
import pytest

import swarmsim
from swarmsim import Reynolds


def test_a_pair_accelerates_as_worked_by_hand(state):
    start = state([(10, 10), (12, 10)], [(0, 0), (0, 1)])
    run = swarmsim.simulate(Reynolds(1, 1, 1, speed=9), steps=1, start=start)
    # The first has A = (0, 1), C = (2, 0), S = (−0.5, 0). The second still sees the first at rest.
    np.testing.assert_allclose(run.velocities[1], [(1.5, 1), (-1.5, 1)], atol=1e-8)


@pytest.mark.parametrize("world", [(30, 20), (15, 15, 15)])
def test_reynolds_follows_the_published_equations_up_to_the_speed_limit(offsets, world):
    rule = Reynolds(alignment=0.05, cohesion=0.1, separation=0.3, speed=0.7)
    run = swarmsim.simulate(rule, agents=60, steps=10, world=world)
    for tick in range(10):
        toward, expected = offsets(run.positions[tick], world, True), run.velocities[tick].copy()
        for i, distances in enumerate(np.linalg.norm(toward, axis=2)):
            if (near := (distances > 0) & (distances <= 5)).any():
                expected[i] += 0.05 * run.velocities[tick, near].mean(axis=0) + 0.1 * toward[i, near].mean(
                    axis=0
                )
                expected[i] -= 0.3 * (toward[i, near] / distances[near, None] ** 2).sum(axis=0)
        expected /= np.maximum(1, np.linalg.norm(expected, axis=1, keepdims=True) / 0.7)
        np.testing.assert_allclose(run.velocities[tick + 1], expected, atol=1e-8)
