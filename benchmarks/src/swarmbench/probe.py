"""What a model costs: its parameters, and the operations and time of a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode, _FlopCounterMode

from swarmbench.budget import clock
from swarmbench.plan import write_json
from trainkit.record import plain

SAMPLES = 3
SEQUENCE_MS = 200  # the length of the paper's average sequence


def flops(work: Callable[[], object]) -> int:
    """Count the operations in matrix products and convolutions, two for each multiply-add."""
    counter = FlopCounterMode(display=False)
    # The counter has no formula for a CPU's fused attention and LSTM, so those are run unfused. Its public
    # context also tracks modules, with hooks that fail on the gradients that a Langevin chain takes.
    unfused = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with sdpa_kernel(SDPBackend.MATH), unfused, _FlopCounterMode(counter):
        work()
    return counter.get_total_flops()


class Probe(Callback, ABC):
    """Write `probe.json` at the end of a test."""

    @abstractmethod
    def samples(self, model: Any) -> list[tuple[Callable[[], object], float]]:
        """Return a few predictions to make, each with its size in the unit that costs are given in."""

    @torch.inference_mode(False)
    @torch.no_grad()
    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        works, sizes = zip(*self.samples(pl_module), strict=True)
        start = clock(pl_module.device)
        for work in works:
            work()
        seconds = clock(pl_module.device) - start
        cost = {
            "parameters": sum(weights.numel() for weights in pl_module.parameters()),
            "GFLOP": sum(map(flops, works)) / sum(sizes) / 1e9,
            "latency ms": 1000 * seconds / sum(sizes),
        }
        found = {"cost": cost, "auxiliary": getattr(pl_module, "auxiliary", False)}
        write_json(Path(str(trainer.log_dir)) / "probe.json", plain(found))


class ForecastProbe(Probe):
    """Costs for each agent of a window, with all its futures."""

    def samples(self, model: Any) -> list[tuple[Callable[[], object], float]]:
        data = model.datamodule
        windows = data.dataset("test")
        chosen = np.linspace(0, len(windows) - 1, SAMPLES).astype(int)
        pasts = [data.collate([windows[index]]).past for index in chosen]
        pasts = [model.transfer_batch_to_device(past, model.device, 0) for past in pasts]
        return [(partial(model.sample, past, 0), len(past.positions)) for past in pasts]


class SwarmProbe(Probe):
    """Costs for `SEQUENCE_MS` of a sequence, with reading it and preparing the model's input."""

    def samples(self, model: Any) -> list[tuple[Callable[[], object], float]]:
        data = model.datamodule

        def predict(name: str) -> None:
            model(data.collate([model.read(data, name)]).to(model.device))

        names = data.names("test")
        chosen = [names[index] for index in np.linspace(0, len(names) - 1, SAMPLES).astype(int)]
        return [(partial(predict, name), data.clip(name).labels.duration_ms / SEQUENCE_MS) for name in chosen]
