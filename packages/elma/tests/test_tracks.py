from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import elma
from elma.data import cache
from trainkit.errors import UserError

SPLITS = ("train", "val", "test")
BRIEFLY = ("--trainer.limit_train_batches=1", "--data.eval_windows=4")


def wander(frames=200, seed=0):
    """Two agents on random paths. More frames extend the same paths."""
    paths = (0.5 + np.random.default_rng(seed).normal(0, 0.05, (frames, 2, 2))).cumsum(0)
    frame, agent = np.indices(paths.shape[:2]).reshape(2, -1)
    return pd.DataFrame(
        {"frame": frame, "agent": agent, "x": paths[..., 0].ravel(), "y": paths[..., 1].ravel()}
    )


def data(table, name="a.csv", **options):
    table.to_csv(name, index=False)
    return elma.tracks(name, **options)


def test_one_scene_is_split_by_time_without_overlap():
    tracks = data(wander(), fps=10)
    frames = [sorted(set(tracks.scenes(split)[0].frame)) for split in SPLITS]
    assert frames == [list(range(140)), list(range(140, 170)), list(range(170, 200))]
    assert str(tracks.protocol).startswith("8 + 12 steps at 10 Hz")


def test_a_folder_of_many_scenes_is_split_by_scene():
    Path("all").mkdir()
    Path("all/._1.csv").write_bytes(b"\xff")
    Path("all/1.futures.csv").write_text("what `elma forecast 1.csv` left here")
    for number in range(1, 11):
        wander(20, number).to_csv(f"all/{number}.csv")
    tracks = elma.tracks("all")
    names = [[int(scene.name[:-4]) for scene in tracks.scenes(split)] for split in SPLITS]
    assert names == [[1, 4, 5, 6, 7, 8], [2, 9], [3, 10]]


def test_steps_of_several_frames_keep_the_tables_numbers_and_the_gaps_are_counted():
    table = wander(400).query("agent == 0 or not 50 < frame < 60").assign(frame=lambda t: 1000 + 3 * t.frame)
    tracks = data(table, fps=30, frame_step=6)
    scene = tracks.scenes("train")[0]
    assert (tracks.protocol.rate_hz, sorted(set(scene.frame))[:2]) == (5, [1000, 1006])
    assert "Gaps in tracks: 1." in tracks.summary("train")


def test_labels_differ_by_more_than_letter_case_and_may_be_missing():
    labels = np.resize(["Walk", "Walk", "walk", "", "=run"], 400)
    assert data(wander().assign(action=labels)).schema.classes == (("action", "=run"), ("action", "Walk"))


def test_a_wrapping_world_adds_no_long_moves():
    tracks = data(wander().assign(x=lambda table: table.x % 20))
    assert tracks.schema.step_length == pytest.approx(0.5**0.5, rel=0.02)


def test_a_table_is_parsed_again_only_when_it_changes(monkeypatch):
    first = data(wander()).schema
    with monkeypatch.context() as patch:
        patch.delattr(cache, "read_tracks")
        assert elma.tracks("a.csv").schema == first
    assert data(wander().assign(x=0)).schema.step_length == pytest.approx(0.5, rel=0.02)


def test_a_table_is_resampled_for_a_model_of_another_rate_but_not_of_another_unit():
    schema = data(wander(), fps=5, unit="m").schema
    faster = data(wander(), fps=10, unit="m", split="whole")
    faster.adopt(schema)
    assert np.diff(faster.scenes("test")[0].positions[::2, 0]).mean() == pytest.approx(1, rel=0.02)
    with pytest.raises(UserError, match=r"--data\.unit 'm'"):
        data(wander(), fps=5).adopt(schema)


def test_no_observed_step_is_made_up_from_rows_that_lie_in_its_future():
    slower = data(wander(), "b.csv", fps=2, split="whole")
    slower.adopt(data(wander(), fps=5).schema)
    with pytest.raises(UserError, match=r"2\.5 steps apart.*future rows"):
        slower.scenes("test")


@pytest.mark.parametrize(("step", "pace"), [(1, "one frame"), (2, "2 frames")])
def test_without_a_rate_steps_are_counted_in_frames(step, pace):
    assert f"8 + 12 steps of {pace}, positions in the table's unit" in data(
        wander(), frame_step=step
    ).summary("val")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.rename(columns={"x (m)": "x (cm)"}), "b.csv is in cm, not m"),
        (lambda table: table.assign(time=table.frame / 10), "Only some files have times"),
        (lambda table: table.assign(action=np.arange(400) % 201), "more than 200 different actions"),
    ],
)
def test_files_that_cannot_be_trained_on_together_are_refused(change, message):
    (table := wander().rename(columns={"x": "x (m)"})).to_csv("a.csv")
    change(table).to_csv("b.csv")
    with pytest.raises(UserError, match=message):
        elma.tracks(".").scenes("train")


def test_checkpoints_of_earlier_releases_still_know_their_tracks():
    """They hold these names, so a change to the hash would let their training tracks be scored."""
    table = pd.DataFrame({"frame": range(20), "agent": "a", "x": np.arange(20) / 4, "y": -1.5})
    assert (
        data(table, split="whole").sources("test")[0]
        == "the stretch of a track with the hash 98a2d29b0a8f104"
    )


def test_a_route_that_is_walked_again_later_is_new_data():
    start = pd.Timestamp("2024-05-31")
    laps = pd.concat([wander(25).eval(f"frame = frame + {25 * lap}") for lap in range(8)])
    tracks = data(laps.assign(time=start + pd.to_timedelta(laps.pop("frame"), "s")))
    assert tracks.sources("test")
    assert not set(tracks.sources("train")) & set(tracks.sources("test"))


def test_what_was_trained_on_is_known_in_a_changed_file():
    seen = set(data(wander()).sources("train"))

    def leaks(table, **options):
        return bool(seen & set(data(table, "b.csv", **options).sources("test")))

    assert leaks(wander(150).sample(frac=1, random_state=0).assign(agent=lambda table: table.agent + 5))
    assert leaks(pd.concat([wander(200, seed).assign(scene=2 - seed) for seed in range(3)]), split="scene")
    assert leaks(wander(400), split="whole")
    assert not leaks(wander(400))
    assert not leaks(wander(seed=1), split="whole")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frame_step": 5}, "too short"),
        ({"past_steps": 1}, "past_steps is 1"),
        ({"future_steps": 1001}, "from 1 to 1,000"),
        ({"fps": 0}, "fps is 0"),
        ({"split": "whole"}, "nothing to train on"),
    ],
)
def test_impossible_settings_are_named(options, message):
    with pytest.raises(UserError, match=message):
        data(wander(), **options).scenes("train")


def test_map_coordinates_are_trained_scored_and_predicted_to_the_millimetre(fit, run, refusal):
    table = wander().assign(x=lambda table: 412_345 + 0.01 * table.frame, y=lambda table: table.y + 5_412_345)
    table.rename(columns={"agent": "tag"}).to_csv("a.csv")
    checkpoint = fit("--data=tracks", "--data.root=a.csv", "--data.agent=tag", "--data.unit=m", *BRIEFLY)
    folder = run("test", "--ckpt_path", checkpoint)
    assert "agent-windows" in (folder / "protocol.txt").read_text()
    scene = elma.tracks("a.csv", agent="tag").scenes("test")[0]
    assert np.diff(scene.positions[::2, 0]) == pytest.approx(0.01, abs=1e-5)
    futures = pd.read_csv(run("predict", "--ckpt_path", checkpoint) / "predictions.csv")
    first = futures.query("frame == last_observed + 1").merge(table, on=["frame", "agent"])
    assert len(first)
    assert np.abs(first["y_x"] - first["y_y"]).max() < 2
    Path("a.csv").rename("b.csv")
    assert "was trained on" in refusal(
        "test", "--ckpt_path", checkpoint, "--data.root=b.csv", "--data.split=whole"
    )


@pytest.mark.realdata
def test_real_termites_are_trained_on_and_continued(public_data, fit):
    path = public_data / "swarms/termites_8.csv"
    checkpoint = fit("--data=tracks", f"--data.root={path}", *BRIEFLY)
    tracks = pd.read_csv(path)
    futures = elma.Forecaster(checkpoint).forecast(tracks)
    assert set(futures["agent"]) == set("ABCDEFGH")
    assert futures["frame"].min() == tracks["frame"].max() + 1
