import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eventsynth
import evmap
import swarmsim
from evmap.data.filming import film
from evmap.shipped import WEIGHTS
from trainkit.checkpoint import load_model
from trainkit.errors import UserError


def scores_of(folder):
    return pd.read_csv(folder / "results.csv", index_col=0)


@pytest.mark.parametrize("encoder", ["motion", "fourier"])
def test_test_prints_eot_beside_both_trivial_predictors(run, trained, capsys, encoder):
    folder = run("test --ckpt_path", trained[encoder])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("strength EOT", "convergence EOT", "time only", "3 test flocks"))
    # Trained on strengths 4 and 5.5, the best constant is 4. One test flock in three has 5.5.
    assert scores_of(folder).loc["best constant", "strength EOT"] == pytest.approx((1 - 4 / 5.5) / 3)
    assert (folder / "plot.png").is_file()
    for file, column, expected in (
        ("eot_by_strength", "eot", 1 - 4 / 5.5),
        ("error_ratios", "ratio", 4 / 5.5),
    ):
        rows = pd.read_csv(folder / f"{file}.csv").query(
            "predictor == 'best constant' and task == 'strength'"
        )
        assert rows.groupby("strength")[column].mean()[5.5] == pytest.approx(expected)
    sequences = pd.read_csv(folder / "predictions.csv").groupby("sequence").last()
    assert sequences["true_strength"].tolist() == [4, 5.5, 4]
    assert (sequences["true_convergence_ms"] - sequences["t_ms"]).between(0, 3).all()


def test_polarization_is_auxiliary_and_naming_the_targets_leaves_it_out(trained):
    assert load_model(trained["motion"], evmap.EvMap).auxiliary
    assert evmap.EvMap().auxiliary
    assert not evmap.EvMap(targets=["strength", "convergence"]).auxiliary


def test_without_a_readout_the_memories_alone_learn(run):
    folder = run("fit --data.train 1 --data.val 1 --trainer.max_steps 2 --model.readout false")
    weights = load_model(folder / "checkpoints" / "best.ckpt", evmap.EvMap).state_dict()
    assert not any("readout" in name for name in weights)
    assert weights["network.core.head.weight"].abs().sum() > 0


def test_predict_writes_a_timeline_for_each_test_sequence(run, trained):
    table = pd.read_csv(run("predict --ckpt_path", trained["motion"]) / "predictions.csv")
    assert table.groupby("sequence")["t_ms"].min().tolist() == [4, 4, 4]
    assert (table["convergence_low_ms"] > table["t_ms"]).all()


def test_training_learns_to_detect_interaction(run):
    data = "--data boids --data.switch never --data.train 4 --data.val 4 --data.batch_size 2"
    folder = run(f"fit {data} --trainer.max_epochs 15 --model.hidden 32 --model.learning_rate 0.01")
    scores = scores_of(run("validate --ckpt_path", folder / "checkpoints" / "best.ckpt"))["balanced accuracy"]
    assert scores["evMAP"] > 0.9
    assert scores["best constant"] == scores["time only"] == 0.5


def test_the_shipped_weights_beat_the_baselines_on_flocks_and_boids(run):
    eot = scores_of(run("validate --data flocks --data.val 18 --ckpt_path", WEIGHTS))
    assert eot.loc["evMAP", "strength EOT"] < 0.08
    assert eot.loc["evMAP", "convergence EOT"] < 0.8 * eot.loc["time only", "convergence EOT"]
    detection = scores_of(run("validate --data boids --data.val 4 --ckpt_path", WEIGHTS))["balanced accuracy"]
    assert detection["evMAP"] > 0.9 > 0.7 > detection["time only"]


def test_the_shipped_recipe_runs(run, monkeypatch):
    monkeypatch.setattr("evmap.data.varied.flocks", lambda: evmap.flocks(4, 2, 3, [4, 5.5]))
    monkeypatch.setattr("evmap.data.varied.boids", lambda: evmap.boids(val=1))
    config = Path(__file__).parents[3] / "configs" / "evmap-shipped.yaml"
    folder = run("fit --data.pool 12 --data.fresh 4 --trainer.max_epochs 2 --config", config)
    assert (
        evmap.Predictor(folder / "checkpoints" / "last.ckpt").model.targets.names
        == evmap.Predictor().model.targets.names
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("test --model.targets [strength]", "cannot change"),
        ("fit --data boids --data.train 1 --data.val 1", "new fit"),
    ],
)
def test_a_checkpoint_s_tasks_cannot_be_changed(run, trained, capsys, line, expected):
    with pytest.raises(SystemExit):
        run(line, "--ckpt_path", trained["motion"])
    assert expected in capsys.readouterr().err


def test_a_target_without_labels_is_refused(run, capsys):
    with pytest.raises(SystemExit):
        run("fit --data.train 1 --data.val 1 --model.targets [interacting]")
    assert "no labels for interacting" in capsys.readouterr().err


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Five recordings of strengths 1 to 5, in two formats."""
    root = tmp_path_factory.mktemp("recordings")
    for strength in range(1, 6):
        flock = swarmsim.simulate(swarmsim.NetLogo(max_align_turn=strength), steps=24, seed=strength)
        eventsynth.write(root / f"{strength}.{'h5' if strength < 5 else 'aedat4'}", film(flock, 0))
    return root


def labelled(folder, text):
    shutil.copytree(folder, "mine", dirs_exist_ok=True)
    Path("mine/labels.csv").write_text(text)
    return evmap.recordings("mine")


def test_fit_trains_on_a_folder_of_recordings_and_refuses_a_renamed_training_file(run, folder, capsys):
    rows = "file,strength,split\n1.h5,1,train\n2.h5,2,train\n3.h5,3,train\n4.h5,4,val\n5.aedat4,5,test\n"
    labelled(folder, rows)
    checkpoint = (
        run("fit --data recordings --data.root mine --trainer.max_epochs 1") / "checkpoints" / "best.ckpt"
    )
    assert scores_of(run("test --ckpt_path", checkpoint)).loc[
        "best constant", "strength EOT"
    ] == pytest.approx(0.8)
    assert evmap.Predictor(checkpoint).predict(eventsynth.read("mine/4.h5"))["strength"].notna().all()
    Path("mine/1.h5").rename("mine/new.h5")
    labelled(folder, "file,strength,split\nnew.h5,1,test\n")
    with pytest.raises(SystemExit):
        run("test --ckpt_path", checkpoint)
    assert "trained on 1 of" in capsys.readouterr().err


def test_a_lead_in_is_taken_off_the_convergence_time_also_in_an_earlier_release_s_cache(
    events, shifted, monkeypatch
):
    monkeypatch.setenv("SWARMCAST_CACHE", "cache")
    late = shifted(events, events.t + 500_000)
    eventsynth.write("late.h5", eventsynth.Events.concatenate([events[:1], late]))
    Path("labels.csv").write_text("file,convergence_ms,split\nlate.h5,560,train\n")
    (labels,) = evmap.recordings(".").reference_labels()
    assert labels.convergence_ms == pytest.approx(60, abs=1)
    (path,) = Path("cache").glob("*/*.npz")
    stored = dict(np.load(path))
    assert np.isnan(stored["convergence_ms"])
    stored["convergence_ms"] = -stored.pop("offset_ms")
    np.savez(path, **stored)
    assert evmap.recordings(".").reference_labels()[0].convergence_ms == labels.convergence_ms


def test_a_validation_split_without_labels_is_refused(run, folder, capsys):
    labelled(folder, "file,strength,split\n1.h5,1,train\n2.h5,,val\n")
    with pytest.raises(SystemExit):
        run("fit --data recordings --data.root mine --trainer.max_epochs 1")
    assert "val split gives no error score" in capsys.readouterr().err


def test_a_table_saved_from_a_spreadsheet_reads_like_a_clean_one(folder):
    clean = labelled(folder, "file,strength,interacting\n1.h5,1.5,1\n2.h5,,0\n").table
    saved = labelled(
        folder, "\ufeffMy flocks\n\nInteracting;File;Strength\r\nYes; 1.h5;1,5\r\n;;\r\nno;2.h5;\r\n"
    ).table
    pd.testing.assert_frame_equal(saved, clean)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("file,strength\n9.h5,1", "line 2: file is '9.h5'"),
        ("file,strength\n1.h5,1\n2.h5,-2", "line 3: strength is '-2'"),
        ("file,strength\n1.h5,1\n1.h5,2", "no earlier row"),
        ("file,strength,split\n1.h5,1,dev", "train, val or test"),
        ("file,strenght,polarization\n1.h5,1,1", "Name it 'strength'"),
        ("file;strength;convergence_ms\n1.h5;2,5;1.200", "thousands separator"),
        ("file,colour\n1.h5,red", "has no labels"),
        ("name,strength\n1.h5,1", "no column named 'file'"),
    ],
)
def test_a_faulty_table_is_refused_at_its_line(folder, text, expected):
    with pytest.raises(UserError, match=expected):
        labelled(folder, text).sources("train")
