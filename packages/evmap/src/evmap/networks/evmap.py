"""evMAP: an encoder under a memory."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from evmap.networks.encoder import Encoder

State = tuple[Tensor | None, ...]

PIECE_CHUNKS = 8


class Output(NamedTuple):
    """What a network says after each of T chunks of B sequences.

    Attributes:
        raw: The channels that `evmap.targets` decodes. (B, T, outputs)
        measured: Named values that need no decoding. (B, T) each
        state: What the next call continues from.
    """

    raw: Tensor
    measured: dict[str, Tensor]
    state: State


class EvMapNetwork(nn.Module):
    """Encode each chunk, remember it, and predict. A sequence may come whole or chunk by chunk.

    Args:
        encoder: What turns chunks into tokens.
        core: What remembers them and predicts, such as `DualMemory`.
        piecewise: Keep only the memories between pieces of a sequence, and compute the rest again for the
            gradient. With a token for every event, a long sequence would otherwise take 20 GB.
    """

    def __init__(self, encoder: Encoder, core: nn.Module, piecewise: bool = False) -> None:
        super().__init__()
        self.piecewise = piecewise
        self.encoder = encoder
        self.core = core

    def forward(self, features: Tensor, counts: Tensor, ends: Tensor, state: State | None = None) -> Output:
        if not self.piecewise or len(ends) <= PIECE_CHUNKS:
            return self._read(features, counts, ends, state)
        piece_of = torch.repeat_interleave(counts.flatten()) % len(ends) // PIECE_CHUNKS
        outputs = []
        for index, piece in enumerate(
            zip(counts.split(PIECE_CHUNKS, 1), ends.split(PIECE_CHUNKS), strict=True)
        ):
            outputs.append(
                checkpoint(self._read, features[piece_of == index], *piece, state, use_reentrant=False)
            )
            state = outputs[-1].state
        measured = {
            name: torch.cat([output.measured[name] for output in outputs], 1) for name in outputs[0].measured
        }
        return Output(torch.cat([output.raw for output in outputs], 1), measured, outputs[-1].state)

    def _read(self, features: Tensor, counts: Tensor, ends: Tensor, state: State | None) -> Output:
        encoder_state, memories = state or (None, None)
        encoded = self.encoder(features.float(), counts, ends, encoder_state)
        raw, measured, memories = self.core(encoded.queries, encoded.values, encoded.mask, memories)
        if encoded.readout is not None:
            raw = raw + encoded.readout
        if encoded.polarization is not None:
            measured["polarization"] = encoded.polarization
        return Output(raw.float(), measured, (encoded.state, memories))
