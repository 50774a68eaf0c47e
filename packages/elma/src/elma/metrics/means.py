"""The base of the scores that are averaged over agents."""

from typing import ClassVar

import torch
from torch import Tensor
from torchmetrics import Metric


class AgentMeans(Metric):
    """Named means over agents. `compute` gives none if no agent was added."""

    full_state_update = False
    names: ClassVar[tuple[str, ...]]
    sums: Tensor
    agents: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("sums", torch.zeros(len(self.names), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("agents", torch.tensor(0), dist_reduce_fx="sum")

    def add(self, values: Tensor) -> None:
        """Count (N, names) values."""
        self.sums += values.double().sum(0)
        self.agents += len(values)

    def compute(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.sums / self.agents, strict=True)) if self.agents else {}
