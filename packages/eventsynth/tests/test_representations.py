import math

import numpy as np
import pytest

from eventsynth import EventError, Events, add_noise, count_frames, time_surface, voxel_grid

EVENTS = Events([100, 125, 150, 200], [0, 0, 1, 0], [0, 0, 0, 0], [1, 1, 0, 1], 2, 1)


def test_count_frames_bin_by_time_polarity_and_pixel():
    assert count_frames(EVENTS, 50)[:, :, 0].tolist() == [
        [[0, 0], [2, 0]],
        [[0, 1], [0, 0]],
        [[0, 0], [1, 0]],
    ]
    assert count_frames(EVENTS, 100, 0, 200).sum((1, 2, 3)).tolist() == [0, 3]


def test_a_voxel_grid_shares_each_sign_between_neighbouring_times():
    assert voxel_grid(EVENTS, 3)[:, 0].tolist() == [[1.5, 0], [0.5, -1], [1, 0]]
    assert voxel_grid(EVENTS, 1)[:, 0].tolist() == [[3, -1]]


def test_a_time_surface_decays_from_each_pixel_s_newest_past_event():
    wanted = np.array([[0, math.exp(-0.5)], [math.exp(-1), 0]])
    assert time_surface(EVENTS, tau_us=50, at_us=175)[:, 0] == pytest.approx(wanted)


def test_no_events_give_zeros():
    none = EVENTS[:0]
    arrays = [
        count_frames(none, 10, 0, 20),
        voxel_grid(none, 3),
        time_surface(none, 10),
        count_frames(none, 10),
    ]
    assert [array.shape for array in arrays] == [(2, 2, 1, 2), (3, 1, 2), (2, 1, 2), (0, 2, 1, 2)]
    assert not any(array.any() for array in arrays)


def test_noise_comes_at_its_rate_and_leaves_the_signal(random_events, rows):
    events = random_events(100, 40, 30)
    noisy = add_noise(events, 10, seed=1)
    expected = 10 * 40 * 30 * (events.t[-1] - events.t[0]) / 1e6
    assert len(noisy) - 100 == pytest.approx(expected, abs=4 * math.sqrt(expected))
    assert noisy.p.mean() == pytest.approx(0.5, abs=0.02)
    assert set(rows(events)) <= set(rows(noisy))
    assert noisy == add_noise(events, 10, seed=1) != add_noise(events, 10, seed=2)


def test_hot_pixels_fire_far_more_than_the_rest(random_events):
    noisy = add_noise(random_events(100, 40, 30), hot_pixels=3, hot_rate_hz=500)
    assert (np.bincount(noisy.pixel) > 400).sum() == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: count_frames(EVENTS, 0.01), "bin_us must be a whole number"),
        (lambda: count_frames(EVENTS, 1, 0, 10**12), "limit"),
        (lambda: voxel_grid(EVENTS, 0), "bins"),
        (lambda: time_surface(EVENTS, 0), "tau_us"),
        (lambda: add_noise(EVENTS, -1), "rate_hz must be a number from 0"),
        (lambda: add_noise(EVENTS, 1e15), "chunk by chunk"),
    ],
)
def test_impossible_requests_are_refused(call, cause):
    with pytest.raises(EventError, match=cause):
        call()
