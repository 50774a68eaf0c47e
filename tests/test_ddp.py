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


def note(name, line):
    with open(name, "a") as file:
        print(line, file=file)


class counted(evmap.flocks):
    def generate(self, index, seed):
        note("generated", seed)
        return super().generate(index, seed)


class Replays(Callback):
    def on_train_start(self, trainer, model):
        def resume(keys, fresh, wanted, real=model.buffer.resume):
            start = real(keys, fresh, wanted)
            if (start != fresh).any():
                note("replayed", trainer.global_rank)
            return start

        model.buffer.resume = resume
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWARMCAST_CACHE", str(tmp_path / "cache"))
    Path("spies.py").write_text(SPIES)


def two_processes(line):
    program, *args = f"{line} --trainer.accelerator cpu --trainer.devices 2 --wandb disabled".split()
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [Path(sys.executable).with_name(program), *args]
    environment = os.environ | loopback | {"PYTHONPATH": str(Path.cwd())}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr


def assert_two_score_as_one(command, options):
    line = f"test --ckpt_path fit/checkpoints/best.ckpt {options}"
    two_processes(f"{command.__package__} {line} --run_dir two")
    command.main(f"{line} --run_dir one --trainer.accelerator cpu --wandb disabled".split())
    one, two = (pd.read_csv(f"{folder}/results.csv") for folder in ("one", "two"))
    pd.testing.assert_frame_equal(one, two, rtol=1e-4)


def test_evmap_generates_its_data_once_and_two_processes_score_as_one():
    # The one validation batch leaves a process idle, and the three test batches do not divide evenly.
    data = "--data.train 4 --data.val 1 --data.batch_size 2 --data.strengths [5,5.5]"
    two_processes(f"evmap fit --run_dir fit --data spies.counted {data} --trainer.max_epochs 2")
    seeds = Path("generated").read_text().split()
    assert len(seeds) == len(set(seeds)) == 5
    assert_two_score_as_one(
        evmap.cli, "--data flocks --data.test 5 --data.batch_size 2 --data.strengths [5,5.5]"
    )
    assert Path("one/predictions.csv").read_text().count("\n") == Path(
        "two/predictions.csv"
    ).read_text().count("\n")


def test_elma_replays_chains_in_each_process_and_two_score_as_one():
    model = "--model.start noise --model.steps 2 --model.replay 1 --model.width 8"
    data = "--data.train_scenes 1 --data.val_scenes 1 --data.test_scenes 1 --data.batch_size 4"
    two_processes(
        f"elma fit --run_dir fit {model} {data} --trainer.max_epochs 2 --trainer.callbacks spies.Replays"
    )
    assert set(Path("replayed").read_text().split()) == {"0", "1"}
    assert_two_score_as_one(elma.cli, "")
