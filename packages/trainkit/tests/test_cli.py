import os
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch.accelerators import MPSAccelerator


def config_of(folder):
    return yaml.safe_load((folder / "config.yaml").read_text())


def scores_of(folder):
    return pd.read_csv(folder / "results.csv", index_col="predictor")


def weight_of(folder, kind="last"):
    return torch.load(folder / "checkpoints" / f"{kind}.ckpt", weights_only=True)["state_dict"][
        "weight"
    ].item()


def test_each_run_has_its_own_folder_with_config_metrics_checkpoints_and_offline_wandb(toy):
    folders = [toy.main(["fit"]), toy.main(["fit"])]
    assert folders == [Path("runs/toy/fit-1"), Path("runs/toy/fit-2")]
    for folder in folders:
        assert config_of(folder)["wandb"] == "offline"
        assert pd.read_csv(folder / "metrics.csv")["val/error"].count() == 3
        assert sorted(path.name for path in (folder / "checkpoints").iterdir()) == ["best.ckpt", "last.ckpt"]
        (log,) = folder.glob("wandb/offline-run-*/*.wandb")
        assert b"val/error" in log.read_bytes()


@pytest.mark.parametrize(("args", "mode"), [([], "offline"), (["--wandb", "online"], "online")])
def test_wandb_goes_online_only_when_asked(toy, monkeypatch, capsys, args, mode):
    import wandb

    def no_login(**kwargs):
        raise wandb.errors.UsageError(f"mode {kwargs['mode']}")

    monkeypatch.setenv("WANDB_MODE", "online")
    monkeypatch.setattr(wandb, "init", no_login)
    with pytest.raises(SystemExit):
        toy.main(["fit", *args])
    assert f"W&B cannot start (mode {mode}). Run `wandb login`" in capsys.readouterr().err
    assert os.environ["WANDB_ERROR_REPORTING"] == "false"


def test_test_prints_the_model_beside_its_baseline_and_draws_a_plot(run, trained, capsys):
    folder = run("test", "--ckpt_path", trained)
    assert "28.000" in capsys.readouterr().out
    assert scores_of(folder).loc["line", "error"] < 1
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("subcommand", ["validate", "test", "predict"])
def test_random_weights_are_never_scored(refused, subcommand):
    assert "--ckpt_path" in refused(subcommand)
    assert not Path("runs").exists()


def test_data_settings_come_from_the_checkpoint(run, trained):
    assert scores_of(run("test", "--ckpt_path", trained)).loc["line", "mean x"] == 14


def test_the_command_line_beats_the_checkpoint_and_says_so(run, trained, capsys):
    folder = run("predict", "--model.label", "mine", "--ckpt_path", trained)
    assert set(pd.read_csv(folder / "predictions.csv")["label"]) == {"mine"}
    assert "model.label = 'mine' in place of the checkpoint's 'stored'" in capsys.readouterr().err


def test_the_command_line_beats_a_config_file_in_either_order(run):
    Path("a.yaml").write_text("trainer: {max_epochs: 2}\nmodel: {init_args: {label: file, width: 2}}")
    config = config_of(run("fit", "--model.label", "typed", "--config", "a.yaml"))
    assert config["model"]["init_args"] == {"rate": 0.005, "width": 2, "label": "typed"}
    assert config["trainer"]["max_epochs"] == 2


def test_switching_data_drops_the_earlier_class_s_arguments(run, trained):
    Path("a.yaml").write_text("data: {class_path: ToyData, init_args: {root: mine}}")
    for args in (["fit", "--config", "a.yaml"], ["test", "--ckpt_path", trained]):
        assert config_of(run(*args, "--data", "other"))["data"]["init_args"]["root"] == "elsewhere"


def test_an_option_typed_before_its_class_still_applies(run):
    assert config_of(run("fit", "--data.root", "x", "--data", "OTHER"))["data"]["init_args"]["root"] == "x"


def test_data_that_was_trained_on_is_refused(refused, trained):
    assert "trained on 2 of the test split's" in refused(
        "test", "--ckpt_path", trained, "--data.first_test=-2"
    )


def test_the_seed_decides_the_weights(run):
    first, again, other = (weight_of(run("fit", "--seed_everything", seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_a_resumed_run_ends_where_an_unbroken_one_does(run):
    settings = ["--seed_everything", 5, "--model.rate", 0.001]
    whole = run("fit", *settings, "--trainer.max_epochs", 4)
    half = run("fit", *settings, "--trainer.max_epochs", 2)
    rest = run("fit", "--ckpt_path", half / "checkpoints/last.ckpt", "--trainer.max_epochs", 4)
    assert weight_of(rest) == weight_of(whole) != weight_of(half)


def test_a_resumed_run_keeps_an_earlier_best_and_last_keeps_moving(run):
    half = run("fit", "--model.rate=-0.001", "--trainer.max_epochs", 2)  # every epoch makes it worse
    rest = run("fit", "--ckpt_path", half / "checkpoints/last.ckpt", "--trainer.max_epochs", 4)
    assert weight_of(rest, "best") == weight_of(half, "best") > weight_of(half) > weight_of(rest)


def test_a_resumed_run_obeys_a_new_learning_rate(run):
    half = run("fit", "--trainer.max_epochs", 1)
    rest = run(
        "fit", "--ckpt_path", half / "checkpoints/last.ckpt", "--trainer.max_epochs", 2, "--model.rate", 0
    )
    assert weight_of(rest) == weight_of(half)


def test_resuming_takes_the_length_of_training_from_the_checkpoint(run, capsys):
    first = run("fit", "--trainer.max_epochs", 1)
    run("fit", "--ckpt_path", first / "checkpoints/last.ckpt")
    assert "had finished training" in capsys.readouterr().out


def test_a_run_that_ends_inside_an_epoch_has_both_checkpoints(run):
    folder = run("fit", "--trainer.max_steps", 2)
    assert weight_of(folder, "best") == weight_of(folder, "last")


def test_a_saved_or_printed_config_repeats_the_run(run, capsys):
    first = run("fit", "--run_dir", "first", "--model.rate", 0.002)
    capsys.readouterr()
    with pytest.raises(SystemExit) as stop:
        run("fit", "--model.rate", 0.002, "--print_config")
    assert stop.value.code == 0
    Path("printed.yaml").write_text(capsys.readouterr().out)
    for config in (first / "config.yaml", "printed.yaml"):
        assert weight_of(run("fit", "--config", config)) == weight_of(first)


def test_divergence_stops_the_run_and_keeps_the_last_good_checkpoint(refused):
    assert "The loss became" in refused("fit", "--model.rate", 10, "--trainer.max_epochs", 50)
    assert abs(weight_of(Path("runs/toy/fit-1"))) < float("inf")


def test_a_used_run_folder_is_left_alone(refused, trained):
    before = trained.read_bytes()
    assert "already in use" in refused("fit", "--run_dir", trained.parents[1])
    assert trained.read_bytes() == before


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("fit --data othr", "Choose --data from ToyData, other"),
        ("fit --model no.such.Model", "Cannot import no.such.Model"),
        ("fit --model pathlib.Path", "no --model"),
        ("fit --model.rat 1", "rat"),
        ("fit --trainer.precision bf16-true", "bf16-mixed"),
        ("test --trainer.limit_test_batches 1", "whole split"),
        ("fit --model.width 0", "error: The width must be positive.\n"),
        ("fit --data.batch_size 0", "at least 1"),
        ("fit --config missing.yaml", "no config file"),
        ("fit --trainer.accelerator abacus", "abacus"),
        ("train", "Start with one of fit"),
    ],
)
def test_a_bad_option_gets_a_short_message(refused, args, expected):
    message = refused(*args.split())
    assert expected in message
    assert message.count("\n") <= 2
    assert not list(Path().glob("runs/toy/*"))


def test_apple_s_gpu_is_not_chosen_automatically(run, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    folder = run("fit", "--trainer.max_epochs", 1)
    assert (folder / "checkpoints/last.ckpt").exists()
    assert config_of(folder)["trainer"]["accelerator"] == "auto"
