import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import eventsynth
import swarmsim
from evmap.data.boids import boids
from evmap.data.filming import SENSOR
from evmap.data.flocks import flocks, run_to_convergence
from evmap.data.module import MEMORY_BYTES, Examples
from evmap.data.simulated import seed_of
from evmap.data.stream import Stream
from evmap.data.varied import varied, varied_clip
from trainkit.errors import UserError


def test_the_benchmark_s_splits_are_disjoint_balanced_and_of_the_paper_s_sizes():
    data = flocks()
    splits = [set(data.sources(split)) for split in ("train", "val", "test")]
    assert [len(names) for names in splits] == [594, 149, 247]
    assert len(set.union(*splits, flocks(seed=1).sources("train"))) == 990 + 594
    strengths, counts = np.unique(
        [data.rule(index).max_align_turn for index in range(594)], return_counts=True
    )
    assert strengths.tolist() == [1.5 + step / 2 for step in range(9)]
    assert set(counts) == {66}


@pytest.mark.parametrize(("strength", "seed"), [(5.0, 0), (2.0, 1), (0.0, 2)])
def test_stopping_early_finds_the_convergence_time_of_the_whole_run(strength, seed):
    rule = swarmsim.NetLogo(max_align_turn=strength)
    expected = swarmsim.convergence_time(swarmsim.simulate(rule, steps=1050, seed=seed))
    assert run_to_convergence(swarmsim.Simulation(rule, seed=seed))[1] == expected


def test_sequences_end_at_convergence_with_about_the_paper_s_event_rate():
    data = flocks(val=9)
    clips = [data.clip(name) for name in data.sources("val")]
    for clip in clips:
        assert clip.labels.convergence_ms - 1 < clip.stream.times_us[-1] / 1000 <= clip.labels.convergence_ms
    rate = sum(len(clip.stream.address) for clip in clips) / sum(clip.labels.duration_ms for clip in clips)
    assert rate == data.event_rate("val") == pytest.approx(2800, rel=0.15)


@pytest.mark.parametrize("kind", ["flocks", "replaced flocks", "boids"])
def test_footage_holds_the_frames_that_a_clip_s_events_came_from(kind):
    data = {"flocks": flocks(), "replaced flocks": flocks(speed=0.3), "boids": boids("never")}[kind]
    names = (
        name
        for name in data.sources("val")
        if data.clip(name).labels.discarded_runs or "replaced" not in kind
    )
    name = next(names)
    clip, footage = data.clip(name), data.footage(name)
    frames = footage.frames_before((np.arange(len(footage.run)) + 0.5) / clip.scale.tick_ms, 128)
    events = eventsynth.convert(frames, fps=1000, sensor=SENSOR, seed=seed_of(name))
    assert np.array_equal(Stream.of(events).address, clip.stream.address)
    assert (footage.frames_before(np.array([-5, 0]), 128) == frames[0]).all()


def test_a_slower_flock_has_a_longer_tick_and_so_turns_more_in_one():
    data = flocks(strengths=[5.0], speed=0.5)
    clip = data.clip(data.sources("val")[0])
    assert (clip.scale.tick_ms, clip.labels.strength) == (2, 10)


def test_noise_adds_its_share_of_events_under_another_cache_key():
    clean, noisy = (data.clip(data.sources("val")[0]) for data in (flocks(), flocks(noise=0.2)))
    assert len(noisy.stream.address) / len(clean.stream.address) == pytest.approx(1.2, abs=0.01)


def test_fixed_switches_fall_at_150_and_450_ms_and_random_ones_elsewhere():
    def changes(switch, index):
        data = boids(switch)
        return np.flatnonzero(np.diff(data.clip(data.sources("test")[index]).labels.interacting)) + 1

    assert changes("fixed", 0).tolist() == [150, 450]
    assert len({*changes("random", 0), *changes("random", 1)}) == 4
    assert not len(changes("never", 1))


def test_varied_clips_depend_on_their_seed_alone_and_span_many_cameras():
    clips = [varied_clip(np.random.default_rng(seed), 0.2) for seed in range(40)]
    assert np.array_equal(varied_clip(np.random.default_rng(3), 0.2).stream.address, clips[3].stream.address)
    assert len({clip.stream.width for clip in clips}) > 10
    assert {clip.scale.bright for clip in clips} == {True, False}
    assert all(a.labels.strength != b.labels.strength for a, b in itertools.combinations(clips, 2))


def test_examples_past_the_memory_limit_are_made_again():
    made = []

    def make(name):
        made.append(name)
        return SimpleNamespace(nbytes=MEMORY_BYTES * {"a": 0.6, "b": 0.6, "c": 2}[name])

    examples = Examples(lambda: "abc", make, flocks()._kept)
    assert len([examples[index] for index in (0, 0, 2, 2, 1, 0)]) == 6
    assert "".join(made) == "accba"


def test_varied_is_scored_on_the_benchmark_s_own_sequences_whatever_its_seed():
    assert varied(seed=5).sources("test") == flocks().sources("test") + boids().sources("test")


@pytest.mark.parametrize(
    "make",
    [
        lambda: flocks(train=0),
        lambda: flocks(train=100_001),
        lambda: flocks(speed=0),
        lambda: boids(noise=-1),
        lambda: varied(pool=1, fresh=2),
    ],
)
def test_impossible_settings_are_refused(make):
    with pytest.raises(UserError, match=r"data\."):
        make()
