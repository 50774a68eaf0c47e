import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import elma
from trainkit.checkpoint import load_model

REPOSITORY = Path(__file__).parents[3]
FEW_SCENES = ["--data.train_scenes=3", "--data.val_scenes=1", "--data.test_scenes=1"]
ERRORS = ["minADE", "minFDE", "jointADE", "jointFDE", "topADE", "topFDE"]


def results(folder):
    return pd.read_csv(folder / "results.csv", index_col="predictor")


def test_a_short_fit_on_the_crowd_beats_the_trivial_baselines(run):
    data = ["--data.train_scenes=400", "--data.val_scenes=1", "--data.test_scenes=10", "--data.batch_size=16"]
    model = ["--model.width=8", "--model.steps=1", "--model.proposal_width=64", "--model.samples=8"]
    fitted = run("fit", *data, *model, "--trainer.max_epochs=1")
    table = results(run("test", "--ckpt_path", fitted / "checkpoints/best.ckpt"))
    assert table.loc["ELMA", "minADE"] < 0.6 * table.loc["constant velocity", "minADE"]
    assert table.loc["ELMA", "mAP"] > table.loc["repeat the last action", "mAP"] + 5

    assert list(table.columns) == [*ERRORS, "collisions", "ASD", "FSD", "NLL", "mAP", "max mAP", "IS", "AM"]
    assert table.loc["ELMA"].notna().all()
    assert list(table.loc["constant velocity"].dropna().index) == [*ERRORS, "collisions"]
    assert list(table.loc["the true futures"].dropna().index) == ["collisions"]
    # The simulated people avoid each other, and straight lines do not.
    assert table.loc["the true futures", "collisions"] < table.loc["constant velocity", "collisions"]


def test_jaad_is_scored_beside_hand_calculated_baselines(jaad_root, fit, run, capsys):
    folder = run("test", "--ckpt_path", fit("--data", "jaad"))
    table = results(folder)
    assert table.index[0] == "ELMA"
    assert "proposal without energy" in table.index
    assert list(table.index[-2:]) == ["constant velocity", "repeat the last action"]
    assert "collisions" not in table.columns
    # One agent is at step², so constant velocity misses by k(k + 1) after k steps. The other is exact.
    misses = [k * (k + 1) for k in range(1, 21)]
    assert table.loc["constant velocity", "minADE"] == pytest.approx(sum(misses) / 20 / 2)
    assert table.loc["constant velocity", "minFDE"] == pytest.approx(420 / 2)
    assert table.loc["repeat the last action", "mAP"] == 100
    assert "jaad test: 4 agent-windows in 1 scenes; 10 + 20 steps at 10 Hz" in capsys.readouterr().out
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_titan_futures_continue_the_frames_and_name_each_agents_own_actions(titan_root, fit, run):
    table = pd.read_csv(run("predict", "--ckpt_path", fit("--data", "titan")) / "predictions.csv")
    assert len(table) == 2 * 3 * 20
    assert set(table["last_observed"]) == {60}
    assert sorted(set(table["frame"])) == list(range(66, 181, 6))
    assert table.groupby(["agent", "frame"])["weight"].sum().to_numpy() == pytest.approx(1, abs=1e-5)
    person, car = (table[table["agent"] == name] for name in ("person-1", "vehicle_4_wheeled-1"))
    assert set(person["atomic actions"]) <= {"walking", "standing"}
    assert person["motion status"].isna().all()
    assert set(car["motion status"]) == {"moving"}
    assert car.query("frame == 66")["x"].to_numpy() == pytest.approx(2750, abs=5)


def test_missing_titan_says_where_to_request_it_and_what_works_now(refusal):
    message = refusal("fit", "--data", "titan")
    for part in ("data/titan", "usa.honda-ri.com/titan", "--data crowd", "--data jaad", "--data.root"):
        assert part in message


def test_fit_never_reads_the_test_split(jaad_root, fit):
    (jaad_root / "split_ids/default/test.txt").unlink()
    (jaad_root / "annotations/video_0004.xml").unlink()
    assert fit("--data", "jaad").exists()


def test_clips_that_were_trained_on_are_not_scored(jaad_root, fit, refusal):
    (jaad_root / "split_ids/default/test.txt").write_text("video_0001\n")
    assert "jaad/video_0001" in refusal("test", "--ckpt_path", fit("--data", "jaad"))


def test_a_model_refuses_data_with_another_protocol(jaad_root, titan_root, fit, refusal):
    assert "elma fit --data titan" in refusal("test", "--ckpt_path", fit("--data", "jaad"), "--data", "titan")


def test_other_data_is_encoded_with_the_checkpoints_vocabulary(titan_root, titan_csv, fit, run, capsys):
    checkpoint = fit("--data", "titan")
    other = Path(shutil.copytree(titan_root, "other"))
    (other / "dataset/train_set.txt").unlink()
    (other / "dataset/titan_0_4/clip_4.csv").write_text(titan_csv.replace("standing", "bending"))
    run("test", "--ckpt_path", checkpoint, "--data.root", other)
    assert "12 labels name actions that the training data lacks" in capsys.readouterr().out


def test_data_without_any_actions_is_scored_on_paths_alone(jaad_root, fit, run):
    for path in jaad_root.glob("annotations/*.xml"):
        path.write_text(path.read_text().replace('label="pedestrian"', 'label="people"'))
    table = results(run("validate", "--ckpt_path", fit("--data", "jaad")))
    assert list(table.columns) == [*ERRORS, "ASD", "FSD", "NLL"]
    assert table[ERRORS].notna().all(axis=None)


def test_the_chain_from_noise_trains_and_loads_without_a_proposal(fit, run):
    checkpoint = fit(*FEW_SCENES, "--model.start=noise", "--model.stride=1", "--model.layers=2")
    assert "proposal without energy" not in results(run("validate", "--ckpt_path", checkpoint)).index
    model = load_model(checkpoint, elma.ForecastTask)
    assert model.proposal is None
    assert model.schema.classes == (("action", "run"), ("action", "stand"), ("action", "walk"))


@pytest.mark.parametrize("start", ["proposal", "noise"])
def test_mixed_precision_trains_and_scores(start, fit):
    assert fit(*FEW_SCENES, f"--model.start={start}", "--trainer.precision=bf16-mixed").exists()


@pytest.mark.parametrize(
    "config", [REPOSITORY / "elma.yaml", *sorted(REPOSITORY.glob("configs/elma-*.yaml"))]
)
def test_every_config_trains(config, fit):
    assert fit(
        "--config", config, "--data=crowd", *FEW_SCENES, "--trainer.check_val_every_n_epoch=1"
    ).exists()


@pytest.mark.parametrize("option", ["model.samples=0", "model.replay=2", "data.train_scenes=0"])
def test_an_impossible_setting_is_named(option, refusal):
    assert option.replace("=", " is ") in refusal("fit", *FEW_SCENES, f"--{option}")


def test_training_that_diverges_stops_with_the_remedy(refusal):
    wild = ["--model.learning_rate=1e9", "--model.width=4", "--data.batch_size=4"]
    assert "Lower the learning rate" in refusal("fit", *FEW_SCENES, *wild)


def test_importing_elma_does_not_load_torch():
    subprocess.run([sys.executable, "-c", "import elma, sys; assert 'torch' not in sys.modules"], check=True)
