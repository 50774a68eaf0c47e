"""ELMA's graph network (Eqs. 7–9): edge and node functions under stacked AGC-LSTMs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from elma.networks.agc_lstm import AgcLstm, State
from elma.networks.graph import Graph
from elma.networks.viewpoint import Viewpoint
from elma.schema import Schema

# Distances, in mean step lengths, at which an agent senses its neighbours.
_RANGES = (1.0, 4.0)
PATH_WIDTH = 4 + 3 * len(_RANGES)


@dataclass
class Memory:
    """What a backbone keeps of the past: each agent's own (N, D) embedding, and the state H of Eq. 7."""

    embedding: Tensor
    states: list[State]


class Backbone(nn.Module):
    """Reads the attributes of all agents, instant by instant."""

    def __init__(self, attributes: int, past: int, width: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.Linear(attributes, width)
        self.embed_past = nn.Linear(past, width)
        self.edge_receiver = nn.Linear(width, width, bias=False)
        self.edge_sender = nn.Linear(width, width, bias=False)
        self.node = nn.Linear(width, width)
        self.layers = nn.ModuleList(AgcLstm(width) for _ in range(layers))

    def observe(self, past: Tensor, attributes: Tensor, mask: Tensor, graph: Graph) -> Memory:
        """Run over the observed instants."""
        embedding = self.embed_past(past)
        blank = torch.zeros_like(embedding[:, None])
        start = Memory(embedding, [(blank, blank)] * len(self.layers))
        return Memory(embedding, self.unroll(start, attributes, mask, graph)[1])

    def _nodes(self, own: Tensor, mask: Tensor, graph: Graph) -> Tensor:
        """Eqs. 8 and 9. A bilinear edge's mean over j is the edge to the mean of j, so the cost is linear."""
        neighbours = graph.total(own * mask) / graph.total(mask).clamp(min=1)
        edges = self.edge_receiver(own) * self.edge_sender(neighbours)
        return functional.elu(own + self.node(edges))

    def unroll(
        self, memory: Memory, attributes: Tensor, mask: Tensor, graph: Graph
    ) -> tuple[Tensor, list[State]]:
        """Eq. 7: return the top layer's (N, S, T, D) outputs and every layer's last state."""
        mask = mask[:, None, :, None].to(attributes.dtype)
        own = functional.silu(self.embed(attributes) + memory.embedding[:, None, None])
        shape = own[:, :, 0].shape
        states = [(hidden.expand(shape), cell.expand(shape)) for hidden, cell in memory.states]
        outputs = []
        for nodes, present in zip(self._nodes(own, mask, graph).unbind(2), mask.unbind(2), strict=True):
            for depth, layer in enumerate(self.layers):
                states[depth] = layer(nodes, states[depth], present, graph)
                nodes = states[depth][0]
            outputs.append(nodes)
        return torch.stack(outputs, dim=2), states


def path_attributes(
    velocities: Tensor, offsets: Tensor, mask: Tensor, view: Viewpoint, schema: Schema
) -> Tensor:
    """Describe an agent's motion, and how near and on which side its neighbours are.

    The mean of bilinear edges cannot tell how far apart two agents are, so it could not see a collision.
    """
    i, j = view.sensed.receiver, view.sensed.sender
    positions = (view.origin[:, None, None] + view.world(offsets)) / schema.step_length
    apart = positions.index_select(0, j) - positions.index_select(0, i)
    squared = (apart * apart).sum(-1, keepdim=True)
    attributes = [velocities, offsets / schema.protocol.future_steps]
    for reach in _RANGES:
        nearness = mask[j, None, :, None] / (1 + squared / reach**2) ** 2
        side = view.turn(view.sensed.receive(nearness * apart)) / reach
        attributes += [view.sensed.receive(nearness), side]
    return torch.cat(attributes, dim=-1) * mask[:, None, :, None]
