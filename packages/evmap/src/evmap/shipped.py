"""The weights that come with the package."""

from functools import cache
from pathlib import Path

import numpy as np
from torch import nn

from evmap.data.stream import Stream
from evmap.estimator import Estimator
from evmap.networks.encoder import Observation
from evmap.networks.evmap import EvMapNetwork
from evmap.networks.memory import DualMemory
from evmap.networks.motion import MotionEncoder
from evmap.scale import Scale
from evmap.targets import Targets
from trainkit import record
from trainkit.checkpoint import read_checkpoint

WEIGHTS = Path(__file__).parent / "weights" / "evmap.ckpt"


class ShippedModel(nn.Module, Estimator):
    """The `EvMap` that `weights/MODEL_CARD.md` describes, without what trains and scores it."""

    title = "evMAP"
    network: EvMapNetwork

    def __init__(self) -> None:
        super().__init__()
        checkpoint = read_checkpoint(WEIGHTS)
        self.facts, settings = checkpoint[record.KEY]["facts"], checkpoint[record.KEY]["model"]["init_args"]
        self.chunk_ticks = settings["chunk_ticks"]
        self.targets = Targets.of(self.facts, settings["intervals"])
        outputs = len(self.targets.channels)
        encoder = MotionEncoder(self.chunk_ticks, settings["hidden"], outputs)
        self.network = EvMapNetwork(encoder, DualMemory(outputs))
        self.load_state_dict(checkpoint["state_dict"])

    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        return self.network.encoder.observe(stream, scale, ends)

    @property
    def history_ticks(self) -> int:
        return self.network.encoder.history_ticks


@cache
def shipped_model() -> ShippedModel:
    """Load the model once."""
    return ShippedModel().eval()
