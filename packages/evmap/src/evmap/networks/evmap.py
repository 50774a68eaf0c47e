"""evMAP: an encoder under the dual-memory core."""

from typing import NamedTuple

from torch import Tensor, nn

from evmap.networks.encoder import Encoder
from evmap.networks.memory import DualMemory


class Output(NamedTuple):
    """What a network says after each of T chunks of B sequences.

    Attributes:
        raw: The channels that `evmap.targets` decodes. (B, T, outputs)
        measured: Named values that need no decoding. (B, T) each
        state: What the next call continues from.
    """

    raw: Tensor
    measured: dict[str, Tensor]
    state: tuple[Tensor | None, ...]


class EvMapNetwork(nn.Module):
    """Encode each chunk, remember it, and predict. A sequence may come whole or chunk by chunk."""

    def __init__(self, encoder: Encoder, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.core = DualMemory(outputs)

    def forward(
        self, features: Tensor, counts: Tensor, ends: Tensor, state: tuple[Tensor | None, ...] | None = None
    ) -> Output:
        encoder_state, memories = state or (None, None)
        encoded = self.encoder(features.float(), counts, ends, encoder_state)
        raw, gates, memories = self.core(encoded.queries, encoded.values, encoded.mask, memories)
        measured = {"short_gate": gates[0], "long_gate": gates[1]}
        if encoded.readout is not None:
            raw = raw + encoded.readout
        if encoded.polarization is not None:
            measured["polarization"] = encoded.polarization
        return Output(raw.float(), measured, (encoded.state, memories))
