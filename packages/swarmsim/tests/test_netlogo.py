import numpy as np
import pytest

import swarmsim
from swarmsim import NetLogo


def headings_after_a_tick(rule, start, seed=0):
    vx, vy = swarmsim.simulate(rule, steps=1, seed=seed, start=start).velocities[1].T
    return np.degrees(np.arctan2(vy, vx))


@pytest.mark.parametrize(
    ("rule", "positions", "degrees", "expected"),
    [
        pytest.param(NetLogo(), [(10, 10), (15.1, 10)], [20, 90], [20, 90], id="unseen: no turn"),
        pytest.param(NetLogo(2, 0), [(10, 10), (13, 10)], [0, 90], [2, 88], id="align"),
        pytest.param(NetLogo(2, 0), [(10, 10), (13, 10)], [170, -170], [172, -172], id="align the short way"),
        pytest.param(NetLogo(0, 3), [(10, 10), (10, 13)], [0, 0], [3, -3], id="cohere"),
        pytest.param(NetLogo(0, 3), [(10, 1), (10, 69)], [0, 0], [-3, 3], id="cohere across the wrap"),
        pytest.param(NetLogo(0, 3), [(10, 10), (13, 10)], [2, 179], [0, 180], id="cohere stops on target"),
        pytest.param(NetLogo(5, 3), [(10, 10), (10, 7)], [0, 40], [5 - 3, 35 + 3], id="align and cohere"),
        pytest.param(NetLogo(), [(10, 10), (10.3, 10)], [0, 40], [-1.5, 41.5], id="separate only"),
        pytest.param(NetLogo(), [(10, 10), (10, 10)], [0, 40], [-1.5, 41.5], id="coincident"),
        pytest.param(NetLogo(2, 0), [(10, 10), (10.5, 10)], [0, 40], [2, 38], id="at minimum separation"),
    ],
)
def test_a_pair_turns_as_worked_by_hand(state, rule, positions, degrees, expected):
    turned = headings_after_a_tick(rule, state(positions, degrees=degrees))
    np.testing.assert_allclose((turned - expected + 180) % 360, 180, atol=1e-7)


def test_cohesion_follows_unit_vectors_not_the_centre_of_mass(state):
    start = state([(10, 10), (11, 10), (10, 14)], degrees=[44, 0, 0])
    assert headings_after_a_tick(NetLogo(0, 3), start)[0] == pytest.approx(45)


def test_separation_heeds_only_the_nearest(state):
    start = state([(10, 10), (10.4, 10), (9.8, 10)], degrees=[0, 40, -40])
    assert headings_after_a_tick(NetLogo(), start)[0] == pytest.approx(1.5)


def test_the_second_to_turn_sees_the_first_ones_new_heading_and_either_may_be_first(state):
    start = state([(10, 10), (10.3, 10)], degrees=[0, 0.5])
    outcomes = [tuple(headings_after_a_tick(NetLogo(), start, seed).round(6)) for seed in range(200)]
    # The first turns away by the 0.5° between them, and the second by the 1° that is then between them.
    assert set(outcomes) == {(-0.5, 1.5), (-1.0, 1.0)}
    assert 75 < outcomes.count((-0.5, 1.5)) < 125


@pytest.mark.parametrize(("strength", "median"), [(1.5, 341), (3.0, 189), (5.0, 132)])
@pytest.mark.compiled
def test_convergence_medians_match_an_independent_implementation(strength, median):
    rule = NetLogo(max_align_turn=strength)
    times = swarmsim.simulate_many(rule, range(120), steps=2 * median, keep=swarmsim.convergence_time)
    # Both medians are uncertain by about 10%.
    assert np.median([np.inf if time is None else time for time in times]) == pytest.approx(median, rel=0.2)
