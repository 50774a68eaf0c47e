"""evMAP as a trainable model."""

from typing import Literal

import numpy as np
from torch import Tensor, nn

from evmap.augmentation import Symmetries
from evmap.data.stream import Stream
from evmap.networks.encoder import Encoder, Observation
from evmap.networks.evmap import EvMapNetwork
from evmap.networks.fourier import FourierEncoder
from evmap.networks.memory import DualMemory
from evmap.networks.motion import MotionEncoder
from evmap.scale import Scale
from evmap.targets import Target
from evmap.task import SwarmTask
from trainkit.errors import UserError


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
        augment: Whether training mirrors, turns and shifts the clips.
        readout: Whether the motion encoder adds a prediction of its own to that of the memory.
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
        augment: bool = True,
        readout: bool = True,
    ) -> None:
        super().__init__(
            targets, intervals, chunk_ticks, relative_loss, learning_rate, weight_decay, schedule, augment
        )
        self.save_hyperparameters()
        if min(hidden, 1 if max_events is None else max_events) < 1:
            raise UserError("model.hidden and model.max_events must be positive.")
        self.max_events = max_events

    def make_core(self, outputs: int) -> nn.Module:
        """Return the memory, which has the signature of `DualMemory.forward`."""
        return DualMemory(outputs)

    def make_network(self, outputs: int) -> EvMapNetwork:
        encoder: Encoder
        if self.hparams["encoder"] == "motion":
            encoder = MotionEncoder(
                self.chunk_ticks, self.hparams["hidden"], outputs * self.hparams["readout"]
            )
        else:
            encoder = FourierEncoder(self.chunk_ticks, self.max_events)
        every_event = isinstance(encoder, FourierEncoder) and encoder.max_events is None
        return EvMapNetwork(encoder, self.make_core(outputs), piecewise=every_event)

    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        return self.network.encoder.observe(stream, scale, ends)

    @property
    def history_ticks(self) -> int:
        return self.network.encoder.history_ticks

    def augmented(self, features: Tensor, clip: Tensor, symmetries: Symmetries) -> Tensor:
        return self.network.encoder.augmented(features, clip, symmetries)
