"""What the models predict: how raw outputs become estimates, and the loss of each."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

if TYPE_CHECKING:
    from evmap.data.batch import Batch

Target = Literal["strength", "convergence", "polarization", "interacting", "converged", "familiar", "length"]

COVERAGE = 0.9
FAMILIAR_ABOVE = 0.5
TYPICAL_REMAINING_TICKS = 100

# A clip that starts just before T_c would otherwise dominate a relative loss.
SHORTEST_TICKS = 50

# Relative errors are small beside cross-entropies. These weights give each target a like share.
WEIGHTS = {"strength": 2.0, "convergence": 1.0, "polarization": 2.0}
WEIGHTS |= {"interacting": 0.7, "converged": 0.1, "familiar": 0.2, "length": 1.0}


class Targets(nn.Module):
    """Decode a network's outputs and score them against the truth.

    Strength and the time that remains are predicted as logarithms. An interval is two more outputs, the
    distances below and above, which `widening` calibrates on validation data.

    Args:
        names: The targets. `converged` is whether T_c has passed; the others are described by
            `evmap.data.clip.Labels`.
        intervals: Whether strength and convergence time get 90% intervals.
        typical_strength: What an output of zero stands for.
    """

    def __init__(self, names: Sequence[Target], intervals: bool, typical_strength: float) -> None:
        super().__init__()
        self.names = list(dict.fromkeys(names))
        self.ranged = [name for name in ("strength", "convergence") if intervals and name in names]
        self.channels = [*self.names, *(f"{name}_{side}" for name in self.ranged for side in ("low", "high"))]
        self.typical_strength = typical_strength
        self.widening = nn.Buffer(torch.ones(len(self.ranged)))

    @classmethod
    def of(cls, facts: Mapping[str, Any], intervals: bool) -> Self:
        """Return the targets of a model with these facts about its training data."""
        return cls(facts["targets"], intervals, facts["trivial"].get("strength", {}).get("constant", 1.0))

    def forward(
        self, raw: Tensor, measured: dict[str, Tensor], t_ms: Tensor, tick_ms: Tensor
    ) -> dict[str, Tensor]:
        """Return the estimates, each (B, T), under their names in a timeline."""
        channels = dict(zip(self.channels, raw.unbind(-1), strict=True))
        estimates: dict[str, Tensor] = {}
        for name in self.names:
            if name == "length":
                estimates[name] = self._logarithm(name, channels).exp()
                continue
            if name not in ("strength", "convergence"):
                estimates[name] = measured[name] if name in measured else channels[name].sigmoid()
                continue
            logs = {"": self._logarithm(name, channels)}
            if name in self.ranged:
                below, above = self._distances(name, channels) * self.widening[self.ranged.index(name)]
                logs |= {"_low": logs[""] - below, "_high": logs[""] + above}
            for side, value in logs.items():
                if name == "strength":
                    estimates[f"strength{side}"] = self.typical_strength * value.exp()
                else:
                    estimates[f"convergence{side}_ms"] = (
                        t_ms + TYPICAL_REMAINING_TICKS * tick_ms * value.exp()
                    )
        return estimates | {name: values for name, values in measured.items() if name.endswith("_gate")}

    def losses(
        self, raw: Tensor, measured: dict[str, Tensor], batch: "Batch", relative: bool
    ) -> dict[str, Tensor]:
        """Return each target's weighted loss for each clip, as a mean over its labelled chunks."""
        t_ms, truth = batch.ends * batch.tick_ms, batch.truth
        channels = dict(zip(self.channels, raw.unbind(-1), strict=True))
        estimates = self(raw, measured, t_ms, batch.tick_ms)
        remaining = (truth["convergence_ms"] - t_ms) / batch.tick_ms
        wanted = truth | {
            "convergence": remaining.where(remaining > 0, torch.nan),
            "converged": (remaining <= 0).float().where(remaining.isfinite(), torch.nan),
        }
        losses: dict[str, Tensor] = {}
        for name in self.names:
            known, value = wanted[name].isfinite(), wanted[name].nan_to_num(1.0)
            if name == "strength":
                error = (estimates[name] - value).abs() / (value if relative else self.typical_strength)
            elif name == "convergence":
                size = (value + batch.ends).clamp(min=SHORTEST_TICKS) if relative else TYPICAL_REMAINING_TICKS
                error = ((estimates["convergence_ms"] - t_ms) / batch.tick_ms - value).abs() / size
            elif name in ("polarization", "length"):
                error = (estimates[name] - value).abs()
            else:
                error = F.binary_cross_entropy_with_logits(channels[name], value, reduction="none")
            if name in self.ranged:
                error = error + self._interval_loss(name, channels, value)
            if name in measured:  # DDP needs every parameter in the loss, and this one bypasses the head
                error = error + 0 * channels[name]
            losses[name] = WEIGHTS[name] * (error * known).sum(1) / known.sum(1).clamp(min=1)
        return losses

    @staticmethod
    def _logarithm(name: str, channels: dict[str, Tensor]) -> Tensor:
        return (channels[name] * (1.0 if name == "convergence" else 0.3)).clamp(-8, 8)

    @staticmethod
    def _distances(name: str, channels: dict[str, Tensor]) -> Tensor:
        distances = F.softplus(torch.stack([channels[f"{name}_low"], channels[f"{name}_high"]]))
        return distances * (0.2 if name == "strength" else 1.0)

    def _interval_loss(self, name: str, channels: dict[str, Tensor], value: Tensor) -> Tensor:
        """The pinball loss of the two quantiles, which must not move the estimate itself."""
        typical = self.typical_strength if name == "strength" else TYPICAL_REMAINING_TICKS
        miss = (value / typical).log() - self._logarithm(name, channels).detach()
        distances = self._distances(name, channels)
        outside = (torch.stack([-miss, miss]) - distances).relu()
        return 0.5 * (outside + (1 - COVERAGE) / 2 * distances).sum(0)
