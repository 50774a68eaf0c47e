import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import swarmsim

ANGLES = np.linspace(0, 360, 12, endpoint=False)
RING = 3 * np.column_stack([np.cos(np.radians(ANGLES)), np.sin(np.radians(ANGLES))])


@given(arrays(float, 7, elements=st.floats(-np.pi, np.pi)), arrays(float, 7, elements=st.floats(0.01, 100)))
def test_heading_measures_follow_their_definitions_whatever_the_speeds(state, angles, speeds):
    run = state(np.zeros((7, 2)), np.column_stack([np.cos(angles), np.sin(angles)]) * speeds[:, None])
    mean = swarmsim.polarization(run) * np.exp(1j * np.radians(swarmsim.mean_heading(run)))
    assert_allclose(mean, np.exp(1j * angles).mean(), atol=1e-12)
    assert_allclose(swarmsim.heading_spread(run), max(np.sin(angles).std(), np.cos(angles).std()), atol=1e-7)


def test_agents_in_a_gap_or_at_rest_have_no_say_in_the_heading(state):
    run = state([(1, 1), (4, 5), (np.nan, np.nan)], [(0, 2), (0, 0), (np.nan, np.nan)])
    values = {name: value[0] for name, value in swarmsim.measure(run).items()}
    assert values == pytest.approx(
        {
            "tick": 0,
            "polarization": 1,
            "mean_heading": 90,
            "heading_spread": 0,
            "rotation": 0.6,  # the one that moves lies at (−3, −4) / 2 from the centre
            "nearest_neighbour_distance": 5,
        }
    )


@pytest.mark.filterwarnings("error")
def test_a_tick_with_nobody_measures_nan(state):
    values = swarmsim.measure(state([(np.nan, np.nan)], [(np.nan, np.nan)]))
    assert [name for name, value in values.items() if not np.isnan(value[0])] == ["tick"]


@pytest.mark.parametrize("centre", [(30, 30), (0.5, 70)])
@pytest.mark.parametrize(("degrees", "expected"), [(ANGLES + 90, 1), (ANGLES - 30, 0.5), (ANGLES * 0, 0)])
def test_rotation_is_the_share_of_motion_around_the_centre_even_across_the_wrap(
    state, centre, degrees, expected
):
    assert_allclose(swarmsim.rotation(state((RING + centre) % 71, degrees=degrees)), expected, atol=1e-12)


def test_a_mill_about_a_tilted_axis_has_rotation_one(state):
    plane = np.array([(1, 0, 1), (-1, 2**0.5, 1)]) / [[2**0.5], [2]]
    run = state(RING @ plane + 10, np.roll(RING, 3, axis=0) @ plane, wrap=False)
    assert_allclose(swarmsim.rotation(run), 1)


@pytest.mark.parametrize(("wrap", "expected"), [(True, (2 + 2 + 4) / 3), (False, (4 + 4 + 65) / 3)])
def test_nearest_neighbours_are_found_across_a_wrapping_edge_only(state, wrap, expected):
    run = state([(1, 5), (5, 5), (70, 5)], degrees=[0, 0, 0], wrap=wrap)
    assert_allclose(swarmsim.nearest_neighbour_distance(run), expected)


@pytest.mark.parametrize("tree_agents", [0, 100])
@pytest.mark.parametrize("wrap", [True, False])
@pytest.mark.parametrize("world", [(9, 5), (9, 5, 7)])
def test_nearest_neighbours_are_those_of_a_brute_force_search(
    monkeypatch, state, offsets, tree_agents, wrap, world
):
    monkeypatch.setattr("swarmsim.measures._TREE_AGENTS", tree_agents)
    seen = np.random.default_rng(0).random((20, len(world))) * world
    distances = np.sort(np.linalg.norm(offsets(seen, world, wrap), axis=2))[:, 1]
    positions = np.insert(seen, 3, np.nan, axis=0)
    run = state(positions, positions, world=world, wrap=wrap)
    assert_allclose(swarmsim.nearest_neighbour_distance(run), distances.mean())


def pair(aligned):
    velocities = np.array([[(1, 0), (1 if same else -1, 0)] for same in aligned]).reshape(-1, 2, 2)
    return swarmsim.Run(np.zeros_like(velocities), velocities, 10, True)


def test_convergence_needs_the_first_tick_and_fifty_more():
    run = pair([False] * 5 + [True] * 50 + [False] + [True] * 51)
    assert swarmsim.convergence_time(run) == 56
    assert swarmsim.convergence_time(run[20:]) == 56
    assert swarmsim.convergence_time(run[:-1]) is None


@given(st.lists(st.booleans(), max_size=20), st.integers(0, 4))
def test_convergence_is_where_a_text_search_finds_the_first_long_stretch(aligned, hold):
    found = bytes(aligned).find(b"\1" * (hold + 1))
    assert swarmsim.convergence_time(pair(aligned), hold=hold) == (None if found < 0 else found)
