"""A plain network with many outputs, which is hard to beat on best of 20."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.forecast.baseline import Baseline
from baselines.forecast.losses import action_loss, best_path_loss, distances, masked_mean
from elma.batch import Batch, Forecast, Tracks
from elma.networks.viewpoint import Viewpoint, describe_past, past_width


class MLP(Baseline):
    """Two hidden layers give a set of futures, of which only the nearest to the truth learns.

    It sees an agent's own displacements, box and labels (or visual features), but no neighbours and no
    ego-motion. All of an agent's futures share their actions. It follows no paper, so there is no source to
    confirm it from.

    Args:
        samples: Futures for each agent.
        width: Units of each hidden layer.
        learning_rate: AdamW's highest rate.
    """

    label = "MLP"

    def __init__(self, samples: int = 20, width: int = 192, learning_rate: float = 3e-3) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()

    def build_networks(self) -> None:
        samples, width = self.hparams["samples"], self.hparams["width"]
        steps = self.schema.protocol.future_steps
        self.splits = [samples * steps * 2, samples, steps * len(self.schema.classes)]
        self.network = nn.Sequential(
            nn.Linear(past_width(self.schema), width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, sum(self.splits)),
        )

    def forward(self, past: Tracks) -> tuple[Tensor, Tensor, Tensor]:
        """Return (N, S, T, 2) positions, their (N, S) logits, and (N, T, C) logits of the actions."""
        view, steps = Viewpoint.of(past, self.schema), self.schema.protocol.future_steps
        own = describe_past(replace(past, cues=torch.zeros_like(past.cues)), view, self.schema)
        changes, logits, actions = self.network(own).float().split(self.splits, dim=1)
        moves = view.world(changes.view(*logits.shape, steps, 2)) + past.displacements()[:, None, -1:]
        actions = actions.view(len(own), steps, len(self.schema.classes)) + 2 * past.actions[:, -1:]
        return view.origin[:, None, None] + moves.cumsum(2), logits, actions

    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        positions, logits, actions = self(past)
        weights, order = logits.softmax(1).sort(dim=1, descending=True, stable=True)
        actions = actions.sigmoid()[:, None].expand(-1, order.shape[1], -1, -1)
        return (Forecast(positions.take_along_dim(order[..., None, None], dim=1), actions, weights),)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        (positions, logits, actions), future = self(batch.past), batch.future
        errors = distances(positions, future, self.schema.step_length)
        path, nearest = best_path_loss(errors, future)
        choice = functional.cross_entropy(logits, nearest, reduction="none")
        return {
            # The small pull on every future keeps those that never win from being left anywhere.
            "path": path + 0.005 * errors.mean(),
            "destination": 0.3 * masked_mean(errors[:, :, -1].amin(1), future.present[:, -1]),
            "choice": 0.2 * masked_mean(choice, future.present.all(1)),
            "action": action_loss(actions, future),
        }
