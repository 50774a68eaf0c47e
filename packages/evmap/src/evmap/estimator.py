"""What a timeline needs of a model. It imports no Lightning, which would double a short analysis's time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from evmap.data.stream import Stream
from evmap.networks.encoder import Observation
from evmap.scale import Scale
from evmap.targets import Targets


class Estimator(ABC):
    """A network between the step that observes a stream for it and the step that decodes its outputs.

    Attributes:
        title: The model's name in tables and messages.
        reads_events: False for a model of frames.
        chunk_ticks: The ticks between predictions.
        facts: What the model took from its training data.
    """

    title: str
    reads_events = True
    chunk_ticks: int
    facts: dict[str, Any]
    network: nn.Module
    targets: Targets

    @abstractmethod
    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        """Turn the chunks that end at these ticks into the network's input."""

    @property
    @abstractmethod
    def history_ticks(self) -> int:
        """How far before a chunk's end `observe` looks."""

    def estimate(
        self, stream: Stream, scale: Scale, ends: np.ndarray, state: Any = None
    ) -> tuple[dict[str, Tensor], Any]:
        """Read some chunks of one stream. Return their estimates and `items`, and the state to go on from."""
        device = self.targets.widening.device
        features, counts = (torch.from_numpy(array).to(device) for array in self.observe(stream, scale, ends))
        ticks = torch.from_numpy(ends).to(device, torch.float32)
        raw, measured, state = self.network(features, counts[None], ticks, state)
        estimates = self.targets(raw, measured, ticks * scale.tick_ms, ticks.new_tensor(scale.tick_ms))
        return {name: values[0] for name, values in estimates.items()} | {"items": counts}, state
