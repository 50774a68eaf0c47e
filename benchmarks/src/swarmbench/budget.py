"""Equal training time: a short trial turns seconds into steps, so that a schedule can anneal to its end."""

import itertools
import platform
import re
import time
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from swarmbench.plan import write_json

WARM_UP_BATCHES, FEWEST_BATCHES, RELOADED_BATCHES = 2, 6, 8


def clock(device: torch.device) -> float:
    """Return seconds of this process's CPU time, which other load does not inflate; on a GPU, wall time."""
    if device.type == "cpu":
        return time.process_time()
    torch.accelerator.synchronize(device)
    return time.perf_counter()


def hardware(accelerator: str) -> str:
    """Name the device."""
    if accelerator in ("cuda", "gpu"):
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return (
        f"{name[1] if name else platform.machine()}, {'one thread' if accelerator == 'cpu' else accelerator}"
    )


def batches_within(budget_s: float, first_s: float, later_s: float, epoch: float) -> float:
    """Return the batches that fit a budget, at `first_s` each in the first epoch and `later_s` after it."""
    return min(budget_s / first_s, epoch) + max(0, budget_s - epoch * first_s) / later_s


class Calibrated(Exception):
    """Ends a trial, which needs neither validation nor a checkpoint."""

    def __init__(self, steps: int) -> None:
        self.steps = steps


class Trial(Callback):
    """Time the start of a fit, for a twelfth of the budget or a minute, and raise `Calibrated`.

    Loading is timed apart, and then once more: data that is kept in memory is slow only in the first epoch.
    """

    def __init__(self, budget_s: float) -> None:
        self.budget_s = budget_s
        self.starts: list[float] = []
        self.ends: list[float] = []
        self.steps = 0

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.ends = [clock(pl_module.device)]

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, *args: Any) -> None:
        self.starts.append(clock(pl_module.device))

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *args: Any) -> None:
        self.ends.append(clock(pl_module.device))
        batches, stepped, self.steps = len(self.starts), trainer.global_step > self.steps, trainer.global_step
        enough = batches >= FEWEST_BATCHES and self.ends[-1] - self.starts[0] > min(60, self.budget_s / 12)
        if not (enough and stepped) and batches < trainer.num_training_batches:
            return
        cold = min(WARM_UP_BATCHES, batches - 1)
        first_s = (self.ends[-1] - self.ends[cold]) / (batches - cold)
        step_s = mean(
            end - start for start, end in zip(self.starts[cold:], self.ends[cold + 1 :], strict=True)
        )
        reloaded = sum(
            1 for _ in itertools.islice(trainer.train_dataloader or (), min(batches, RELOADED_BATCHES))
        )
        later_s = min(first_s, step_s + (clock(pl_module.device) - self.ends[-1]) / reloaded)
        affordable = batches_within(self.budget_s, first_s, later_s, trainer.num_training_batches)
        raise Calibrated(max(1, round(affordable * self.steps / batches)))


class Stopwatch(Callback):
    """Write `training.json`: the steps, and the time until the last one, with loading but not validation."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.start = self.end = clock(pl_module.device)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *args: Any) -> None:
        if trainer.global_step >= trainer.max_steps:
            self.end = clock(pl_module.device)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        found = {"steps": trainer.global_step, "training s": self.end - self.start}
        write_json(Path(str(trainer.log_dir)) / "training.json", found)
