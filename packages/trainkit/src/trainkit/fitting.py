"""The callbacks of `fit`: checkpoints, resuming, seeds and a stop on divergence."""

import io
import os
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from torch.nn.parallel import DistributedDataParallel

from trainkit import record
from trainkit.errors import UserError
from trainkit.files import atomic_path


class WholeCheckpoints(TorchCheckpointIO):
    """Replace a checkpoint only with a whole one.

    Lightning writes in the temporary folder, and from another disk it then copies over the earlier file.
    """

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()  # torch's own writer turns a full disk into an internal error
        torch.save(checkpoint, buffer)
        with atomic_path(path, overwrite=True) as partial:
            partial.write_bytes(buffer.getbuffer())


class BestCheckpoint(ModelCheckpoint):
    """Keep `best.ckpt`. A resumed run starts from a copy of the earlier run's best."""

    def __init__(self, folder: Path, monitor: str) -> None:
        super().__init__(folder, "best", monitor=monitor, enable_version_counter=False)

    def on_load_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        earlier = Path(str(trainer.ckpt_path)).with_name("best.ckpt")
        score = checkpoint.get("callbacks", {}).get(self.state_key, {}).get("best_model_score")
        entry = checkpoint[record.KEY]
        same_setup = (entry["model"], entry["data"]) == tuple(
            map(record.spec_of, (pl_module, pl_module.datamodule))
        )
        if score is None or not earlier.is_file() or not same_setup:
            return
        self.best_model_path = self.kth_best_model_path = self.format_checkpoint_name({})
        self.best_model_score = self.kth_value = score
        self.best_k_models = {self.best_model_path: score}
        if trainer.is_global_zero:
            with atomic_path(self.best_model_path) as partial:
                shutil.copyfile(earlier, partial)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Ignore the stored paths, which belong to the earlier run's folder."""


class LastCheckpoint(ModelCheckpoint):
    """Keep `last.ckpt`. The stock `save_last` only writes it when the best score improves."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "last", save_on_train_epoch_end=True, enable_version_counter=False)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Ignore the stored paths, which belong to the earlier run's folder."""


class ResumeWithCurrentSettings(Callback):
    """Resume the optimiser's moments and the schedule's position, but take the rates from this run.

    Lightning would bring back the stored learning rate and schedule, whatever the command line says.
    """

    def __init__(self) -> None:
        self.checkpoint: dict[str, Any] = {}

    def on_load_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        self.checkpoint = checkpoint

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Edit the checkpoint, which Lightning goes on to restore the optimisers from."""
        schedules = self.checkpoint.get("lr_schedulers", [])
        for config, stored in zip(trainer.lr_scheduler_configs, schedules, strict=False):
            with warnings.catch_warnings(action="ignore"):  # torch expects optimiser steps in between
                for _ in range(stored["last_epoch"]):
                    config.scheduler.step()  # type: ignore[call-arg]
            stored.update(config.scheduler.state_dict())
        for optimizer, stored in zip(
            trainer.optimizers, self.checkpoint.get("optimizer_states", []), strict=False
        ):
            stored["param_groups"] = optimizer.state_dict()["param_groups"]


class BatchSeed(Callback):
    """Seed each batch and process apart, so that a resumed run draws what an unbroken one would."""

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int) -> None:
        if (seed := os.environ.get("PL_GLOBAL_SEED")) is not None:
            sequence = np.random.SeedSequence(
                [int(seed), trainer.current_epoch, batch_idx, trainer.global_rank]
            )
            torch.manual_seed(int(sequence.generate_state(1)[0]))


class ValidateAtLastStep(Callback):
    """Validate when `max_steps` ends a run inside an epoch, so that its final weights can be the best."""

    def on_train_batch_end(self, trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        if 0 < trainer.max_steps <= trainer.global_step:
            trainer.should_stop = True


class ShareBuffers(Callback):
    """Give every process the first one's buffers before validation.

    DDP would do so in the first batch, and wait for ever for a process that has none.
    """

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if isinstance(trainer.model, DistributedDataParallel):
            for buffer in pl_module.buffers():
                torch.distributed.broadcast(buffer, 0)
            trainer.model.require_forward_param_sync = False


class StopOnDivergence(Callback):
    """Stop before a loss that is not finite can spoil the weights, or spoiled weights a checkpoint."""

    def on_before_backward(self, trainer: Trainer, pl_module: LightningModule, loss: torch.Tensor) -> None:
        if not torch.isfinite(loss).all():
            raise UserError(
                f"The loss became {loss.item()} at step {trainer.global_step}. Earlier checkpoints are "
                "intact. Lower the learning rate, or check the data for extreme values."
            )

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: Any) -> None:
        if not all(weights.isfinite().all() for weights in pl_module.parameters()):
            raise UserError(
                f"The weights are not finite at step {trainer.global_step}. Earlier checkpoints are intact. "
                "Lower the learning rate, or check the data for extreme values."
            )


def fit_callbacks(folder: Path, monitor: str) -> list[Callback]:
    """Return the callbacks that every fit gets."""
    checkpoints = folder / "checkpoints"
    return [
        ResumeWithCurrentSettings(),
        BatchSeed(),
        ValidateAtLastStep(),
        ShareBuffers(),
        StopOnDivergence(),
        BestCheckpoint(checkpoints, f"val/{monitor}"),
        LastCheckpoint(checkpoints),
    ]
