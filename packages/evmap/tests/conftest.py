import os
from pathlib import Path

import pytest

import eventsynth
import swarmsim
from evmap import training
from evmap.data.filming import film


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWARMCAST_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run():
    """Run a training command quietly, given as one string and any further arguments."""
    quiet = ["--wandb", "disabled", "--trainer.enable_progress_bar", "false"]
    return lambda line, *more: training.run([*line.split(), *map(str, more), *quiet])


@pytest.fixture(scope="session")
def trained(run, tmp_path_factory):
    """The checkpoints of both encoders after a moment's training."""
    folder = tmp_path_factory.mktemp("trained")
    small = "fit --data.train 4 --data.val 2 --data.test 3 --data.strengths [4,5.5] --trainer.max_epochs 2"
    run(small, "--run_dir", folder / "motion")
    run(small, "--run_dir", folder / "fourier", "--model.encoder", "fourier", "--model.max_events", 64)
    return {name: folder / name / "checkpoints" / "best.ckpt" for name in ("motion", "fourier")}


@pytest.fixture(scope="session")
def flock():
    """A run of strength 4 that no model has trained on."""
    return swarmsim.simulate(swarmsim.NetLogo(max_align_turn=4.0), steps=80, seed=2**45)


@pytest.fixture(scope="session")
def events(flock):
    return film(flock, 0)


@pytest.fixture(scope="session")
def shifted():
    """Return the same events at other times."""
    return lambda events, t: eventsynth.Events(t, events.x, events.y, events.p, events.width, events.height)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SWARMCAST_TEST_DATA"):
        pytest.skip("SWARMCAST_TEST_DATA is not set")
    return Path(os.environ["SWARMCAST_TEST_DATA"])
