"""The paper's encoder: a Fourier embedding of each event, then Refine (its Section 4)."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from evmap.augmentation import Symmetries
from evmap.data.stream import Stream
from evmap.networks.encoder import WIDTH, Encoded, Encoder, Observation
from evmap.scale import Scale

# The "chunk embedding" is the chunk's time over a constant. Dividing by a sequence's length would leak T_c.
TICKS_PER_UNIT = 1000


def event_rows(
    stream: Stream, scale: Scale, ends: np.ndarray, ticks: int, max_events: int | None
) -> Observation:
    """Return the events of the `ticks` before each end, thinned evenly to `max_events`.

    A row is x and y as shares of the view, the polarity (1 at an agent's front, else −1), the time as a
    share of those ticks, and the end itself.
    """
    tick_us = scale.tick_ms * 1000
    firsts = stream.before((ends - ticks) * tick_us)
    totals = stream.before(ends * tick_us) - firsts
    counts = totals if max_events is None else np.minimum(totals, max_events)
    chunk = np.repeat(np.arange(len(ends)), counts)
    rank = np.arange(len(chunk)) - (np.cumsum(counts) - counts)[chunk]
    events = firsts[chunk] + rank * totals[chunk] // counts[chunk]
    polarity, y, x = np.unravel_index(stream.address[events], (2, stream.height, stream.width))
    within = 1 + (stream.times_at(events) / tick_us - ends[chunk]) / ticks
    leading = np.where(polarity == scale.bright, 1, -1)
    columns = x / stream.width, y / stream.height, leading, within, ends[chunk] / TICKS_PER_UNIT
    return Observation(np.stack(columns, 1).astype(np.float16), counts)


class FourierEncoder(Encoder):
    """One token per event.

    Args:
        chunk_ticks: The length of a chunk.
        max_events: Thin a chunk evenly to this many events, or keep all.
    """

    def __init__(self, chunk_ticks: int, max_events: int | None) -> None:
        super().__init__()
        self.history_ticks = chunk_ticks
        self.max_events = max_events
        self.frequencies = nn.Parameter(
            torch.randn(5, WIDTH // 2) * torch.tensor([[10.0], [10], [1], [1], [3]])
        )
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.norm = nn.LayerNorm(WIDTH)

    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        return event_rows(stream, scale, ends, self.history_ticks, self.max_events)

    def augmented(self, features: Tensor, clip: Tensor, symmetries: Symmetries) -> Tensor:
        return symmetries.move_rows(features, clip)

    def forward(self, features: Tensor, counts: Tensor, ends: Tensor, state: Tensor | None) -> Encoded:
        mask = torch.arange(max(1, int(counts.max())), device=counts.device) < counts[..., None]
        events = features.new_zeros(*mask.shape, 5)
        events[mask] = features
        phases = events @ self.frequencies
        embedded = torch.cat([phases.cos(), phases.sin()], -1) / math.sqrt(WIDTH)
        # Efficient attention: normalising queries and keys apart makes the cost linear in the events.
        queries, keys, values = self.project(embedded).chunk(3, -1)
        keys = keys.masked_fill(~mask[..., None], -1e4).softmax(-2)
        attended = queries.softmax(-1) @ (keys.mT @ values)
        return Encoded(embedded, self.norm(embedded + attended), mask)
