"""A network that proposes, in one pass, a set of futures that covers each agent's options."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from elma.batch import Tracks
from elma.networks.descriptions import describe_detail, describe_edges, detail_width, edge_width
from elma.networks.modes import Modes
from elma.networks.viewpoint import Viewpoint, describe_past, past_width
from elma.schema import Schema

BLOCKS = 3
HEADS, MESSAGE_WIDTH = 4, 48
NEIGHBOURS = 10


class Proposal(nn.Module):
    """A residual MLP on an agent's past and on what it gathers from its neighbours by attention.

    Attributes:
        neighbours: How many of the nearest agents it attends to. Weights hold only for their own number.
        basis: (T, T) cosines, the faster ones weaker, from which the changes of velocity are mixed.
    """

    neighbours: Tensor
    basis: Tensor

    def __init__(self, schema: Schema, samples: int, width: int, dropout: float) -> None:
        super().__init__()
        self.schema, self.samples = schema, samples
        steps, classes = schema.protocol.future_steps, len(schema.classes)
        self.own = nn.Linear(past_width(schema) + detail_width(schema), width)
        self.edge = nn.Linear(edge_width(schema), MESSAGE_WIDTH)
        self.query = nn.Linear(width, MESSAGE_WIDTH)
        self.message = nn.Linear(MESSAGE_WIDTH, HEADS + MESSAGE_WIDTH)
        self.gathered = nn.Linear(MESSAGE_WIDTH, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, width),
                nn.SiLU(),
                nn.Dropout(dropout),
                nn.Linear(width, width),
            )
            for _ in range(BLOCKS)
        )
        self.splits = [samples * 2 * steps, samples, steps * classes, samples * 2 * classes]
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(self.splits)))
        order = torch.arange(steps)
        cosines = torch.cos(torch.pi * (order[:, None] + 0.5) * order / steps)
        self.register_buffer("basis", cosines / (1 + order) ** 0.7, persistent=False)
        self.register_buffer("neighbours", torch.tensor(NEIGHBOURS))

    def forward(self, past: Tracks, view: Viewpoint) -> Modes:
        """Propose futures for every agent."""
        own = [describe(past, view, self.schema) for describe in (describe_past, describe_detail)]
        hidden = self.own(torch.cat(own, dim=1)).float()
        hidden = hidden + self.gathered(self._gather(hidden, past, view))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        mix, logits, action_logits, shifts = self.head(hidden).float().split(self.splits, dim=1)
        agents, steps, classes = len(hidden), self.schema.protocol.future_steps, len(self.schema.classes)
        # The outputs are small changes to the last velocity, so training starts from constant velocity.
        with torch.autocast(mix.device.type, enabled=False):
            offsets = mix.reshape(agents, self.samples, 2, steps) @ (0.3 * self.basis.cumsum(0).T)
        ahead = torch.arange(1, steps + 1, device=mix.device)
        return Modes(
            offsets + view.local(past.displacements()[:, -1])[:, None, :, None] * ahead,
            view,
            logits,
            action_logits.view(agents, steps, classes) + 2 * past.actions[:, -1:] - 1,
            shifts.view(agents, self.samples, 2, classes),
        )

    def _gather(self, hidden: Tensor, past: Tracks, view: Viewpoint) -> Tensor:
        graph = view.nearest(int(self.neighbours))
        edges = self.edge(describe_edges(past, view, self.schema, graph.receiver, graph.sender))
        edges = self.message(functional.silu(edges + self.query(hidden).index_select(0, graph.receiver)))
        attention = edges[:, :HEADS, None].sigmoid()
        messages = edges[:, HEADS:].unflatten(1, (HEADS, -1))
        # The one in the divisor lets an agent attend to nobody.
        return (graph.receive(attention * messages) / (1 + graph.receive(attention))).flatten(1)
