"""The paper's dual-memory core: Read, Update (Eqs. 1–3), Write and the gated Predict.

The short-term and long-term memories are stacked on a first axis of length 2, in that order. B is the
batch, T the chunks, n the tokens of a chunk and D the width.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from evmap.networks.encoder import WIDTH

ROWS = 32


class Remembered(NamedTuple):
    """The core's output.

    Attributes:
        outputs: The predictions after each chunk. (B, T, outputs)
        gates: The mean update gates σ_S and σ_L, under their names in a timeline. (B, T) each
        memories: SM and LM after the last chunk. (2, B, rows, D)
    """

    outputs: Tensor
    gates: dict[str, Tensor]
    memories: Tensor


class CrossAttention(nn.Module):
    """LN(Q + attention of Q over S), with one norm for each memory. Read and Write are both this."""

    def __init__(self, memories: int = 2) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(memories, 1, 1, WIDTH))
        self.bias = nn.Parameter(torch.zeros(memories, 1, 1, WIDTH))

    def forward(self, queries: Tensor, source: Tensor, padding: Tensor | None = None) -> Tensor:
        scores = queries @ source.mT / math.sqrt(WIDTH)
        weights = (scores if padding is None else scores + padding).softmax(-1)
        return torch.addcmul(self.bias, F.layer_norm(queries + weights @ source, (WIDTH,)), self.gain)


class Head(nn.Linear):
    """One linear layer on a whole memory."""

    def __init__(self, outputs: int) -> None:
        super().__init__(ROWS * WIDTH, outputs)
        nn.init.zeros_(self.weight)

    def forward(self, memory: Tensor) -> Tensor:
        # Adam moves all 1,024 weights of an output at once, so unscaled they would swamp it.
        return super().forward(memory.flatten(-2) / ROWS)


def masking(mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return, for real tokens (B, T, n), what pads their attention, what averages them, and if any exist."""
    shares = mask / mask.sum(-1, keepdim=True).clamp(min=1)
    return torch.where(mask, 0.0, -1e4)[:, :, None], shares[:, :, None], mask.any(-1)[..., None, None]


class DualMemory(nn.Module):
    """Two 32×32 associative memories and the head that reads their gated mix."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.initial = nn.Buffer(torch.randn(2, 1, ROWS, WIDTH))  # equal rows would stay equal forever
        self.read = CrossAttention()
        self.write = CrossAttention()
        self.from_tokens = nn.Linear(WIDTH, 4 * WIDTH)  # W_xm and W_x, for each memory
        self.from_short = nn.Linear(WIDTH, 4 * WIDTH, bias=False)  # W_mm and W_m, for each memory
        self.head = Head(outputs)

    def update(self, projected_tokens: Tensor, read: Tensor) -> tuple[Tensor, Tensor]:
        """Return m_t and σ_m of Eqs. 1–3. As published, both memories' gates see the short-term read."""
        summed = (projected_tokens + self.from_short(read[0])).unflatten(-1, (2, 2, WIDTH))
        candidate, gate = summed.permute(2, 3, 0, 1, 4)
        gate = gate.sigmoid()
        return torch.lerp(read, candidate.tanh().to(read), gate.to(read)), gate

    def forward(self, queries: Tensor, values: Tensor, mask: Tensor, memories: Tensor | None) -> Remembered:
        """Step through tokens shaped (B, T, n, D), starting from `memories` or afresh."""
        if memories is None:
            memories = self.initial.expand(-1, len(queries), -1, -1)
        history, mean_gates = [], []
        steps = (tensor.unbind(1) for tensor in (queries, self.from_tokens(values), *masking(mask)))
        for query, projected, padding, share, any_token in zip(*steps, strict=True):
            updated, gate = self.update(projected, self.read(query, memories))
            memories = torch.where(any_token, self.write(memories, updated, padding), memories)
            history.append(memories)
            mean_gates.append(share @ gate)

        (short, long), gates = torch.stack(history, 2), torch.stack(mean_gates, 2)
        mixed = torch.lerp(long, short, torch.sigmoid(gates[0] - gates[1]).to(long))
        named = dict(zip(("short_gate", "long_gate"), gates.mean((-2, -1)), strict=True))
        return Remembered(self.head(mixed), named, memories)
