from pathlib import Path

import pandas as pd
import pytest

import evmap
from evmap.shipped import WEIGHTS
from trainkit.checkpoint import load_model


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
    data += " --trainer.check_val_every_n_epoch 5"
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


def test_test_runs_in_mixed_precision(run, trained):
    folder = run("test --trainer.precision bf16-mixed --ckpt_path", trained["fourier"])
    assert pd.read_csv(folder / "predictions.csv")[["strength", "short_gate"]].notna().all(axis=None)


def test_a_model_of_a_single_strength_gets_its_tables(run):
    fitted = run("fit --data.train 1 --data.val 1 --data.test 1 --data.strengths [30] --trainer.max_steps 1")
    errors = pd.read_csv(run("test --ckpt_path", fitted / "checkpoints/best.ckpt") / "eot_by_strength.csv")
    assert errors.query("predictor == 'best constant' and task == 'strength'").to_numpy()[:, 2:].tolist() == [
        [30, 0]
    ]
