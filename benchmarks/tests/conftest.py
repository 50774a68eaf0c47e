from pathlib import Path

import pytest
import yaml

from swarmbench import cli, suite
from swarmbench.plan import make_plan


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("SWARMCAST_CACHE", "WANDB_DATA_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path.parent / name.lower()))


@pytest.fixture
def planned():
    """Return the plan of a shipped suite, or of `mine.yaml` with the given keys."""

    def plan(name="mine.yaml", size="cpu", given=None, **keys):
        if keys:
            Path(name).write_text(yaml.dump(keys, sort_keys=False))
        return make_plan(suite.load(name), size, suite.Layer(**given or {}), Path("runs/swarmbench"))

    return plan


@pytest.fixture
def refused(capsys):
    """Run a command that must fail, and return its message."""

    def message(*args):
        with pytest.raises(SystemExit) as stop:
            cli.main(args)
        assert stop.value.code == 1
        return capsys.readouterr().err

    return message
