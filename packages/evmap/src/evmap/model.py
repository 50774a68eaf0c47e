"""evMAP as a trainable model."""

import math
from typing import Any, Literal

import numpy as np
import torch

from evmap.data.stream import Stream
from evmap.networks.encoder import Encoder, Observation
from evmap.networks.evmap import EvMapNetwork
from evmap.networks.fourier import FourierEncoder
from evmap.networks.motion import MotionEncoder
from evmap.scale import Scale
from evmap.targets import Target
from evmap.task import SwarmTask
from trainkit.errors import UserError

WARM_UP_SHARE = 0.05


class EvMap(SwarmTask):
    """The dual-memory core over one of two encoders.

    Args:
        encoder: `motion` reads short tracks; `fourier` is the paper's embedding of single events.
        hidden: The width of the motion encoder's networks.
        max_events: The most events of a chunk that the Fourier encoder reads. By default it reads all.
        targets: What to predict. By default, whatever the training data has labels for.
        intervals: Whether strength and convergence time get 90% intervals.
        chunk_ticks: The ticks between predictions.
        relative_loss: Train on |ŷ / y − 1|, as EOT scores, rather than the paper's |ŷ − y|.
        learning_rate: The highest learning rate.
        weight_decay: AdamW's decay.
        schedule: `cosine` warms up and anneals over the whole run; `paper` divides by 5 every 25 epochs.
    """

    title = "evMAP"
    network: EvMapNetwork

    def __init__(
        self,
        encoder: Literal["motion", "fourier"] = "motion",
        hidden: int = 96,
        max_events: int | None = None,
        targets: list[Target] | None = None,
        intervals: bool = True,
        chunk_ticks: int = 4,
        relative_loss: bool = True,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        schedule: Literal["cosine", "paper"] = "cosine",
    ) -> None:
        super().__init__(targets, intervals, chunk_ticks, relative_loss)
        self.save_hyperparameters()
        if min(hidden, 1 if max_events is None else max_events) < 1 or min(learning_rate, weight_decay) < 0:
            raise UserError("model.hidden and max_events must be positive, and no rate or decay negative.")

    def make_network(self, outputs: int) -> EvMapNetwork:
        encoder: Encoder
        if self.hparams["encoder"] == "motion":
            encoder = MotionEncoder(self.chunk_ticks, self.hparams["hidden"], outputs)
        else:
            encoder = FourierEncoder(self.chunk_ticks, self.hparams["max_events"])
        every_event = isinstance(encoder, FourierEncoder) and encoder.max_events is None
        return EvMapNetwork(encoder, outputs, piecewise=every_event)

    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        return self.network.encoder.observe(stream, scale, ends)

    @property
    def history_ticks(self) -> int:
        return self.network.encoder.history_ticks

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(
            self.parameters(),
            self.hparams["learning_rate"],
            weight_decay=self.hparams["weight_decay"],
            foreach=True,
        )
        if self.hparams["schedule"] == "paper":
            return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 25, 0.2)]
        steps = self.trainer.estimated_stepping_batches
        if not 0 < steps < math.inf:
            raise UserError("The cosine schedule needs an end. Set trainer.max_epochs or trainer.max_steps.")

        def share(step: int) -> float:
            return min(1, (step + 1) / (WARM_UP_SHARE * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

        return [optimizer], [
            {"scheduler": torch.optim.lr_scheduler.LambdaLR(optimizer, share), "interval": "step"}
        ]
