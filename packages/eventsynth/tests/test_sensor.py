import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from eventsynth import EventError, Sensor, convert


def pixel(*levels):
    return np.array(levels, np.uint8).reshape(-1, 1, 1)


def still(grey, frames, side=48):
    return np.full((frames, side, side), grey, np.uint8)


def test_each_event_has_its_own_crossing_time(ideal):
    # ln 2 = 0.693 crosses 0.2, 0.4 and 0.6 at 28.9%, 57.7% and 86.6% of the way.
    events = convert(pixel(100, 200), fps=1000, sensor=ideal())
    assert (events.t.tolist(), events.p.tolist()) == ([289, 578, 866], [1, 1, 1])


def test_v2e_timing_spaces_events_by_the_busiest_pixel(ideal, rows):
    frames = np.array([[[100, 100]], [[230, 70]]], np.uint8)  # 4.16 thresholds up, and 1.78 down
    events = convert(frames, fps=1000, sensor=ideal(timing="v2e"))
    assert rows(events) == [(250, 0, 0, 1), (250, 1, 0, 0), (500, 0, 0, 1), (750, 0, 0, 1), (1000, 0, 0, 1)]


def test_the_response_is_linear_near_black(ideal):
    # Ten grey levels are 10 ln(20) / 20 = 1.498, wherever they lie below 20.
    assert [len(convert(pixel(low, low + 10), fps=10, sensor=ideal())) for low in (0, 10)] == [7, 7]


def test_hdr_frames_are_taken_as_log_intensity(ideal):
    frames = np.array([-3.0, -1.9]).reshape(2, 1, 1)
    assert convert(frames, fps=10, sensor=ideal(hdr=True)).p.tolist() == [1] * 5


def test_the_remainder_carries_over_between_frames(ideal):
    events = convert(pixel(100, 115, 130), fps=1000, sensor=ideal())
    assert events.t.tolist() == [1000 + math.ceil(1000 * (0.2 - math.log(1.15)) / math.log(130 / 115))]


@pytest.mark.parametrize("grey", [40, 240])
def test_dark_pixels_respond_more_slowly(ideal, grey):
    events = convert(pixel(grey * 5 // 8, *[grey] * 2000), fps=10_000, sensor=ideal(cutoff_hz=10))
    tau_us = 1e6 / (2 * math.pi * 10 * (grey + 20) / 275)
    assert events.t[0] == pytest.approx(-tau_us * math.log(1 - 0.2 / math.log(1.6)), rel=0.01)


def test_the_refractory_period_postpones_events(ideal):
    events = convert(pixel(100, 200, 200), fps=1000, sensor=ideal(refractory_period_s=0.0005))
    assert events.t.tolist() == [289, 789, 1289]


def test_v2e_timing_drops_slots_inside_the_refractory_period(ideal):
    events = convert(pixel(100, 200, 200), fps=1000, sensor=ideal(refractory_period_s=0.0005, timing="v2e"))
    assert events.t.tolist() == [333, 1000, 2000]


def first_times(events):
    return events.t[np.unique(events.pixel, return_index=True)[1]]


def test_thresholds_spread_among_pixels(ideal):
    frames = np.concatenate([still(50, 1), still(200, 1)])
    thresholds = first_times(convert(frames, fps=1, sensor=ideal(sigma_thres=0.03))) / 1e6 * math.log(4)
    assert (thresholds.mean(), thresholds.std()) == pytest.approx((0.2, 0.03), rel=0.05)


@pytest.mark.compiled
def test_a_slow_leak_survives_a_high_frame_rate(ideal):
    # A frame's leak, 2e-7, is less than half a float32 step of ln 200.
    events = convert(still(200, 1_050_000, side=1), fps=100_000, sensor=ideal(leak_rate_hz=0.1))
    assert (events.t.tolist(), events.p.tolist()) == ([pytest.approx(10e6, rel=0.02)], [1])


@pytest.mark.compiled
def test_leak_rates_spread_log_normally(ideal):
    events = convert(still(100, 300), fps=100, sensor=ideal(leak_rate_hz=1, noise_rate_cov_decades=0.1))
    decades = np.log10(first_times(events) / 1e6)
    assert (decades.mean(), decades.std()) == pytest.approx((0, 0.1), abs=0.006)


@pytest.mark.compiled
def test_leak_jitter_adds_up_as_a_random_walk(ideal):
    events = convert(still(100, 130), fps=100, sensor=ideal(leak_rate_hz=1, leak_jitter_fraction=0.3))
    assert first_times(events).std() == pytest.approx(0.3 * 10_000 * math.sqrt(100), rel=0.1)


@pytest.mark.parametrize("timing", ["crossing", "v2e"])
@pytest.mark.parametrize("grey", [0, 255])
@pytest.mark.compiled
def test_shot_noise_is_even_and_falls_with_brightness(ideal, grey, timing):
    events = convert(still(grey, 501, side=80), fps=500, sensor=ideal(shot_noise_rate_hz=8, timing=timing))
    expected = 80 * 80 * 4 * (1 - 0.75 * (grey + 20) / 275)
    assert np.bincount(events.p) == pytest.approx([expected] * 2, abs=4 * math.sqrt(expected))
    per_pixel = np.bincount(events.pixel, minlength=6400)
    assert per_pixel.var() == pytest.approx(per_pixel.mean(), rel=0.1)


@pytest.mark.compiled
def test_photoreceptor_noise_matches_a_plain_simulation(ideal):
    sensor = ideal(shot_noise_rate_hz=5, cutoff_hz=30, photoreceptor_noise=True)
    gain, rms = 2 * math.pi * 30 / 1000, 0.2 / 3.111  # the fit's value at 5 Hz of 30
    noise, memory, count = np.zeros(48 * 48), np.zeros(48 * 48), 0
    for white in np.random.default_rng(1).normal(0, rms * math.sqrt((2 - gain) / gain), (1000, 48 * 48)):
        noise += gain * (white - noise)
        steps = np.trunc((noise - memory) / 0.2)
        memory, count = memory + 0.2 * steps, count + np.abs(steps).sum()
    assert len(convert(still(100, 1001), fps=1000, sensor=sensor)) == pytest.approx(count, rel=0.1)


@pytest.mark.compiled
def test_photoreceptor_noise_stays_bounded_at_low_frame_rates(ideal):
    sensor = ideal(shot_noise_rate_hz=5, cutoff_hz=300, photoreceptor_noise=True)
    assert len(convert(still(100, 31), fps=30, sensor=sensor)) < 5 * 48 * 48


@given(arrays(np.uint8, (6, 3, 5)), st.sampled_from(["crossing", "v2e"]), st.sampled_from([0.1, 30, 5000]))
def test_events_add_up_to_the_change_in_log_intensity(ideal, frames, timing, fps):
    events = convert(frames, fps=fps, sensor=ideal(timing=timing))
    ends = frames[[0, -1]].reshape(2, -1).astype(float)
    level = np.where(ends <= 20, ends * math.log(20) / 20, np.log(np.maximum(ends, 1)))
    net = np.bincount(events.pixel, 2.0 * events.p - 1, minlength=15)
    assert np.abs(0.2 * net - (level[1] - level[0])).max() < 0.2001
    assert (np.diff(events.t) >= 0).all()


@given(arrays(np.uint8, (6, 3, 5)), st.integers(1, 3000))
def test_no_pixel_fires_within_its_refractory_period(ideal, frames, period_us):
    events = convert(frames, fps=1000, sensor=ideal(refractory_period_s=period_us / 1e6))
    assert all((np.diff(events.t[events.pixel == i]) >= period_us).all() for i in range(15))


@pytest.mark.filterwarnings("ignore")
@given(
    st.fixed_dictionaries(
        dict.fromkeys(["cutoff_hz", "leak_rate_hz", "shot_noise_rate_hz"], st.sampled_from([1e-9, 1e6]))
        | dict.fromkeys(["refractory_period_s", "leak_jitter_fraction"], st.sampled_from([0, 1e6]))
        | dict.fromkeys(["pos_thres", "neg_thres", "sigma_thres"], st.sampled_from([0.01, 100]))
        | dict.fromkeys(["photoreceptor_noise", "hdr"], st.booleans())
        | {"timing": st.sampled_from(["crossing", "v2e"]), "noise_rate_cov_decades": st.sampled_from([0, 3])}
    ),
    st.sampled_from([0, 1, 2**31 - 1]),
)
def test_any_accepted_sensor_keeps_events_on_its_pixels_and_between_its_frames(settings, gap_us):
    frames = np.array([[[0, 255]], [[255, 0]]], np.uint8)
    events = convert(frames, times_us=[0, gap_us], sensor=Sensor(**settings))
    assert set(events.pixel.tolist()) <= {0, 1}
    assert (np.diff(events.t, prepend=0, append=gap_us) >= 0).all()


def test_an_explicit_setting_wins_over_a_preset():
    sensor = Sensor.preset("noisy", cutoff_hz=100)
    assert (sensor.cutoff_hz, sensor.shot_noise_rate_hz, sensor.sigma_thres) == (100, 5, 0.05)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Sensor(pos_thres=0), "pos_thres"),
        (lambda: Sensor(leak_rate_hz=math.nan), "leak_rate_hz"),
        (lambda: Sensor(timing="exact"), "'crossing' or 'v2e'"),
        (lambda: Sensor(photoreceptor_noise=True, cutoff_hz=0), "cutoff_hz above 0"),
        (lambda: Sensor.preset("dirty"), "clean or noisy"),
    ],
)
def test_impossible_sensors_are_refused(make, cause):
    with pytest.raises(EventError, match=cause):
        make()


@pytest.mark.realdata
@pytest.mark.parametrize("case", ["ideal", "leak", "low_pass", "refractory", "uneven_thresholds"])
def test_v2e_timing_reproduces_v2e(real_data, rows, case):
    stored = np.load(real_data / "v2e" / f"{case}.npz")
    sensor = Sensor(**json.loads(str(stored["settings"])), timing="v2e")
    period_us = 10**6 // int(stored["fps"])
    ours, theirs = (
        Counter(((t - 2) // period_us, *rest) for t, *rest in events)
        for events in (
            rows(convert(stored["frames"], fps=float(stored["fps"]), sensor=sensor)),
            stored["events"].tolist(),
        )
    )
    assert (ours & theirs).total() >= 0.995 * max(ours.total(), theirs.total())


@pytest.mark.realdata
def test_noise_counts_match_v2e(real_data):
    for case in json.loads((real_data / "v2e" / "noise_counts.json").read_text()):
        sensor = Sensor(**case["settings"], timing="v2e")
        events = convert(still(case["grey"], case["frames"], side=64), fps=case["fps"], sensor=sensor)
        for ours, theirs in zip(
            np.bincount(events.p, minlength=2), (case["off_events"], case["on_events"]), strict=True
        ):
            # v2e calibrates photoreceptor noise on a short unseeded sample, so its count varies by 15%.
            spread = 0.15 * theirs if case["case"] == "photoreceptor" else math.sqrt(2 * theirs)
            assert abs(ours - theirs) <= 3 * spread, case
