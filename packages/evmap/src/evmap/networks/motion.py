"""The default encoder: evidence from short tracks, averaged over a short, a middling and a long past."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from evmap.augmentation import Symmetries
from evmap.data.stream import Stream
from evmap.networks.encoder import WIDTH, Encoded, Encoder, Observation
from evmap.scale import Scale
from evmap.tracing.descriptors import FEATURES, MIRROR, describe
from evmap.tracing.onsets import QUIET_TICKS, onsets
from evmap.tracing.tracer import LAGS, trace

HORIZONS_TICKS = (3, 20, 400)

# Each track gives two groups of evidence, each with its own weight. Turning is informative in a few
# tracks, whereas order is a property of all.
GROUPS = 2
EVIDENCE = 24

# Per horizon: each group's mean evidence and its amount, then four measures of order.
SUMMARY = GROUPS * (EVIDENCE + 1) + 4


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, outputs)
    )


class MotionEncoder(Encoder):
    """One token per horizon.

    Args:
        chunk_ticks: The length of a chunk.
        hidden: The width of the network that reads each track.
        outputs: The number of outputs that the readout adds to, or 0 for no readout.
    """

    history_ticks = LAGS + int(QUIET_TICKS) + 1
    mirror: Tensor
    decay: Tensor

    def __init__(self, chunk_ticks: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.track = _mlp(FEATURES, hidden, GROUPS * (EVIDENCE + 1) + 1)
        self.token = nn.Linear(SUMMARY + 1, WIDTH)
        self.horizon = nn.Parameter(torch.randn(len(HORIZONS_TICKS), WIDTH))
        self.readout = _mlp(len(HORIZONS_TICKS) * (SUMMARY + 1), hidden, outputs) if outputs else None
        self.register_buffer("mirror", torch.tensor(MIRROR, dtype=torch.float32), persistent=False)
        decay = torch.exp(-chunk_ticks / torch.tensor(HORIZONS_TICKS))
        self.register_buffer("decay", decay[:, None], persistent=False)

    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        view = stream.width / scale.unit_px, stream.height / scale.unit_px
        points, area = onsets(stream, scale)
        tracks, counts = trace(points, area, ends, *view)
        return Observation(describe(tracks, counts, ends, area).astype(np.float16), counts)

    def augmented(self, features: Tensor, clip: Tensor, symmetries: Symmetries) -> Tensor:
        """Only mirror, as each track is described in its own frame."""
        return torch.where(symmetries.mirrored[clip, None], features * self.mirror, features)

    def forward(self, features: Tensor, counts: Tensor, ends: Tensor, state: Tensor | None) -> Encoded:
        chunk = torch.repeat_interleave(counts.flatten())
        per_track = self._weighted(features)
        sums = per_track.new_zeros(counts.numel(), per_track.shape[1]).index_add(0, chunk, per_track)
        running = self._running_sums(sums.view(*counts.shape, -1), state)
        summary, polarization = self._summarise(running)

        elapsed = (ends / (ends + 100))[:, None, None].expand(*summary.shape[:-1], 1)
        summary = torch.cat([summary, 2 * elapsed - 1], -1)
        tokens = self.token(summary) + self.horizon
        mask = torch.ones_like(tokens[..., 0], dtype=torch.bool)
        readout = None if self.readout is None else self.readout(summary.flatten(2))
        return Encoded(tokens, tokens, mask, readout, polarization, running[:, -1])

    def _weighted(self, features: Tensor) -> Tensor:
        """Return each track's weighted evidence, weights, and weighted moments of its heading."""
        evidence, gates, agents = (
            self.track(features[:, :FEATURES]).float().split([GROUPS * EVIDENCE, GROUPS, 1], 1)
        )
        gates = gates.sigmoid()
        evidence = evidence.unflatten(1, (GROUPS, EVIDENCE)) * gates[..., None]
        cos, sin = features[:, FEATURES:].unbind(1)
        # One track may stand for several merged agents, or for none.
        moments = F.softplus(agents) * torch.stack([torch.ones_like(cos), cos, sin, cos * cos], 1)
        return torch.cat([evidence.flatten(1), gates, moments], 1)

    def _running_sums(self, sums: Tensor, state: Tensor | None) -> Tensor:
        """Turn sums per chunk (B, T, C) into sums that fade at each horizon (B, T, horizons, C)."""
        total = sums.new_zeros(len(sums), len(self.decay), sums.shape[2]) if state is None else state
        totals = []
        for current in sums[:, :, None].unbind(1):
            total = torch.addcmul(current, total, self.decay)
            totals.append(total)
        return torch.stack(totals, 1)

    def _summarise(self, running: Tensor) -> tuple[Tensor, Tensor]:
        evidence, amounts, moments = running.split([GROUPS * EVIDENCE, GROUPS, 4], -1)
        # The added weight shrinks a mean toward zero while few tracks support it.
        means = 4 * evidence.unflatten(-1, (GROUPS, EVIDENCE)) / (amounts[..., None] + 10)
        agents = moments[..., 0]
        cos, sin, cos_squared = (moments[..., 1:] / (agents[..., None] + 1e-3)).unbind(-1)
        polarization = (cos * cos + sin * sin + 1e-8).sqrt()
        variances = cos_squared - cos * cos, 1 - cos_squared - sin * sin  # which define convergence
        order = torch.stack([polarization, torch.maximum(*variances), torch.minimum(*variances)], -1)
        counted = torch.cat([amounts, agents[..., None]], -1)
        summary = torch.cat([means.flatten(-2), (counted / 30).log1p() / 2, 4 * order - 2], -1)
        return summary, polarization[..., 0]
