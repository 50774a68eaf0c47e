"""The fully connected graph of each window, with masks in place of the paper's 50 zero-padded nodes."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Graph:
    """Connects the agents that share a window.

    Attributes:
        window: (N,) each agent's window.
        windows: How many there are.
        receiver: (E,) ascending agent i of every edge between two different agents.
        sender: (E,) agent j of that edge.
    """

    window: Tensor
    windows: int
    receiver: Tensor
    sender: Tensor

    @classmethod
    def connect(cls, window: Tensor) -> "Graph":
        """Build the graph from the ascending window numbers of a batch."""
        sizes, agent = window.bincount(), torch.arange(len(window), device=window.device)
        first, slot = (sizes.cumsum(0) - sizes)[window], torch.arange(int(sizes.max()), device=window.device)
        linked = (slot < sizes[window, None]) & (first[:, None] + slot != agent[:, None])
        receiver, slot = linked.nonzero(as_tuple=True)
        return cls(window, len(sizes), receiver, first[receiver] + slot)

    def nearest(self, distances: Tensor, count: int) -> "Graph":
        """Keep for each agent the `count` incoming edges with the least (E,) `distances`."""
        slot = torch.arange(len(self.receiver), device=distances.device)
        slot = slot - torch.searchsorted(self.receiver, self.receiver)
        if not len(slot) or (most := int(slot.max()) + 1) <= count:
            return self
        table = distances.new_full((len(self.window), most), torch.inf)
        table[self.receiver, slot] = distances
        # Ties at the limit are all kept, so that the order of the agents decides nothing.
        kept = distances <= table.kthvalue(count, dim=1).values[self.receiver]
        return Graph(self.window, self.windows, self.receiver[kept], self.sender[kept])

    def total(self, values: Tensor) -> Tensor:
        """Give each agent the sum of (N, ...) `values` over its window, itself included."""
        sums = values.new_zeros(self.windows, *values.shape[1:]).index_add(0, self.window, values)
        return sums.index_select(0, self.window)

    def mean_of_others(self, values: Tensor, mask: Tensor) -> Tensor:
        """Average `values` over the other agents whose `mask` is one. A lone agent gets zero."""
        values = values * mask
        return (self.total(values) - values) / (self.total(mask) - mask).clamp(min=1)

    def receive(self, messages: Tensor) -> Tensor:
        """Sum (E, ...) `messages` at their receivers."""
        return messages.new_zeros(len(self.window), *messages.shape[1:]).index_add(0, self.receiver, messages)
