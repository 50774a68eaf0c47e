"""ELMA's action and path energies (Eqs. 7–10). Probability is proportional to exp(−E)."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from elma.batch import Tracks
from elma.networks.backbone import PATH_WIDTH, Backbone, Memory, path_attributes
from elma.networks.graph import Graph
from elma.networks.viewpoint import Viewpoint, describe_past, past_width
from elma.networks.waypoints import Waypoints
from elma.schema import Schema

Links = Literal["both", "a", "x", "none"]


@dataclass
class History:
    """The paper's h_t, encoded once for all futures and all Langevin steps.

    Attributes:
        view: The agents' coordinates and graph.
        action: Memory of the action energy, if the data has actions.
        path: Memory of the path energy.
        last_path: (N, 1, 1, ·) path attributes of the last observed step.
        labelled: (N, C) classes that were recorded then. The energy ignores the others.
    """

    view: Viewpoint
    action: Memory | None
    path: Memory
    last_path: Tensor
    labelled: Tensor


class GraphEnergy(Backbone):
    """One of the two energies: a backbone and a readout."""

    def __init__(self, attributes: int, past: int, width: int, layers: int) -> None:
        super().__init__(attributes, past, width, layers)
        self.readout = nn.Linear(width, 1)

    def forward(self, memory: Memory, attributes: Tensor, mask: Tensor, graph: Graph) -> Tensor:
        """Return each agent's (N, S) share of the energy of (N, S, T, ·) attributes with an (N, T) mask.

        Eq. 10, with one readout for all agents, so that their order does not matter, and softplus for σ.
        """
        hidden, _ = self.unroll(memory, attributes, mask, graph)
        return (functional.softplus(self.readout(hidden))[..., 0] * mask[:, None]).sum(2)


class ActivityEnergy(nn.Module):
    """E_a + E_x, factorised as in Eq. 3: actions given the paths so far, then paths given the actions."""

    def __init__(self, schema: Schema, width: int, layers: int, stride: int, links: Links) -> None:
        super().__init__()
        self.schema, self.links = schema, links
        self.observed = Waypoints(schema.protocol.past_steps - 1, stride)
        self.waypoints = Waypoints(schema.protocol.future_steps, stride)
        sizes = (PATH_WIDTH + len(schema.classes), past_width(schema), width, layers)
        self.action = GraphEnergy(*sizes) if schema.classes else None
        self.path = GraphEnergy(*sizes)

    def observe(self, past: Tracks, view: Viewpoint) -> History:
        """Encode the past."""
        moves, steps = past.displacements()[:, self.observed.steps], self.observed.steps + 1
        mask, actions = past.present[:, steps], past.actions[:, None, steps]
        offsets = view.local(past.positions[:, None, steps] - view.origin[:, None, None])
        path = path_attributes(view.local(moves[:, None]), offsets, mask, view, self.schema)
        own = describe_past(past, view, self.schema)
        for_action, for_path = self._factorise(actions, path, torch.zeros_like(path[:, :, :1]))
        return History(
            view,
            None if self.action is None else self.action.observe(own, for_action, mask, view.graph),
            self.path.observe(own, for_path, mask, view.graph),
            path[:, :, -1:],
            past.labelled[:, -1],
        )

    def forward(self, history: History, activity: Tensor, mask: Tensor) -> Tensor:
        """Return each agent's (N, S) share of the energy of a joint activity, at the waypoints in `mask`."""
        view, actions = history.view, activity[..., 2:] * history.labelled[:, None, None]
        path = path_attributes(activity[..., :2], self.waypoints.offsets(activity), mask, view, self.schema)
        for_action, for_path = self._factorise(actions, path, history.last_path)
        energy = self.path(history.path, for_path, mask, view.graph)
        if self.action is None:
            return energy
        acting = history.labelled.any(1, keepdim=True)
        return energy + acting * self.action(history.action, for_action, mask, view.graph)

    def _factorise(self, actions: Tensor, path: Tensor, path_before: Tensor) -> tuple[Tensor, Tensor]:
        """Pair each instant's actions with the previous path attributes for E_a, and with its own for E_x."""
        previous = torch.cat([path_before.expand_as(path[:, :, :1]), path[:, :, :-1]], dim=2)
        for_action = torch.cat([actions, previous * (self.links in ("both", "a"))], dim=-1)
        return for_action, torch.cat([actions * (self.links in ("both", "x")), path], dim=-1)
