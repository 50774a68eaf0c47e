import pickle

import lightning
import numpy as np
import pytest
import torch

import swarmsim
from swarmsim import NetLogo
from swarmsim.lightning import FlockDataModule, FlockDataset, FlockGenerator

QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*many workers")


def test_the_data_module_gives_every_seed_to_exactly_one_part():
    data = FlockDataModule(FlockDataset(NetLogo(), range(10, 20), agents=3, steps=1), val_fraction=0.2)
    loaders = data.train_dataloader(), data.val_dataloader(), data.test_dataloader()
    seeds = [sorted(torch.cat([batch["seed"] for batch in loader]).tolist()) for loader in loaders]
    assert seeds == [list(range(10, 17)), [17, 18], [19]]


def test_a_batch_holds_the_frames_trajectories_and_truth_of_its_seeds():
    dataset = FlockDataset([NetLogo(1), NetLogo(5)], range(4), steps=3, size=32, style={"background": 9})
    batch = next(iter(FlockDataModule(dataset, 0, 0.5).predict_dataloader()))
    run = swarmsim.simulate(NetLogo(5), steps=3, seed=3)
    assert batch["parameters"]["max_align_turn"].tolist() == [[1] * 4, [5] * 4]
    assert batch["convergence_time"].tolist() == [-1, -1]
    np.testing.assert_allclose(batch["positions"][1], run.positions, rtol=1e-6)
    np.testing.assert_array_equal(batch["frames"][1], swarmsim.render(run, 32, background=9))


def test_predict_returns_each_sample():
    samples = lightning.Trainer(**QUIET).predict(FlockGenerator(FlockDataset(NetLogo(), [4, 2], steps=1)))
    assert [sample["seed"] for sample in samples] == [4, 2]


@pytest.mark.compiled
def test_two_processes_share_an_odd_number_of_runs_without_repeating_one(tmp_path, monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    generator = FlockGenerator(FlockDataset(NetLogo(), range(5), steps=4), tmp_path / "runs")
    generator = pickle.loads(pickle.dumps(generator))  # as spawning would; forking spares importing torch
    # A run that was made twice would fail, because its file would exist.
    lightning.Trainer(strategy="ddp_fork", devices=2, **QUIET).predict(generator, return_predictions=False)
    for seed in range(5):
        expected = swarmsim.simulate(NetLogo(), steps=4, seed=seed).positions
        np.testing.assert_array_equal(swarmsim.load(tmp_path / "runs" / f"{seed}.npz").positions, expected)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: FlockDataset([NetLogo(), swarmsim.Boids()]), "same kind"),
        (lambda: FlockDataset(NetLogo(), [1, 1]), "must all differ"),
        (lambda: FlockDataset(NetLogo(), agents=0), "agents must be"),
        (lambda: FlockDataModule(FlockDataset(NetLogo()), 0.5, 0.5), "leave runs for training"),
    ],
)
def test_a_bad_setting_is_refused_before_any_worker_starts(build, message):
    with pytest.raises(ValueError, match=message):
        build()
