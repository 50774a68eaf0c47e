import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch import Trainer

from trainkit import export
from trainkit.checkpoint import load_model
from trainkit.errors import UserError
from trainkit.task import Task

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


def edited(path, edit):
    checkpoint = torch.load(path, weights_only=True)
    edit(checkpoint)
    torch.save(checkpoint, "edited.ckpt")
    return "edited.ckpt"


def test_a_model_is_rebuilt_from_its_checkpoint_alone(trained):
    model = load_model(trained, Task)
    assert (model.hparams.label, model.facts, len(model.trained_on)) == ("stored", {"items": 8}, 8)
    assert model.weight.item() == pytest.approx(2, abs=0.05)


def test_paths_and_numpy_values_given_from_python_leave_a_loadable_checkpoint(toy, run):
    trainer = Trainer(max_epochs=1, **QUIET)
    trainer.fit(toy.Line(rate=np.float64(0.001), width=np.int64(2)), datamodule=toy.other(Path("folder")))
    trainer.save_checkpoint("python.ckpt")
    assert load_model("python.ckpt", Task).weight.shape == (2,)
    assert "root: folder" in (run("test", "--ckpt_path", "python.ckpt") / "config.yaml").read_text()


def test_an_untrained_model_is_not_scored_from_python(toy):
    with pytest.raises(UserError, match="untrained"):
        Trainer(**QUIET).test(toy.Line(), datamodule=toy.ToyData())


@pytest.mark.parametrize("option", ["model", "data"])
def test_a_checkpoint_cannot_import_a_module(refused, trained, monkeypatch, option):
    Path("stranger.py").write_text("")
    monkeypatch.syspath_prepend(".")
    path = edited(trained, lambda stored: stored["swarmcast"][option].update(class_path="stranger.Thing"))
    assert f"--{option} stranger.Thing" in refused("test", "--ckpt_path", path)
    assert "stranger" not in sys.modules


def test_a_checkpoint_cannot_run_code(refused, trained):
    class Touch:
        def __reduce__(self):
            return Path.touch, (Path("touched"),)

    path = edited(trained, lambda stored: stored.update(extra=Touch()))
    assert "more than weights" in refused("test", "--ckpt_path", path)
    assert not Path("touched").exists()


def test_junk_truncated_and_foreign_checkpoints_are_named(refused, trained):
    Path("junk.ckpt").write_text("hello")
    Path("cut.ckpt").write_bytes(trained.read_bytes()[:500])
    torch.save({"state_dict": {}}, "foreign.ckpt")
    for name in ("junk.ckpt", "cut.ckpt", "foreign.ckpt"):
        assert f"{name} is not a Swarmcast checkpoint" in refused("test", "--ckpt_path", name)


@pytest.mark.parametrize("path", ["missing.ckpt", "best", "http://localhost/a.ckpt"])
def test_only_local_files_are_loaded(refused, path):
    assert "no checkpoint file" in refused("test", "--ckpt_path", path)


def test_a_later_format_asks_for_an_upgrade(refused, trained):
    path = edited(trained, lambda stored: stored["swarmcast"].update(format=99))
    assert "Upgrade" in refused("test", "--ckpt_path", path)


def test_settings_that_change_the_shape_are_refused(refused, trained):
    assert "do not fit" in refused("test", "--ckpt_path", trained, "--model.width", 3)


def test_an_exported_checkpoint_scores_alike_holds_no_path_and_cannot_be_resumed(run, refused, trained):
    export.main([str(trained), "small.ckpt"])
    first, second = (run("test", "--ckpt_path", path) / "results.csv" for path in (trained, "small.ckpt"))
    assert first.read_text() == second.read_text()
    assert str(trained.parent).encode() in trained.read_bytes()
    assert str(trained.parent).encode() not in Path("small.ckpt").read_bytes()
    assert "only weights" in refused("fit", "--ckpt_path", "small.ckpt")


@pytest.mark.parametrize(
    "edit",
    [
        lambda entry: entry["model"]["init_args"].update(label={"class_path": "stranger.Thing"}),
        lambda entry: entry["data"]["init_args"].update(root="{class_path: stranger.Thing}"),
        lambda entry: entry["trainer"].update(precision={"class_path": "stranger.Thing"}),
        lambda entry: entry.update(model="stranger.Thing"),
        lambda entry: entry.update(trainer={}),
        lambda entry: entry.update(trained_on=[1]),
    ],
)
def test_a_record_with_another_layout_or_a_class_among_its_settings_is_refused(refused, trained, edit):
    path = edited(trained, lambda stored: edit(stored["swarmcast"]))
    assert "not a Swarmcast checkpoint" in refused("fit", "--ckpt_path", path)


def test_a_setting_from_a_later_release_asks_for_an_upgrade(trained):
    path = edited(trained, lambda stored: stored["swarmcast"]["model"]["init_args"].update(depth=2))
    with pytest.raises(UserError, match=r"depth.*Upgrade"):
        load_model(path, Task)


def test_a_stored_run_of_format_2_resumes_to_where_its_stored_config_leads(run):
    stored = Path(__file__).parent / "stored"
    resumed, repeated = (
        load_model(
            run("fit", *start, "--trainer.max_epochs", 3) / "checkpoints/last.ckpt", Task
        ).weight.item()
        for start in (["--ckpt_path", stored / "format-2.ckpt"], ["--config", stored / "config.yaml"])
    )
    assert resumed == pytest.approx(repeated) != load_model(stored / "format-2.ckpt", Task).weight.item()
