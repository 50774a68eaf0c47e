import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eventsynth
from evmap.data.stream import Stream
from evmap.opening import guess_scale, median_speed
from evmap.scale import Scale
from evmap.tracing.descriptors import FEATURES, MIRROR, describe
from evmap.tracing.onsets import onsets
from evmap.tracing.tracer import LAGS, MAX_TRACKS, trace

quick = settings(derandomize=True, database=None, max_examples=25, deadline=None)
END = np.array([LAGS])


def arc(heading, turn, start=(30.0, 30.0), speed=1.0):
    """Return an agent's positions at each tick, and a small square of onsets around each."""
    headings = heading + turn * np.arange(LAGS)
    path = start + speed * np.cumsum(np.stack([np.cos(headings), np.sin(headings)], 1), 0)
    corners = np.array([(-0.3, -0.3), (-0.3, 0.3), (0.3, -0.3), (0.3, 0.3)])
    return path, np.column_stack(
        [(path[:, None] + corners).reshape(-1, 2), np.repeat(np.arange(LAGS) + 0.1, 4)]
    )


def test_only_the_first_event_of_a_burst_of_the_leading_polarity_is_an_onset():
    t, x, p = [0, 1000, 1500, 2000, 4000], [2, 2, 4, 2, 2], [1, 1, 0, 1, 1]
    stream = Stream.of(eventsynth.Events(t, x, [6] * 5, p, 8, 8))
    assert onsets(stream, Scale(3.0, 1.0))[0].tolist() == [[1, 3, 0], [1, 3, 4]]
    assert onsets(stream, Scale(3.0, 1.0, bright=False))[0].tolist() == [[2, 3, 1.5]]


@quick
@given(st.floats(0, 6.28), st.floats(-0.12, 0.12), st.floats(0.6, 1.4))
def test_a_lone_agent_is_traced_along_its_arc(heading, turn, speed):
    path, points = arc(heading, turn, speed=speed)
    tracks, counts = trace(points, 0.3, END, 60.0, 60.0)
    assert counts.tolist() == [1]
    assert np.abs(tracks[0, ::-1, :2] - path).max() < 0.25


def test_descriptors_ignore_rotation_and_flip_in_a_mirror():
    paths = [arc(0.3, 0.08)[0], arc(1.0, -0.05, (33.0, 27.0))[0]]
    tracks = np.ones((2, LAGS, 5), np.float32)
    tracks[..., :2] = np.array(paths)[:, ::-1]

    def described(matrix):
        moved = tracks.copy()
        moved[..., :2] = tracks[..., :2] @ np.array(matrix)
        return describe(moved, np.array([2]), END, 0.3)

    original = described([[1, 0], [0, 1]])
    assert np.abs(original[:, MIRROR < 0]).max() > 0.5
    assert described([[0.6, 0.8], [-0.8, 0.6]])[:, :FEATURES] == pytest.approx(
        original[:, :FEATURES], abs=1e-3
    )
    assert described([[1, 0], [0, -1]]) == pytest.approx(original * MIRROR, abs=1e-3)


@quick
@given(st.integers(0, 2**32), st.integers(0, 3000), st.integers(1, 300), st.floats(1, 40))
def test_any_events_give_finite_descriptors(seed, count, side, agent_px):
    rng = np.random.default_rng(seed)
    columns = np.sort(rng.integers(16_000, size=count)), *rng.integers(side, size=(2, count))
    stream = Stream.of(eventsynth.Events(*columns, rng.integers(2, size=count), side, side))
    scale, ends = Scale(agent_px, 1.0), np.array([4, 16])
    points, area = onsets(stream, scale)
    tracks, counts = trace(points, area, ends, side / scale.unit_px, side / scale.unit_px)
    descriptors = describe(tracks, counts, ends, area)
    assert len(descriptors) == counts.sum()
    assert np.isfinite(descriptors.astype(np.float16)).all()


def test_no_more_agents_than_the_limit_are_traced():
    points = np.concatenate([arc(0, 0, (20.0 * (n % 33), 8.0 * (n // 33) + 1))[1] for n in range(33 * 33)])
    points = points[np.argsort(points[:, 2])]
    assert trace(points, 0.3, END, 700.0, 300.0)[1].tolist() == [MAX_TRACKS] == [1024]


@pytest.mark.parametrize("agent_px", [None, 3.0])
def test_the_opening_gives_the_agents_shade_and_speed(agent_px):
    t, agent, across = np.mgrid[0:16, 0:4, 0:2].reshape(3, -1)  # dark bars that move 2 px a millisecond
    window = Stream.of(eventsynth.Events(500 * t, t + 1, 12 * agent + across, 0 * t, 20, 40))
    scale = guess_scale(window, 8.0, agent_px)
    assert not scale.bright
    assert scale.unit_px / scale.tick_ms == pytest.approx(2, rel=0.1)
    assert median_speed(window, 1.0, scale) is None
