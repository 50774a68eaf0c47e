import numpy as np
import pytest

from eventsynth import (
    EventError,
    Events,
    Sensor,
    Video,
    add_noise,
    convert,
    count_frames,
    read,
    time_surface,
    view,
    voxel_grid,
    write,
)

FRAMES = np.array([[[0]], [[255]]], np.uint8)
EVENTS = Events([100, 125, 150], [0, 0, 1], [0, 0, 0], [1, 1, 0], 2, 1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: convert(FRAMES, fps=10, sensor="clean"), r"Sensor\.preset"),
        (lambda: Video(list(FRAMES), fps=10), "a path or a NumPy array, not list"),
        (lambda: read(None), "path must be"),
        (lambda: read("a.csv", columns=list("txyp")), "letters such as"),
        (lambda: read("a.csv", start=5), "no option 'start'"),
        (lambda: view(EVENTS.to_numpy(), "a.png"), "Events or the path"),
        (lambda: voxel_grid(EVENTS.to_numpy(), 2), "from_numpy, not ndarray"),
        (lambda: add_noise("a.h5", 1), r"eventsynth\.read"),
        (lambda: Events.concatenate([EVENTS, None]), "not NoneType"),
        (lambda: Events.from_numpy([1], 2, 1), "structured"),
    ],
)
def test_the_wrong_kind_of_object_is_told_what_is_wanted(call, cause):
    with pytest.raises(TypeError, match=cause):
        call()


@pytest.mark.parametrize("wrong", ["7", [1, 2], np.ones(3), np.nan])
@pytest.mark.parametrize(
    ("name", "call"),
    [
        *((name, lambda **given: convert(FRAMES, **{"fps": 1} | given)) for name in ("fps", "white", "seed")),
        *((name, lambda **given: Video(FRAMES, **given)) for name in ("stop_s", "crop", "batch_frames")),
        ("start_us", lambda **given: read("a.h5", **given)),
        ("stop_us", EVENTS.between),
        ("bin_us", lambda **given: count_frames(EVENTS, **given)),
        ("at_us", lambda **given: time_surface(EVENTS, 5, **given)),
        ("hot_pixels", lambda **given: add_noise(EVENTS, **given)),
    ],
)
def test_what_is_not_a_number_is_refused_by_name(name, call, wrong):
    with pytest.raises(EventError, match=name):
        call(**{name: wrong})


def test_a_word_is_not_taken_for_true():
    with pytest.raises(EventError, match="True or False"):
        Sensor(hdr="no")


def test_fractional_and_infinite_times_select_as_comparisons_would(tmp_path):
    write(tmp_path / "a.h5", EVENTS)
    assert EVENTS.between(100.5, 150.5).t.tolist() == [125, 150]
    assert read(tmp_path / "a.h5", start_us=-np.inf, stop_us=np.inf) == EVENTS


@pytest.mark.parametrize(
    ("call", "within", "past"),
    [
        (lambda side: Events([], [], [], [], side, 1), 8192, 8193),
        (lambda t: Events([t], [0], [0], [0], 1, 1), 2**62, 2**62 + 1),
        (lambda fps: Video(FRAMES, fps=fps), 1e6, 1.1e6),
        (lambda fps: Video(FRAMES, fps=fps), 1e-3, 9e-4),
        (lambda slowdown: Video(FRAMES, slowdown=slowdown), 1e9, 2e9),
        (lambda white: convert(FRAMES, fps=1, white=white), 1e30, 2e30),
        (lambda threshold: Sensor(pos_thres=threshold), 0.01, 0.009),
        (lambda threshold: Sensor(neg_thres=threshold), 100, 101),
        (lambda hz: Sensor(cutoff_hz=hz), 1e6, 1.1e6),
        (lambda decades: Sensor(noise_rate_cov_decades=decades), 3, 3.1),
    ],
)
def test_each_limit_lies_where_it_is_stated(call, within, past):
    call(within)
    with pytest.raises(EventError):
        call(past)


def test_a_pixel_s_events_past_4096_come_after_the_next_frame(ideal):
    frames = np.array([0.0, 50.005, 50.005]).reshape(3, 1, 1)  # 5,000 thresholds
    events = convert(frames, fps=1, sensor=ideal(hdr=True, pos_thres=0.01))
    assert len(events.between(None, 10**6 + 1)) == 4096
    assert len(events) == pytest.approx(5000, abs=2)


def test_at_most_63_frames_are_interpolated_for_motion(blob):
    (batch,) = Video(blob([20, 24]), fps=1, max_motion_px=1e-3).batches()
    assert np.count_nonzero(~batch.original) == 63
