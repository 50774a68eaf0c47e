import importlib
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWARMCAST_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def toy():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent)
        yield importlib.import_module("toy")


@pytest.fixture(scope="session")
def run(toy):
    """Run the toy command without W&B, which takes a second to start, and return the run's folder."""
    return lambda *args: toy.main([*map(str, args), "--wandb", "disabled"])


@pytest.fixture(scope="session")
def trained(run, tmp_path_factory):
    """The best checkpoint of a run whose settings are not the defaults."""
    folder = tmp_path_factory.mktemp("trained")
    run("fit", "--run_dir", folder, "--data.root", "mine", "--data.first_test", 10, "--model.label", "stored")
    return folder / "checkpoints" / "best.ckpt"


@pytest.fixture
def refused(run, capsys):
    """Run a command that must fail, and return its message."""

    def message(*args):
        with pytest.raises(SystemExit) as stop:
            run(*args)
        assert stop.value.code == 1
        return capsys.readouterr().err

    return message
