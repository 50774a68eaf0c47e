"""Eventformer (Kamal, Dash and Mukhopadhyay, 2023): one associative memory, with a GRU and Erase."""

from typing import Literal

import torch
from torch import Tensor, nn

from baselines.swarm.windows import Size
from evmap.model import EvMap
from evmap.networks.encoder import WIDTH
from evmap.networks.memory import ROWS, CrossAttention, Head, Remembered, masking
from evmap.targets import Target

SMALL_EVENTS = 256


class SingleMemory(nn.Module):
    """Read, a GRU step for each token, Write and Erase. The memory is (1, B, rows, D)."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.initial = nn.Buffer(torch.randn(1, 1, ROWS, WIDTH))
        self.read, self.write, self.erase = (CrossAttention(memories=1) for _ in range(3))
        self.recur = nn.GRUCell(WIDTH, WIDTH)
        self.head = Head(outputs)

    def forward(self, queries: Tensor, values: Tensor, mask: Tensor, memory: Tensor | None) -> Remembered:
        """Step through tokens shaped (B, T, n, D), starting from `memory` or afresh."""
        if memory is None:
            memory = self.initial.expand(-1, len(queries), -1, -1)
        paddings, _, occupied = masking(mask)
        history, erased = [], []
        steps = (tensor.unbind(1) for tensor in (queries, values, paddings, occupied))
        for query, value, padding, any_token in zip(*steps, strict=True):
            recalled = self.read(query, memory)
            states = self.recur(value.reshape(-1, WIDTH), recalled.reshape(-1, WIDTH)).view_as(recalled)
            kept = self.erase(memory, states, padding).sigmoid().where(any_token, 1)
            memory = torch.lerp(self.write(memory, states, padding), memory, kept)
            history.append(memory[0])
            erased.append(1 - kept[0].mean((1, 2)))
        return Remembered(self.head(torch.stack(history, 1)), {"erase_gate": torch.stack(erased, 1)}, memory)


class Eventformer(EvMap):
    """evMAP's encoders under Eventformer's memory: 10,865 parameters with `fourier` and one output.

    Not confirmed: there is no public code, and we had only the opening of its paper. The equations follow
    the evMAP paper's account of it. One head, and projections in Refine alone, were chosen because they give
    that paper's count of 11 thousand.

    Args:
        encoder: `motion` reads short tracks; `fourier` is the published embedding of single events.
        size: Whether the Fourier encoder reads every event, or 256 of each chunk.
        hidden: The width of the motion encoder's networks.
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

    title = "Eventformer"

    def __init__(
        self,
        encoder: Literal["motion", "fourier"] = "motion",
        size: Size = "small",
        hidden: int = 96,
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
        max_events = SMALL_EVENTS if size == "small" else None
        training = relative_loss, learning_rate, weight_decay, schedule, augment
        super().__init__(encoder, hidden, max_events, targets, intervals, chunk_ticks, *training, readout)
        self.save_hyperparameters()

    def make_core(self, outputs: int) -> nn.Module:
        return SingleMemory(outputs)
