import agentpy as ap
import numpy as np
import pytest

import swarmsim
from swarmsim import Boids


def step_on_agentpy_space(rule, positions, velocities, world, wrap):
    """Take one tick with an agent object for each bird and AgentPy's own search and walls."""
    model = ap.Model()
    space = ap.Space(model, world, torus=wrap)
    birds = ap.AgentList(model, len(positions))
    space.add_agents(birds, list(positions.copy()))
    for bird, velocity in zip(birds, velocities, strict=True):
        bird.velocity = velocity.copy()
    sides = np.array(world)

    def toward(bird, other):
        difference = space.positions[other] - space.positions[bird]
        return (difference + sides / 2) % sides - sides / 2 if wrap else difference

    for bird in birds:
        change = np.zeros(len(world))
        if mates := list(space.neighbors(bird, rule.outer_radius)):
            change += rule.cohesion_strength * np.mean([toward(bird, mate) for mate in mates], axis=0)
            change += rule.alignment_strength * np.mean([m.velocity - bird.velocity for m in mates], axis=0)
        for other in space.neighbors(bird, rule.inner_radius):
            change -= rule.separation_strength * toward(bird, other)
        if not wrap:
            change += rule.border_strength * (space.positions[bird] < rule.border_distance)
            change -= rule.border_strength * (space.positions[bird] > sides - rule.border_distance)
        bird.velocity += change
        bird.velocity *= rule.speed / np.linalg.norm(bird.velocity)
    for bird in birds:
        space.move_by(bird, bird.velocity)
    return [space.positions[bird] for bird in birds], [bird.velocity for bird in birds]


@pytest.mark.parametrize("world", [(50, 50), (30, 25, 35)])
@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("rule", [Boids(), Boids(speed=2.5, border_strength=0.1, outer_radius=2)])
def test_boids_agree_step_by_step_with_a_per_agent_model(rule, world, wrap):
    run = swarmsim.simulate(rule, agents=60, steps=15, seed=1, world=world, wrap=wrap)
    positions, velocities = run.positions[0], run.velocities[0]
    for tick in range(1, len(run)):
        positions, velocities = map(np.array, step_on_agentpy_space(rule, positions, velocities, world, wrap))
        np.testing.assert_allclose(run.positions[tick], positions, atol=1e-7)
        np.testing.assert_allclose(run.velocities[tick], velocities, atol=1e-7)


@pytest.mark.compiled
def test_boids_without_interaction_fly_straight_where_there_are_no_walls():
    run = swarmsim.simulate(Boids().without_interaction(), steps=50, wrap=True)
    np.testing.assert_allclose(run.velocities[-1], run.velocities[0])


def test_a_boid_whose_urges_cancel_its_velocity_keeps_its_heading(state):
    start = state([(5, 25)], [(-1, 0)], world=50, wrap=False)
    assert swarmsim.simulate(Boids(border_strength=1), steps=1, start=start).velocities[1].tolist() == [
        [-1, 0]
    ]
