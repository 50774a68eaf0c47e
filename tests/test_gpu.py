from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import elma.cli
import evmap.cli
from trainkit.checkpoint import load_model
from trainkit.task import Task

ACCELERATOR = "cuda"

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")]

FLOCKS = "--data.train 2 --data.val 1 --data.test 2 --data.strengths [5,5.5]"
CROWD = "--data.train_scenes 2 --data.val_scenes 1 --data.test_scenes 1 --data.batch_size 4"
SWARM_MODELS = [
    "EvMap",
    "EvMap --model.encoder fourier --model.max_events 64",
    *(f"baselines.{name}" for name in ("Eventformer", "AEGNN", "SlowFast", "MViT", "MViTv2")),
]
FORECASTERS = [
    "Elma",
    "Elma --model.start noise --model.steps 2",
    *(f"baselines.{name}" for name in ("MLP", "CVAE", "CGAN", "ElmaNE", "Next", "TITAN")),
]


@pytest.mark.parametrize("precision", ["32", "bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("model", SWARM_MODELS + FORECASTERS)
def test_a_model_trained_on_a_gpu_scores_alike_there_and_on_a_cpu(model, precision):
    command, data = (evmap.cli, FLOCKS) if model in SWARM_MODELS else (elma.cli, CROWD)
    checkpoint = Path("fit/checkpoints/best.ckpt")

    def run(line, accelerator, precision):
        device = f"--trainer.accelerator {accelerator} --trainer.devices 1 --trainer.precision {precision}"
        command.main(f"{line} {device} --wandb disabled".split())

    run(f"fit --run_dir fit --model {model} {data} --trainer.max_steps 4", ACCELERATOR, precision)
    run(f"test --run_dir there --ckpt_path {checkpoint}", ACCELERATOR, precision)
    run(f"test --run_dir here --ckpt_path {checkpoint}", "cpu", "32")

    reloaded = load_model(checkpoint, Task)
    assert {(weights.device.type, weights.dtype) for weights in reloaded.parameters()} == {
        ("cpu", torch.float32)
    }
    there, here = (pd.read_csv(f"{folder}/results.csv")[reloaded.monitor] for folder in ("there", "here"))
    # The devices draw different random numbers, so a model's own score agrees only roughly.
    assert there[0] == pytest.approx(here[0], rel=0.25)
    np.testing.assert_allclose(there.dropna().iloc[-1], here.dropna().iloc[-1], rtol=1e-3)
