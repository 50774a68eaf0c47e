import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import eventsynth
import evmap
import swarmsim
from evmap.data.filming import film
from evmap.predictor import FLOCK_COLUMNS
from evmap.shipped import WEIGHTS
from trainkit.errors import UserError


@pytest.fixture(scope="module")
def timeline(events):
    return evmap.Predictor().predict(events)


def test_the_shipped_model_finds_a_flock_s_scale_strength_and_polarization(timeline, flock):
    assert timeline.attrs == {
        "scale": {"agent_px": 1.5 * 128 / 71, "tick_ms": 1, "bright": True},
        "zero_us": 0,
        "note": None,
    }
    last = timeline.iloc[-1]
    assert last["strength"] == pytest.approx(4, rel=0.08)
    assert last["strength_deg_per_s"] == pytest.approx(4000, rel=0.08)
    assert last["strength_low"] < last["strength"] < last["strength_high"]
    assert last["t_ms"] < last["convergence_low_ms"] < last["convergence_ms"] < last["convergence_high_ms"]
    assert last["interacting"] > 0.9
    truth = swarmsim.polarization(flock)[timeline["t_ms"].round().astype(int)]
    assert np.abs(timeline["polarization"] - truth).mean() < 0.08


def test_the_shipped_checkpoint_of_format_1_gives_the_same_rows_as_a_whole_model(events, timeline):
    pd.testing.assert_frame_equal(evmap.Predictor(WEIGHTS).predict(events), timeline, check_exact=True)


@settings(
    derandomize=True, database=None, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.floats(0, 1), max_size=30))
def test_any_cutting_of_a_stream_gives_the_same_rows(events, timeline, shares):
    cuts = [0, *sorted(int(share**3 * len(events)) for share in shares), len(events)]
    predictor = evmap.Predictor()
    rows = [predictor.update(events[start:stop]) for start, stop in itertools.pairwise(cuts)]
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), timeline, check_exact=True)


def test_a_row_is_known_from_its_own_time(events, timeline):
    for rows in (1, 6):
        first_later = np.searchsorted(events.t, timeline["t_ms"][rows - 1] * 1000 - 1e-6)
        pd.testing.assert_frame_equal(evmap.Predictor().predict(events[: first_later + 1]), timeline[:rows])


def test_a_stream_keeps_only_its_recent_events_and_not_the_caller_s_arrays(events, timeline, shifted):
    predictor, rows = evmap.Predictor(), []
    for start in range(0, 81_000, 1000):
        piece = events.between(start, start + 1000)
        piece = shifted(piece, piece.t.copy())
        rows.append(predictor.update(piece))
        piece.t[:] = 0
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), timeline)
    assert predictor._backlog.events().t[0] > 60_000


@pytest.mark.parametrize(
    ("size", "fps", "style"),
    [(320, 30, {"brightness": 50, "background": 200}), (200, 400, {"frames_per_tick": 2})],
)
def test_resolution_pace_contrast_and_time_origin_do_not_matter(flock, shifted, size, fps, style):
    frames = swarmsim.render(flock, size, **style)
    events = eventsynth.convert(frames, fps=fps * style.get("frames_per_tick", 1))
    predictor = evmap.Predictor()
    last = predictor.predict(shifted(events, events.t + 1_700_000_000_123_456)).iloc[-1]
    assert predictor.scale.bright == ("background" not in style)
    assert predictor.scale.agent_px == pytest.approx(1.5 * size / 71, rel=0.15)
    assert last["strength_deg_per_s"] == pytest.approx(4 * fps, rel=0.2)
    assert last["t_ms"] == pytest.approx(80_000 / fps, rel=0.08)


@pytest.mark.parametrize(("lead_ms", "count"), [(2, 1), (5, 1), (100, 1), (500, 800), (3000, 50_000)])
@pytest.mark.parametrize("hints", [{}, {"agent_px": 2.704, "tick_ms": 1}])
def test_a_quiet_lead_in_only_delays_the_timeline(events, timeline, shifted, lead_ms, count, hints):
    rng = np.random.default_rng(count)
    times = np.sort(rng.integers(1000 * lead_ms, size=count)) * (np.arange(count) > 0)
    lead = eventsynth.Events(times, *rng.integers(128, size=(2, count)), np.arange(count) % 2, 128, 128)
    whole = eventsynth.Events.concatenate([lead, shifted(events, events.t + 1000 * lead_ms)])
    late = evmap.Predictor(**hints).predict(whole)
    assert late["t_ms"].iloc[0] - lead_ms < 13
    assert late["strength"].iloc[-1] == pytest.approx(timeline["strength"].iloc[-1], rel=0.03)


def test_a_pause_that_ends_on_a_chunk_s_edge_is_passed(events, shifted):
    slow = shifted(events, events.t * 100 // 3)
    ending = eventsynth.Events([16_800_000, 17_000_000], [0, 0], [0, 0], [1, 1], 128, 128)
    timeline = evmap.Predictor(agent_px=2.7, tick_ms=1000 / 30).predict(
        [shifted(slow, slow.t - slow.t[0]), ending]
    )
    assert timeline["t_ms"].iloc[-1] > 16_800


def test_a_given_scale_is_used(events):
    for given_scale in ({"agent_px": 3.0}, {"tick_ms": 1.1}, {"agent_px": 3.0, "tick_ms": 1.1}):
        scale = evmap.Predictor(**given_scale).predict(events).attrs["scale"]
        assert scale == pytest.approx({"agent_px": 3.0, "tick_ms": 1.1, "bright": True}, rel=0.04)
        assert scale == pytest.approx(scale | given_scale)


def test_after_convergence_the_time_stays_in_the_past():
    flock = swarmsim.simulate(swarmsim.NetLogo(max_align_turn=5.0), steps=400, seed=2**45 + 1)
    last = evmap.Predictor().predict(film(flock, 0)).iloc[-1]
    assert last["convergence_ms"] == pytest.approx(swarmsim.convergence_time(flock), rel=0.3)
    assert last["remaining_ms"] == 0


def test_a_long_pause_gives_few_rows_and_they_are_empty(events, shifted):
    paused = shifted(events, events.t + 3_600_000_000 * (events.t > 40_000))
    timeline = evmap.Predictor().predict(paused)
    assert len(timeline) < 100
    assert timeline[timeline["t_ms"].between(60, 3_600_000)].drop(columns="t_ms").isna().all(axis=None)
    assert timeline["polarization"].notna().iloc[-1]


def noise():
    rng = np.random.default_rng(0)
    columns = np.sort(rng.integers(100_000, size=280_000)), *rng.integers(128, size=(2, 280_000))
    return eventsynth.Events(*columns, rng.integers(2, size=280_000), 128, 128)


@pytest.mark.parametrize(
    "make",
    [
        noise,
        lambda: noise()[:0],
        lambda: film(swarmsim.simulate(swarmsim.Vicsek(0.5, 5, 1), steps=80, seed=1, world=71), 0),
        lambda: film(swarmsim.simulate(swarmsim.Boids(), steps=80, seed=1), 0),
        lambda: film(swarmsim.simulate(swarmsim.Boids().without_interaction(), steps=80, seed=1), 0),
    ],
)
def test_what_is_no_such_flock_gets_no_strength_and_a_reason(make):
    timeline = evmap.Predictor().predict(make())
    assert timeline[FLOCK_COLUMNS].isna().all(axis=None)
    assert timeline.attrs["note"]


def test_noise_gets_no_strength_even_at_a_given_scale():
    timeline = evmap.Predictor(agent_px=2.7, tick_ms=1).predict(noise())
    assert len(timeline)
    assert timeline[FLOCK_COLUMNS].isna().all(axis=None)


def test_misuse_is_refused_with_the_remedy(events):
    predictor = evmap.Predictor()
    predictor.update(events[:5000])
    with pytest.raises(UserError, match="reset"):
        predictor.update(events[:10])
    with pytest.raises(UserError, match="size changed"):
        predictor.update(eventsynth.Events([], [], [], [], 64, 64))
    with pytest.raises(UserError, match=r"eventsynth\.read"):
        predictor.predict("flock.h5")


@pytest.mark.parametrize(
    ("name", "value"),
    [("agent_px", np.nan), ("agent_px", 0.9), ("agent_px", 1001), ("tick_ms", 9e-4), ("tick_ms", 2e7)],
)
def test_a_scale_past_the_limits_is_refused(name, value):
    with pytest.raises(UserError, match=f"{name} is"):
        evmap.Predictor(**{name: value})


def test_a_tick_given_in_seconds_finds_no_agents_and_says_to_check_it(events):
    timeline = evmap.Predictor(tick_ms=0.001).predict(events.between(0, 12_000))
    assert timeline.empty
    assert "in milliseconds" in timeline.attrs["note"]


def test_a_stream_without_agents_is_not_kept():
    predictor, t = evmap.Predictor(), np.arange(50_000)
    assert predictor.predict(eventsynth.Events(t, 0 * t, 0 * t, t % 2, 16, 16)).empty  # one hot pixel
    assert len(predictor._backlog.events()) < 1.3 * 30 * 16 * 16


@pytest.mark.realdata
@pytest.mark.parametrize(
    "name", ["inivation.aedat4", "prophesee_evt2.raw", "prophesee_evt3.raw", "ncars.dat"]
)
def test_real_recordings_of_other_things_get_no_strength(real_data, name):
    timeline = evmap.Predictor().predict(eventsynth.read(real_data / "events" / name, size="fit"))
    assert timeline[FLOCK_COLUMNS].isna().all(axis=None)
    assert timeline.attrs["note"]


@pytest.mark.realdata
def test_polarization_follows_real_fish(real_data):
    fish = swarmsim.load(real_data / "swarms" / "fish_100.npy")
    timeline = evmap.Predictor().predict(eventsynth.convert(swarmsim.render(fish, 256), fps=30))
    truth = swarmsim.polarization(fish)[(timeline["t_ms"] * 0.03).round().astype(int)]
    assert np.abs(timeline["polarization"] - truth).mean() < 0.048  # the error of the best constant
    assert timeline["strength"].isna().all()
