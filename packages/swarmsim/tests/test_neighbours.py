import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import swarmsim
from swarmsim import neighbours
from swarmsim.jit import kernel
from swarmsim.neighbours import fill, find_spans, make_grid, offset_to, slots


@kernel
def count_sightings(grid, radius, sightings):
    for i in range(len(grid.slot)):
        for span in range(find_spans(grid, i, radius)):
            for j in slots(grid, span):
                if offset_to(grid, span, i, j)[1] <= radius**2:
                    sightings[grid.agent[i], grid.agent[j]] += 1


def search(positions, world, wrap, radius):
    grid = make_grid(len(positions), world, wrap, radius)
    fill(grid, positions, positions)
    sightings = np.zeros((len(positions),) * 2, int)
    count_sightings(grid, radius, sightings)
    return sightings


@given(
    agents=st.sampled_from([1, 2, 9, 60, 400]),
    world=st.lists(st.floats(1, 40), min_size=2, max_size=3).map(tuple),
    wrap=st.booleans(),
    radius=st.one_of(st.floats(0, 4), st.floats(0, 100)),
)
@example(agents=400, world=(30.0, 30.0), wrap=True, radius=3.0)  # rows, across the wrap
@example(agents=400, world=(30.0, 30.0, 30.0), wrap=True, radius=3.0)  # layers too
@example(agents=400, world=(30.0, 30.0, 30.0), wrap=False, radius=3.0)
@example(agents=60, world=(10.0, 10.0), wrap=True, radius=6.0)  # beyond half the world
@example(agents=400, world=(4.0, 40.0), wrap=True, radius=3.0)  # on one axis only
@pytest.mark.compiled
def test_search_finds_each_brute_force_neighbour_exactly_once(offsets, agents, world, wrap, radius):
    positions = np.random.default_rng(agents).random((agents, len(world))) * world
    near = np.linalg.norm(offsets(positions, world, wrap), axis=2) <= radius
    np.fill_diagonal(near, False)
    np.testing.assert_array_equal(search(positions, world, wrap, radius), near)


@pytest.mark.parametrize("wrap", [True, False])
@pytest.mark.compiled
def test_agents_on_cell_edges_and_exactly_a_radius_apart_are_neighbours(offsets, wrap):
    lattice = np.indices((25, 25)).reshape(2, -1).T.astype(float)  # includes both far edges
    near = np.linalg.norm(offsets(lattice, (24.0, 24.0), wrap), axis=2) <= 2
    np.fill_diagonal(near, False)
    np.testing.assert_array_equal(search(lattice, (24.0, 24.0), wrap, 2.0), near)


@pytest.mark.parametrize("rule", swarmsim.RULES.values())
@pytest.mark.parametrize("tuning", [{"_STRIP_CANDIDATES": 10**9}, {"_CROWD": 0, "_BAND": 16}])
@pytest.mark.parametrize(("agents", "steps"), [(300, 1), pytest.param(800, 20, marks=pytest.mark.compiled)])
def test_the_layout_of_the_grid_changes_no_bit_of_a_run(monkeypatch, rule, tuning, agents, steps):
    setting = {"agents": agents, "steps": steps, "world": 12 * rule().reach}
    expected = swarmsim.simulate(rule(), **setting)
    for name, value in tuning.items():
        monkeypatch.setattr(neighbours, name, value)
    np.testing.assert_array_equal(swarmsim.simulate(rule(), **setting).positions, expected.positions)
