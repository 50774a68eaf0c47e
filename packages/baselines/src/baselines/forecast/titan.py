"""The model that came with the TITAN data set (Malla, Dariush and Choi, 2020)."""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.forecast.baseline import Baseline
from baselines.forecast.boxes import BOX_WIDTH, boxes, growth, moves
from baselines.forecast.losses import masked_mean, uncertainty_weighted
from elma.batch import Batch, Forecast, Tracks
from elma.networks.viewpoint import Viewpoint
from elma.schema import Schema

# Units of the GRUs, and of each embedding.
SIZES = {"paper": (512, 128), "small": (64, 32)}
LEAST_SCALE = 0.05


class Prediction(NamedTuple):
    """What the network makes of a past.

    Attributes:
        view: The coordinates of the centres.
        gaussians: (N, T, 2, 5) of the box's centre and of its growth: two means, two log scales, atanh ρ.
        actions: (N, C) at the last observed step, as labelled or as recognised.
    """

    view: Viewpoint
    gaussians: Tensor
    actions: Tensor


def gaussian_nll(gaussians: Tensor, truth: Tensor) -> Tensor:
    """Return minus the log density of (..., 2) points under (..., 5) bivariate Gaussians."""
    # The bounds keep the likelihood finite for an agent that stands perfectly still.
    scale, rho = LEAST_SCALE + gaussians[..., 2:4].exp(), 0.99 * gaussians[..., 4].tanh()
    x, y = ((truth - gaussians[..., :2]) / scale).unbind(-1)
    rest = 1 - rho**2
    return (2 * math.pi * scale.prod(-1) * rest.sqrt()).log() + (x * x + y * y - 2 * rho * x * y) / (2 * rest)


class ActionPrior(nn.Module):
    """Recognises actions from visual features, with a head and a learned weight for each group."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.groups = [list(schema.members(g).values()) for g in dict.fromkeys(g for g, _ in schema.classes)]
        self.heads = nn.Linear(schema.feature_width, len(schema.classes))
        self.log_variances = nn.Parameter(torch.zeros(len(self.groups)))

    def forward(self, past: Tracks) -> Tensor:
        """Return (N, T, C) probabilities."""
        return self.heads(past.features).float().sigmoid() * past.present[..., None]

    def loss(self, past: Tracks, future: Tracks) -> Tensor:
        """Learn from the labels of the first future step, since features hide those of the past."""
        logits, known = self.heads(past.features[:, -1]).float(), future.labelled[:, 0]
        mistakes = functional.binary_cross_entropy_with_logits(logits, future.actions[:, 0], reduction="none")
        errors = [masked_mean(mistakes[:, group], known[:, group]) for group in self.groups]
        return uncertainty_weighted(torch.stack(errors), self.log_variances)


class AgentImportance(nn.Module):
    """AIM: the ego-motion to come, from a weighted sum of everyone's action and predicted box."""

    def __init__(self, schema: Schema, hidden: int, width: int) -> None:
        super().__init__()
        cues = len(schema.protocol.cues)
        self.embed, self.importance = nn.Linear(4 + len(schema.classes), width), nn.Linear(width, 1)
        self.gru, self.output = nn.GRU(width + cues, hidden, batch_first=True), nn.Linear(hidden, cues)
        self.log_variances = nn.Parameter(torch.zeros(cues))

    def loss(self, prediction: Prediction, batch: Batch) -> Tensor:
        """Return the weighted squared error of the predicted cues."""
        window, future = batch.past.window, batch.future
        steps = future.present.shape[1]
        actions = prediction.actions[:, None].expand(-1, steps, -1)
        agents = self.embed(torch.cat([prediction.gaussians[..., :2].flatten(2) / steps, actions], -1)).relu()
        graph, now = prediction.view.graph, batch.past.cues[:, -1:]
        ego = graph.total(now) / graph.total(torch.ones_like(now))
        scene = torch.cat(
            [graph.total(self.importance(agents).tanh() * agents), ego.expand(-1, steps, -1)], -1
        )
        first = window.diff(prepend=window[:1] - 1) > 0
        change = self.output(self.gru(scene[first])[0])[first.cumsum(0) - 1]
        errors = (now + change - future.cues) ** 2 * future.present[..., None]
        return uncertainty_weighted(
            errors.sum((0, 1)) / future.present.sum().clamp(min=1), self.log_variances
        )


class TITAN(Baseline):
    """One path from a GRU over boxes, actions, interactions and ego-motion, trained as Gaussians.

    The window and the inputs are confirmed by a third party's code. The layers, their widths and the losses
    are recalled from the paper, and could not be checked. Labels, or linear heads on cached features, replace
    its I3D. An interaction also sees the offset between the two agents, and the centre's likelihood is
    weighted by its predicted scale. The model does not forecast actions, so it repeats the last ones.

    Args:
        size: The `paper`'s GRUs of 512, or `small` ones for a CPU.
        learning_rate: AdamW's highest rate.
    """

    label = "TITAN"

    def __init__(self, size: Literal["paper", "small"] = "small", learning_rate: float = 5e-3) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()

    def build_networks(self) -> None:
        (hidden, width), schema = SIZES[self.hparams["size"]], self.schema
        cues = len(schema.protocol.cues)
        # Each input has a flag for presence, so none is empty.
        widths = [2 + BOX_WIDTH, 1 + len(schema.classes) + schema.feature_width, 1 + cues]
        self.embeddings = nn.ModuleList(nn.Linear(inputs, width) for inputs in widths)
        self.pair, self.offset = nn.Linear(sum(widths[:2]), 2 * width), nn.Linear(2, width, bias=False)
        self.encoder = nn.GRU(4 * width, hidden, batch_first=True)
        self.context = nn.Linear(hidden, width)
        self.decoder, self.output = nn.GRU(width, hidden, batch_first=True), nn.Linear(hidden, 10)
        self.prior = ActionPrior(schema) if schema.feature_width and schema.classes else None
        self.aim = AgentImportance(schema, hidden // 2, width) if cues else None

    def forward(self, past: Tracks) -> Prediction:
        view, seen = Viewpoint.of(past, self.schema), past.present[..., None]
        actions, own = past.actions if self.prior is None else self.prior(past), moves(past, view)
        parts = ([own, boxes(past, view, self.schema)], [seen, actions, past.features], [seen, past.cues])
        inputs = [torch.cat(part, dim=-1) for part in parts]
        embedded = [embed(x).relu() for embed, x in zip(self.embeddings, inputs, strict=True)]
        embedded.append(self._interaction(past, view, torch.cat(inputs[:2], dim=-1)))
        state, steps = self.encoder(torch.cat(embedded, dim=-1))[1], self.schema.protocol.future_steps
        decoded, _ = self.decoder(self.context(state[0]).relu()[:, None].expand(-1, steps, -1), state)
        changes, spreads = self.output(decoded).float().unflatten(2, (2, 5)).tensor_split([2], dim=-1)
        centre, size = changes.unbind(2)
        means = torch.stack([centre + own[:, -1:], 0.1 * size], dim=2).cumsum(1)
        spreads = spreads + functional.pad(torch.ones_like(means).cumsum(1).log() - 1, (0, 1))
        return Prediction(view, torch.cat([means, spreads], dim=-1), actions[:, -1])

    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        view, gaussians, actions = self(past)
        positions = (view.origin[:, None] + view.world(gaussians[:, :, 0, :2]))[:, None]
        actions = actions[:, None, None].expand(*positions.shape[:3], -1)
        return (Forecast(positions, actions, positions.new_ones(len(positions), 1)),)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        past, future, prediction = batch.past, batch.future, self(batch.past)
        view, (centre, size) = prediction.view, prediction.gaussians.unbind(2)
        offsets = view.local(future.positions - view.origin[:, None])
        # β-NLL (Seitzer et al., 2022). Plain likelihood all but ignores the paths that are hard to predict.
        weight = (LEAST_SCALE + centre[..., 2:4].detach().exp()).prod(-1).sqrt()
        weight = weight * view.pace[:, None] / self.schema.step_length
        losses = {"centre": masked_mean(weight * gaussian_nll(centre, offsets), future.present)}
        if self.schema.protocol.view == "camera":
            losses["size"] = masked_mean(gaussian_nll(size, growth(future.sizes, past)), future.present)
        if self.prior is not None:
            losses["action"] = self.prior.loss(past, future)
        if self.aim is not None:
            losses["ego-motion"] = self.aim.loss(prediction, batch)
        return losses

    def _interaction(self, past: Tracks, view: Viewpoint, agents: Tensor) -> Tensor:
        """Return ψ, the mean over the others of a layer on each pair's (N, T, ·) boxes and actions."""
        graph, i, j = view.graph, view.graph.receiver, view.graph.sender
        own, other = self.pair(agents).chunk(2, dim=-1)
        offset = view.turn(past.positions[j] - past.positions[i], i) / (5 * self.schema.step_length)
        both = (past.present[i] & past.present[j])[..., None].float()
        pairs = (own.index_select(0, i) + other.index_select(0, j) + self.offset(offset.asinh())).relu()
        return graph.receive(pairs * both) / graph.receive(both).clamp(min=1)
