import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal

import swarmsim
from swarmsim import render, rendering

AREAS = {"arrow": 0.8 * 0.36, "triangle": 0.3, "disc": np.pi / 4, "ellipse": 0.4 * np.pi / 4}


@given(st.floats(0, 32), st.floats(0, 32), st.floats(0, 360), st.sampled_from(list(AREAS)))
def test_an_agents_light_equals_its_area_anywhere_in_a_wrapping_world(state, x, y, degrees, shape):
    frame = render(state([(x, y)], degrees=[degrees], world=32), 64, agent_length=5, shape=shape)
    assert frame.sum() / 220 == pytest.approx(AREAS[shape] * 10**2, rel=0.02)


@pytest.mark.parametrize("degrees", [0, 37, 90, 200])
def test_default_pixels_match_a_supersampled_arrowhead(state, degrees):
    frame = render(state([(2.3, 1.6)], degrees=[degrees], world=4), 8)[0]
    corners = 1.5 * np.array([0.5, -0.5 + 0.36j, -0.3, -0.5 - 0.36j]) * np.exp(1j * np.radians(degrees))
    outline = Path(np.column_stack([corners.real + 2.3, corners.imag + 1.6]))
    y, x = (np.indices((512, 512)).reshape(2, -1) + 0.5) / 128
    covered = outline.contains_points(np.column_stack([x, y])).reshape(8, 64, 8, 64).mean(axis=(1, 3))
    assert_allclose(frame, 220 * covered, atol=1.5)


@pytest.mark.parametrize(("wrap", "far_corner"), [(True, 220), (False, 0)])
def test_an_agent_in_a_corner_shows_in_the_opposite_one_only_if_the_world_wraps(state, wrap, far_corner):
    frame = render(state([(0, 0)], degrees=[0], world=8, wrap=wrap), 64, shape="disc")[0]
    assert (frame[0, 0], frame[-1, -1]) == (220, far_corner)


def test_dark_agents_on_a_bright_background_do_not_darken_where_they_overlap(state):
    frame = render(state([(4, 4)] * 2, degrees=[0, 0], world=8), 64, brightness=40, background=200)[0]
    assert (frame[32, 32], frame.min(), frame[0, 0]) == (40, 40, 200)


@pytest.mark.parametrize(("size", "shape"), [(100, (50, 100)), ((30, 70), (70, 30)), (1, (1, 1))])
def test_frames_keep_the_worlds_proportions_unless_both_sides_are_given(size, shape):
    frames = render(swarmsim.simulate(swarmsim.Boids(), steps=2, world=(40, 20, 90)), size)
    assert (frames.shape, frames.dtype) == ((3, *shape), np.uint8)


def test_frames_between_ticks_take_the_short_way_across_the_wrap(state):
    start = state([(7.5, 4)], [(1, 0)], world=8)
    slow, fast = (swarmsim.simulate(swarmsim.NetLogo(speed=1 / n), steps=2 * n, start=start) for n in (4, 1))
    assert_allclose(render(fast, 32, frames_per_tick=4), render(slow, 32), atol=1)


def test_frames_one_by_one_equal_the_frames_at_once(monkeypatch):
    monkeypatch.setattr(rendering, "_BATCH_BYTES", 3 * 2 * 16 * 16)
    run = swarmsim.simulate(swarmsim.NetLogo(), steps=10)
    assert_array_equal(
        list(rendering.iter_frames(run, 16, frames_per_tick=2)), render(run, 16, frames_per_tick=2)
    )


@pytest.mark.parametrize("lost", [np.nan, np.inf, -1e300, 1e9])
def test_an_agent_that_is_nowhere_in_the_world_is_not_drawn(state, lost):
    assert not render(state([(lost, 3)], [(lost, 0)])).any()


@pytest.mark.parametrize(
    "options",
    [
        {"size": 0},
        {"size": 8193},
        {"frames_per_tick": 1001},
        {"shape": "fish"},
        {"brightness": 256},
        {"agent_length": np.nan},
        {"agent_length": 1e9},
    ],
)
def test_bad_options_are_refused_by_name(state, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        render(state([(1, 1)], degrees=[0]), **options)


def test_more_frames_than_fit_in_memory_are_refused():
    with pytest.raises(MemoryError, match="piece by piece"):
        render(swarmsim.simulate(swarmsim.NetLogo(), agents=1), 8192, frames_per_tick=1000)


def test_a_size_of_three_sides_is_refused_by_name():
    with pytest.raises(ValueError, match=r"size must be .*\(width, height\)"):
        swarmsim.render(swarmsim.simulate(swarmsim.Boids(), steps=0), (64, 64, 64))
