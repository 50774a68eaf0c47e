"""The fully connected graph of each window, with masks in place of the paper's 50 zero-padded nodes."""

from dataclasses import dataclass

from torch import Tensor


@dataclass
class Graph:
    """Connects the agents that share a window.

    Attributes:
        window: (N,) each agent's window.
        windows: How many there are.
        receiver: (E,) agent i of every edge between two different agents.
        sender: (E,) agent j of that edge.
    """

    window: Tensor
    windows: int
    receiver: Tensor
    sender: Tensor

    @classmethod
    def connect(cls, window: Tensor) -> "Graph":
        """Build the graph from the ascending window numbers of a batch."""
        receiver, sender = (window[:, None] == window).fill_diagonal_(False).nonzero(as_tuple=True)
        return cls(window, int(window[-1]) + 1, receiver, sender)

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
