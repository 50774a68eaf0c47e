"""ELMA's action and path energies (Eqs. 7–10). Probability is proportional to exp(−E)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from elma.batch import Tracks
from elma.networks.agc_lstm import AgcLstm, State
from elma.networks.graph import Graph
from elma.networks.viewpoint import Viewpoint, describe_past, past_width
from elma.networks.waypoints import Waypoints
from elma.schema import Schema

# Distances, in mean step lengths, at which an agent senses its neighbours.
_RANGES = (1.0, 4.0)
_PATH_WIDTH = 4 + 3 * len(_RANGES)


@dataclass
class Memory:
    """What one energy keeps of the past: each agent's own (N, D) embedding, and the state H of Eq. 7."""

    embedding: Tensor
    states: list[State]


@dataclass
class History:
    """The paper's h_t, encoded once for all futures and all Langevin steps.

    Attributes:
        view: The agents' coordinates and graph.
        action: Memory of the action energy.
        path: Memory of the path energy.
        last_path: (N, 1, 1, ·) path attributes of the last observed step.
        labelled: (N, C) classes that were recorded then. The energy ignores the others.
    """

    view: Viewpoint
    action: Memory
    path: Memory
    last_path: Tensor
    labelled: Tensor


class GraphEnergy(nn.Module):
    """One of the two energies: edge and node functions, stacked AGC-LSTMs and a readout."""

    def __init__(self, attributes: int, past: int, width: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.Linear(attributes, width)
        self.embed_past = nn.Linear(past, width)
        self.edge_receiver = nn.Linear(width, width, bias=False)
        self.edge_sender = nn.Linear(width, width, bias=False)
        self.node = nn.Linear(width, width)
        self.layers = nn.ModuleList(AgcLstm(width) for _ in range(layers))
        self.readout = nn.Linear(width, 1)

    def observe(self, past: Tensor, attributes: Tensor, mask: Tensor, graph: Graph) -> Memory:
        """Run over the observed instants."""
        embedding = self.embed_past(past)
        blank = torch.zeros_like(embedding[:, None])
        start = Memory(embedding, [(blank, blank)] * len(self.layers))
        return Memory(embedding, self._unroll(start, attributes, mask, graph)[1])

    def forward(self, memory: Memory, attributes: Tensor, mask: Tensor, graph: Graph) -> Tensor:
        """Return each agent's (N, S) share of the energy of (N, S, T, ·) attributes with an (N, T) mask.

        Eq. 10, with one readout for all agents, so that their order does not matter, and softplus for σ.
        """
        hidden, _ = self._unroll(memory, attributes, mask, graph)
        return (functional.softplus(self.readout(hidden))[..., 0] * mask[:, None]).sum(2)

    def _nodes(self, own: Tensor, mask: Tensor, graph: Graph) -> Tensor:
        """Eqs. 8 and 9. A bilinear edge's mean over j is the edge to the mean of j, so the cost is linear."""
        neighbours = graph.total(own * mask) / graph.total(mask).clamp(min=1)
        edges = self.edge_receiver(own) * self.edge_sender(neighbours)
        return functional.elu(own + self.node(edges))

    def _unroll(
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


class ActivityEnergy(nn.Module):
    """E_a + E_x, factorised as in Eq. 3: actions given the paths so far, then paths given the actions."""

    def __init__(self, schema: Schema, width: int, layers: int, stride: int) -> None:
        super().__init__()
        self.schema = schema
        self.observed = Waypoints(schema.protocol.past_steps - 1, stride)
        self.waypoints = Waypoints(schema.protocol.future_steps, stride)
        sizes = (_PATH_WIDTH + len(schema.classes), past_width(schema), width, layers)
        self.action = GraphEnergy(*sizes)
        self.path = GraphEnergy(*sizes)

    def observe(self, past: Tracks, view: Viewpoint) -> History:
        """Encode the past."""
        moves, steps = past.displacements()[:, self.observed.steps], self.observed.steps + 1
        mask, actions = past.present[:, steps], past.actions[:, None, steps]
        offsets = view.local(past.positions[:, None, steps] - view.origin[:, None, None])
        path = self._path_attributes(view.local(moves[:, None]), offsets, mask, view)
        own = describe_past(past, view, self.schema)
        for_action, for_path = _factorise(actions, path, torch.zeros_like(path[:, :, :1]))
        return History(
            view,
            self.action.observe(own, for_action, mask, view.graph),
            self.path.observe(own, for_path, mask, view.graph),
            path[:, :, -1:],
            past.labelled[:, -1],
        )

    def forward(self, history: History, activity: Tensor, mask: Tensor) -> Tensor:
        """Return each agent's (N, S) share of the energy of a joint activity, at the waypoints in `mask`."""
        view, actions = history.view, activity[..., 2:] * history.labelled[:, None, None]
        path = self._path_attributes(activity[..., :2], self.waypoints.offsets(activity), mask, view)
        for_action, for_path = _factorise(actions, path, history.last_path)
        action_energy = self.action(history.action, for_action, mask, view.graph)
        path_energy = self.path(history.path, for_path, mask, view.graph)
        return action_energy * history.labelled.any(1, keepdim=True) + path_energy

    def _path_attributes(self, velocities: Tensor, offsets: Tensor, mask: Tensor, view: Viewpoint) -> Tensor:
        """Describe an agent's motion, and how near and on which side its neighbours are.

        The mean of bilinear edges cannot tell how far apart two agents are, so it could not see a collision.
        """
        i, j = view.graph.receiver, view.graph.sender
        positions = (view.origin[:, None, None] + view.world(offsets)) / self.schema.step_length
        apart = positions.index_select(0, j) - positions.index_select(0, i)
        squared = (apart * apart).sum(-1, keepdim=True)
        attributes = [velocities, offsets / self.schema.protocol.future_steps]
        for reach in _RANGES:
            nearness = mask[j, None, :, None] / (1 + squared / reach**2) ** 2
            side = view.turn(view.graph.receive(nearness * apart)) / reach
            attributes += [view.graph.receive(nearness), side]
        return torch.cat(attributes, dim=-1) * mask[:, None, :, None]


def _factorise(actions: Tensor, path: Tensor, path_before: Tensor) -> tuple[Tensor, Tensor]:
    """Pair each instant's actions with the previous path attributes for E_a, and with its own for E_x."""
    previous = torch.cat([path_before.expand_as(path[:, :, :1]), path[:, :, :-1]], dim=2)
    return torch.cat([actions, previous], dim=-1), torch.cat([actions, path], dim=-1)
