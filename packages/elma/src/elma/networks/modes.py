"""The futures that a proposal offers each agent, and how they learn."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from elma.batch import Forecast, Tracks
from elma.networks.viewpoint import Viewpoint


@dataclass
class Modes:
    """The proposed futures of each agent.

    Attributes:
        offsets: (N, S, 2, T) paths in the agents' own coordinates. Time is last, where it is quickest.
        view: Those coordinates.
        logits: (N, S) unnormalised log probability that a future is the nearest to the truth.
        action_logits: (N, T, C), shared by an agent's futures.
        action_shifts: (N, S, 2, C), which a future adds to them at its first and at its last step.
    """

    offsets: Tensor
    view: Viewpoint
    logits: Tensor
    action_logits: Tensor
    action_shifts: Tensor

    def first(self, view: Viewpoint) -> "Modes":
        """Return the modes of the leading agents, whose coordinates are `view`."""
        kept = {name: part[: len(view.origin)] for name, part in vars(self).items() if name != "view"}
        return Modes(view=view, **kept)

    def forecast(self, index: Tensor) -> Forecast:
        """Return the futures in the (N, S') `index`."""
        offsets = self.offsets[torch.arange(len(index), device=index.device)[:, None], index]
        positions = self.view.origin[:, None, None] + self.view.world(offsets.mT)
        return Forecast(
            positions, self._action_logits(index).sigmoid(), self.logits.softmax(1).gather(1, index)
        )

    def ranked(self) -> Forecast:
        """Return all futures, each agent's most probable first."""
        return self.forecast(self.logits.argsort(dim=1, descending=True, stable=True))

    def draw(self) -> Forecast:
        """Draw one future for each agent, with actions that are 0 or 1."""
        # A diverged network must get as far as its loss, where training stops with an explanation.
        drawn = self.forecast(torch.multinomial(self.logits.softmax(1).nan_to_num(1.0), 1))
        # One threshold for all steps keeps an action from flickering.
        drawn.actions = (drawn.actions > torch.rand_like(drawn.actions[:, :, :1])).float()
        return drawn

    def loss(self, future: Tracks, step_length: float, softness: float) -> Tensor:
        """Winner takes all: in the end only the nearest future learns, which spreads the set over the modes.

        Args:
            future: The truth.
            step_length: The unit of the errors.
            softness: Futures whose error exceeds the winner's by this share of it learn 1/e as much. Early
                softness keeps futures from settling where they happen to start.
        """
        view = self.view
        x, y = (self.offsets - view.local(future.positions - view.origin[:, None]).mT[:, None]).unbind(2)
        errors = (x * x + y * y + 1e-8).sqrt() * (future.present * view.pace[:, None] / step_length)[:, None]
        mean_errors, share = errors.mean(2), future.present.float().mean(1)
        winner = mean_errors.argmin(1)
        # The small pull on every future keeps those that never win from being left anywhere.
        path = _least(mean_errors, softness) + 0.3 * _least(errors[:, :, -1], softness)
        path = path + 0.005 * mean_errors.mean(1)
        choice = functional.cross_entropy(self.logits, winner, reduction="none") * share
        mistakes = functional.binary_cross_entropy_with_logits(
            self._action_logits(winner[:, None])[:, 0], future.actions, reduction="none"
        )
        action = (mistakes * future.labelled).sum() / future.labelled.sum().clamp(min=1)
        # The agents of a crowd tell much the same, and would drown the sparse scenes.
        weight = view.graph.total(torch.ones_like(share)).rsqrt()
        return (weight * (path + 0.2 * choice)).sum() / (weight * share).sum() + action

    def _action_logits(self, index: Tensor) -> Tensor:
        agent = torch.arange(len(index), device=index.device)[:, None]
        first, last = self.action_shifts[agent, index, :, None].unbind(2)
        progress = torch.linspace(0, 1, self.offsets.shape[3], device=index.device)[:, None]
        return self.action_logits[:, None] + first + progress * (last - first)


def _least(errors: Tensor, softness: float) -> Tensor:
    given = errors.detach()
    return (errors * (-given / (softness * given.amin(1, keepdim=True) + 1e-4)).softmax(1)).sum(1)
