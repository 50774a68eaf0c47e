import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import elma.cli
import evmap.cli

SPIES = """
from lightning.pytorch import Callback

import evmap
from elma.replay import ReplayBuffer


def note(name, line):
    with open(name, "a") as file:
        print(line, file=file)


class counted(evmap.flocks):
    def generate(self, index, seed):
        note("generated", seed)
        return super().generate(index, seed)


class Replays(Callback):
    def on_train_start(self, trainer, model):
        def resume(buffer, keys, fresh, wanted, real=ReplayBuffer.resume):
            start = real(buffer, keys, fresh, wanted)
            if (start != fresh).any():
                note("replayed", trainer.global_rank)
            return start

        ReplayBuffer.resume = resume
"""
# Both commands' tests share one launch, which spares importing torch twice more.
BOTH_TESTS = """
import sys

import elma.cli
import evmap.cli

for name, command in (("evmap", evmap.cli), ("elma", elma.cli)):
    command.main(["test", f"--ckpt_path={name}/checkpoints/best.ckpt", f"--config={name}.yaml",
                  f"--run_dir={name}-two", *sys.argv[1:]])
"""
# Collecting garbage would take a third of these short processes' time.
NO_COLLECTION = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)"

# The one validation batch leaves a process idle, and the three test batches do not divide evenly.
FLOCKS = "--data.train 4 --data.val 1 --data.batch_size 2 --data.strengths [5,5.5]"
TEST_FLOCKS = "data: {class_path: flocks, init_args: {test: 5, batch_size: 2, strengths: [5, 5.5]}}"
CROWD = "--data.train_scenes 1 --data.val_scenes 1 --data.test_scenes 1 --data.batch_size 4"
CHAINS = "--model.start noise --model.steps 2 --model.replay 1 --model.width 8"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the installed commands trained both models in two processes, and two processes tested them."""
    folder = tmp_path_factory.mktemp("ddp")
    files = {"spies.py": SPIES, "both.py": BOTH_TESTS, "sitecustomize.py": NO_COLLECTION}
    for name, text in (files | {"evmap.yaml": TEST_FLOCKS, "elma.yaml": "{}"}).items():
        (folder / name).write_text(text)
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    environment = (
        os.environ | loopback | {"PYTHONPATH": str(folder), "SWARMCAST_CACHE": str(folder / "cache")}
    )
    for line in (
        f"evmap fit --run_dir evmap --data spies.counted {FLOCKS} --trainer.max_epochs 2",
        f"elma fit --run_dir elma {CHAINS} {CROWD} --trainer.max_epochs 2 --trainer.callbacks spies.Replays",
        "python both.py",
    ):
        program, *args = f"{line} --trainer.accelerator cpu --trainer.devices 2 --wandb disabled".split()
        command = [Path(sys.executable).with_name(program), *args]
        subprocess.run(command, cwd=folder, env=environment, check=True, timeout=240)
    return folder


def test_evmap_generates_its_data_once(folder):
    seeds = (folder / "generated").read_text().split()
    assert len(seeds) == len(set(seeds)) == 5


def test_elma_replays_chains_in_each_process(folder):
    assert set((folder / "replayed").read_text().split()) == {"0", "1"}


@pytest.mark.parametrize(
    ("name", "command"), [("evmap", evmap.cli), ("elma", elma.cli)], ids=["evmap", "elma"]
)
def test_two_processes_score_as_one(folder, name, command):
    given = [f"--ckpt_path={folder / name}/checkpoints/best.ckpt", f"--config={folder / name}.yaml"]
    command.main(["test", *given, "--run_dir=one", "--trainer.accelerator=cpu", "--wandb=disabled"])
    one, two = Path("one"), folder / f"{name}-two"
    pd.testing.assert_frame_equal(*(pd.read_csv(run / "results.csv") for run in (one, two)), rtol=1e-4)
    if name == "evmap":
        assert len(pd.read_csv(one / "predictions.csv")) == len(pd.read_csv(two / "predictions.csv"))
