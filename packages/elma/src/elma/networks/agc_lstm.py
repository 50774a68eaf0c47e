"""The attention-enhanced graph convolutional LSTM (Si et al., 2019), which is the GNN of Eq. 7."""

import torch
from torch import Tensor, nn

from elma.networks.graph import Graph

State = tuple[Tensor, Tensor]


class AgcLstm(nn.Module):
    """An LSTM layer whose gates are graph convolutions, with attention over the agents.

    On a fully connected graph, one adjacency matrix would give every agent the same gates. The convolution
    therefore has two subsets: the agent itself, and the mean of the others.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own_gates = nn.Linear(2 * width, 4 * width)
        self.others_gates = nn.Linear(2 * width, 4 * width, bias=False)
        self.summary = nn.Linear(width, width, bias=False)
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width)
        self.attention = nn.Linear(width, 1)

    def forward(self, nodes: Tensor, state: State, mask: Tensor, graph: Graph) -> State:
        """Advance by one instant.

        Args:
            nodes: (N, S, D) inputs.
            state: Hidden and cell state, each (N, S, D).
            mask: (N, 1, 1), one for the agents that are present. The others keep their state.
            graph: Who sees whom.
        """
        hidden, cell = state
        both = torch.cat([nodes, hidden], dim=-1)
        gates = self.own_gates(both) + self.others_gates(graph.mean_of_others(both, mask))
        admit, forget, emit, update = gates.chunk(4, dim=-1)
        new_cell = forget.sigmoid() * cell + admit.sigmoid() * update.tanh()
        plain = emit.sigmoid() * new_cell.tanh()

        # A mean in place of the original's sum, because the number of agents varies.
        scene = graph.total(plain * mask) / graph.total(mask).clamp(min=1)
        alpha = self.attention(torch.tanh(self.key(plain) + self.query(self.summary(scene).relu()))).sigmoid()
        present = mask.bool()
        return torch.where(present, (1 + alpha) * plain, hidden), torch.where(present, new_cell, cell)
