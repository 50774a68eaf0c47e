"""Next (Liang, Jiang, Niebles, Hauptmann and Fei-Fei, 2019), without the encoders that need pixels."""

from dataclasses import replace
from typing import Literal, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.forecast.baseline import Baseline
from baselines.forecast.boxes import BOX_WIDTH, boxes, moves
from baselines.forecast.losses import action_loss, best_path_loss, distances, masked_mean
from elma.batch import Batch, Forecast, Tracks
from elma.networks.graph import Graph
from elma.networks.viewpoint import Viewpoint
from elma.schema import Schema

NEIGHBOURS = 15
GRID_SPAN = 5  # in standard deviations of the training positions
MOVING = 0.25  # in mean step lengths a step


class Size(NamedTuple):
    """The widths of the LSTMs, of the embeddings and of the grid heads, and how they are trained."""

    hidden: int
    embedding: int
    head: int
    grids: tuple[tuple[int, int], ...]
    decoders: int
    dropout: float
    teacher_forced: bool


SIZES = {
    "paper": Size(256, 128, 64, ((18, 32), (9, 16)), decoders=2, dropout=0.3, teacher_forced=True),
    "small": Size(32, 32, 8, ((9, 16), (5, 8)), decoders=1, dropout=0.0, teacher_forced=False),
}


class Surroundings(nn.Module):
    """The nearest other boxes, weighted by how well the embeddings of their geometry and their kind agree."""

    def __init__(self, schema: Schema, facts: int, width: int) -> None:
        super().__init__()
        self.point_size = schema.step_length if schema.protocol.view == "ground" else 1.0
        self.geometry, self.kind = nn.Linear(4, width // 2), nn.Linear(facts, width // 2)

    def forward(self, past: Tracks, facts: Tensor, graph: Graph) -> Tensor:
        """Return (N, T, width), given (N, T, ·) facts about each agent."""
        i, j, now = graph.receiver, graph.sender, past.positions[:, -1]
        apart = now.new_full((len(now), len(now)), torch.inf).index_put((i, j), (now[i] - now[j]).norm(dim=1))
        near = apart[i, j] <= apart.kthvalue(min(NEIGHBOURS, len(now))).values[i]
        i, j, size = i[near], j[near], past.sizes.clamp(min=self.point_size)
        offset = ((past.positions[j] - past.positions[i]).abs() / size[i]).clamp(min=1e-3)
        geometry = self.geometry(torch.cat([offset, size[j] / size[i]], dim=-1).log()).tanh()
        kind = self.kind(facts).tanh().index_select(0, j)
        weight = functional.cosine_similarity(geometry, kind, dim=-1).exp() * (
            past.present[i] & past.present[j]
        )
        graph, weight = replace(graph, receiver=i, sender=j), weight[..., None]
        return graph.receive(weight * torch.cat([geometry, kind], dim=-1)) / graph.receive(weight).clamp(
            min=0.1
        )


class Grid(nn.Module):
    """Cells over the scene, and the head that predicts in which one, and where in it, an agent ends up."""

    def __init__(self, schema: Schema, shape: tuple[int, int], summary: int, width: int) -> None:
        super().__init__()
        self.schema, (self.rows, self.columns) = schema, shape
        self.scene = nn.Parameter(torch.randn(self.rows * self.columns, width))
        self.agent, self.occupancy = nn.Linear(summary, width), nn.Linear(1, width, bias=False)
        self.output = nn.Linear(width, 3)

    def locate(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the cells of (..., 2) positions, and their offsets from those cells' centres."""
        shape = positions.new_tensor([self.columns, self.rows])
        share = (positions - positions.new_tensor(self.schema.centre)) / (GRID_SPAN * self.schema.spread)
        place = (share + 0.5).clamp(0, 0.9999) * shape
        return place[..., 1].long() * self.columns + place[..., 0].long(), place.frac() - 0.5

    def forward(self, past: Tracks) -> Tensor:
        """Return the (N, T, cells) one-hot cell of each step."""
        blank = past.positions.new_zeros(*past.present.shape, len(self.scene))
        return blank.scatter_(2, self.locate(past.positions)[0][..., None], past.present[..., None].float())

    def loss(self, summary: Tensor, batch: Batch) -> Tensor:
        """Score the destination. Layers that treat every cell alike are the paper's 1×1 convolutions."""
        hidden = (
            self.agent(summary)[:, None] + self.scene + self.occupancy(self(batch.past).mean(1)[..., None])
        )
        output = self.output(hidden.relu()).float()
        cell, offset = self.locate(batch.future.positions[:, -1])
        guess = output.take_along_dim(cell[:, None, None], dim=1)[:, 0, 1:]
        errors = functional.cross_entropy(output[..., 0], cell, reduction="none")
        errors = errors + functional.huber_loss(guess, offset, reduction="none").mean(1)
        return masked_mean(errors, batch.future.present[:, -1])


class FocalDecoder(nn.Module):
    """An LSTM that attends first to an encoder, and then to a step of that encoder."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.embed, self.output = nn.Linear(2, size.embedding), nn.Linear(size.hidden, 2)
        self.cell = nn.LSTMCell(size.embedding + size.hidden, size.hidden)

    def forward(
        self, encoded: Tensor, cell: Tensor, move: Tensor, steps: int, truth: Tensor | None
    ) -> Tensor:
        """Return (N, steps, 2) moves.

        Args:
            encoded: (N, encoders, T, D) states, the trajectory encoder's first.
            cell: (N, D) last cell state of that encoder.
            move: (N, 2) last observed move.
            steps: How many to forecast.
            truth: Moves to feed back in place of the forecast ones, except where they are NaN.
        """
        hidden, values, outputs = encoded[:, 0, -1], encoded.flatten(1, 2), []
        keys, last = functional.normalize(values, dim=-1).mT.contiguous(), move
        for step in range(steps):
            match = (functional.normalize(hidden)[:, None] @ keys).view(encoded.shape[:3]).exp()
            # Cosines are bounded, so both softmaxes can share their exponentials.
            best = match.amax(2, keepdim=True)
            attention = match * (best / (best.sum(1, keepdim=True) * match.sum(2, keepdim=True)))
            focus = (attention.flatten(1)[:, None] @ values)[:, 0]
            hidden, cell = self.cell(torch.cat([self.embed(move).tanh(), focus], dim=1), (hidden, cell))
            move = last + self.output(hidden)
            outputs.append(move)
            if truth is not None:
                move = torch.where(truth[:, step].isnan(), move, truth[:, step])
        return torch.stack(outputs, dim=1)


class Next(Baseline):
    """One path from LSTM encoders and focal attention, and one set of actions for the whole horizon.

    The encoders of displacements, grid cells and other boxes, the attention and the heads follow a
    description of the authors' code; their weights and scores could not be checked. One LSTM over the box,
    the ego-motion and the labels (or visual features) replaces those of appearance, keypoints and
    segmentation, and a learned map replaces the scene features. What counts as moving is our choice. Paths
    are learned by distance rather than by its square, and actions from the labels of each step.

    Args:
        size: The `paper`'s LSTMs of 256, with teacher forcing and a decoder each for static and moving
            agents, or `small` ones for a CPU, with one decoder that is fed its own moves.
        learning_rate: AdamW's highest rate.
    """

    label = "Next (no pixels)"

    def __init__(self, size: Literal["paper", "small"] = "small", learning_rate: float = 5e-3) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()
        self.size = SIZES[size]

    def build_networks(self) -> None:
        size, schema = self.size, self.schema
        facts = BOX_WIDTH + len(schema.classes) + len(schema.protocol.cues) + schema.feature_width
        widths = [size.embedding, facts, size.embedding, *(rows * columns for rows, columns in size.grids)]
        summary = len(widths) * size.hidden
        self.embed, self.dropout = nn.Linear(2, size.embedding), nn.Dropout(size.dropout)
        self.surroundings = Surroundings(schema, facts, size.embedding)
        grids = [Grid(schema, shape, summary, size.head) for shape in size.grids]
        self.grids = cast(list[Grid], nn.ModuleList(grids))
        self.encoders = nn.ModuleList(nn.LSTM(width, size.hidden, batch_first=True) for width in widths)
        self.decoders = nn.ModuleList(FocalDecoder(size) for _ in range(size.decoders))
        self.head = nn.Linear(summary, size.decoders + len(schema.classes))

    def forward(self, past: Tracks, teacher: Tracks | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return each decoder's path, the logits of the decoders and of the actions, and the final states."""
        view, steps = Viewpoint.of(past, self.schema), self.schema.protocol.future_steps
        own = moves(past, view)
        facts = torch.cat([boxes(past, view, self.schema), past.actions, past.cues, past.features], dim=-1)
        inputs = [self.embed(own).tanh(), facts, self.surroundings(past, facts, view.graph)]
        inputs += [grid(past) for grid in self.grids]
        # Not every CPU has a half-precision LSTM.
        with torch.autocast(self.device.type, enabled=False):
            states = [lstm(self.dropout(x).float()) for lstm, x in zip(self.encoders, inputs, strict=True)]
        encoded, cell = torch.stack([hidden for hidden, _ in states], dim=1), states[0][1][1][0]
        truth = None
        if teacher is not None:
            path = torch.where(teacher.present[..., None], teacher.positions, torch.nan)
            truth = view.local(path.diff(dim=1, prepend=view.origin[:, None]))
        ahead = torch.stack(
            [decode(encoded, cell, own[:, -1], steps, truth) for decode in self.decoders], dim=1
        )
        summary = encoded[:, :, -1].flatten(1)
        choice, actions = self.head(summary).float().tensor_split([len(self.decoders)], dim=1)
        positions = view.origin[:, None, None] + view.world(ahead).cumsum(2)
        return positions, choice, actions[:, None].expand(-1, steps, -1), summary

    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        positions, choice, actions, _ = self(past)
        chosen = positions.take_along_dim(choice.argmax(1)[:, None, None, None], dim=1)
        return (Forecast(chosen, actions.sigmoid()[:, None], torch.ones_like(choice[:, :1])),)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        past, future, unit = batch.past, batch.future, self.schema.step_length
        positions, choice, actions, summary = self(past, future if self.size.teacher_forced else None)
        reach = distances(past.positions[:, None, -1:], future, unit).amax((1, 2))
        decoder = (reach > MOVING * future.present.sum(1)).long().clamp(max=len(self.decoders) - 1)
        chosen = positions.take_along_dim(decoder[:, None, None, None], dim=1)
        mistakes = functional.cross_entropy(choice, decoder, reduction="none")
        return {
            "path": best_path_loss(distances(chosen, future, unit), future)[0],
            "action": action_loss(actions, future),
            "decoder": masked_mean(mistakes, future.present.any(1)),
            "destination": 0.1 * torch.stack([grid.loss(summary, batch) for grid in self.grids]).sum(),
        }
