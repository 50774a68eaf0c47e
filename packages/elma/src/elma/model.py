"""ELMA (Li et al., AAAI 2022): an energy over everyone's future, learned by contrastive divergence."""

from typing import Literal, NamedTuple

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from elma.batch import Batch, Forecast, Tracks
from elma.langevin import langevin
from elma.networks.energy import ActivityEnergy, History
from elma.networks.proposal import Proposal
from elma.networks.viewpoint import Viewpoint
from elma.replay import ReplayBuffer
from elma.task import ForecastTask
from trainkit.errors import UserError


class Chain(NamedTuple):
    """The settings of a Langevin chain."""

    steps: int
    step_size: float
    temperature: float


CHAINS = {"proposal": Chain(3, 0.003, 0.004), "noise": Chain(20, 0.03, 0.002)}
REPLAY_CAPACITY = 100_003  # a prime, so that even and odd keys share the slots
GAP_PENALTY = 0.1


class Elma(ForecastTask):
    """Energy-based forecasts of paths and actions.

    Args:
        start: Where the Langevin chains start: at the futures that a `proposal` network gives, or at uniform
            `noise`, as in the paper.
        samples: Futures for each agent.
        steps: Langevin steps. The default is 3 from a proposal and 20 from noise.
        step_size: The δ of Eq. 12. The default is 0.003 from a proposal and 0.03 from noise.
        temperature: Divides the energy in Eq. 12. The default is 0.004 from a proposal and 0.002 from noise.
        replay: Share of the training windows whose chain continues from the replay buffer.
        width: Channels of each AGC-LSTM layer. The paper has 512.
        layers: AGC-LSTM layers in each energy. The paper has 2.
        stride: Steps between the instants that the energy sees. The paper has 1.
        proposal_width: Channels of the proposal network.
        dropout: Dropout in the proposal network.
        learning_rate: AdamW's highest rate, between a short warm-up and a linear decay.
    """

    def __init__(
        self,
        start: Literal["proposal", "noise"] = "proposal",
        samples: int = 20,
        steps: int | None = None,
        step_size: float | None = None,
        temperature: float | None = None,
        replay: float = 0.25,
        width: int = 32,
        layers: int = 1,
        stride: int = 4,
        proposal_width: int = 192,
        dropout: float = 0.1,
        learning_rate: float = 3e-3,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        usual = CHAINS[start]
        self.chain = Chain(
            steps or usual.steps, step_size or usual.step_size, temperature or usual.temperature
        )
        self.buffer = ReplayBuffer(REPLAY_CAPACITY)

    @property
    def predictors(self) -> tuple[str, ...]:
        return ("ELMA", "proposal without energy") if self.hparams["start"] == "proposal" else ("ELMA",)

    def build_networks(self) -> None:
        given = self.hparams
        for name, value in given.items():
            if name in ("replay", "dropout"):
                if not 0 <= value <= 1:
                    raise UserError(f"model.{name} is {value}. It must be from 0 to 1.")
            elif isinstance(value, int | float) and not value > 0:
                raise UserError(f"model.{name} is {value}. It must be above 0.")
        self.energy = ActivityEnergy(self.schema, given["width"], given["layers"], given["stride"])
        self.proposal = None
        if given["start"] == "proposal":
            self.proposal = Proposal(self.schema, given["samples"], given["proposal_width"], given["dropout"])

    # Lightning evaluates in inference mode, whose tensors the chain could not differentiate.
    @torch.inference_mode(False)
    @torch.no_grad()
    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        past = Tracks(**{name: tensor.clone() for name, tensor in vars(past).items()})
        view, waypoints = Viewpoint.of(past, self.schema), self.energy.waypoints
        history = self.energy.observe(past, view)
        if self.proposal is None:
            first = self._noise(view, self.hparams["samples"])
        else:
            first = self.proposal(past, view).forecast()
        start = waypoints.activity(first.positions, first.actions, view)
        everyone = past.present.new_ones(len(start), len(waypoints.steps))
        moved, changed = waypoints.spread(self._sample(history, start, everyone) - start, view)
        last = Forecast(first.positions + moved, (first.actions + changed).clamp(0, 1), first.weights)
        return (last,) if self.proposal is None else (last, first)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        view = Viewpoint.of(batch.past, self.schema)
        if self.proposal is None:
            noise = self._noise(view, samples=1)
            return {"energy": self._contrastive_divergence(batch, view, noise.positions, noise.actions)}
        modes = self.proposal(batch.past, view)
        with torch.no_grad():
            positions, actions = modes.draw()
        return {
            "proposal": modes.loss(batch.future, self.schema.step_length),
            "energy": self._contrastive_divergence(batch, view, positions, actions),
        }

    def configure_optimizers(self) -> OptimizerLRScheduler:
        return self.annealed(
            torch.optim.AdamW(self.parameters(), self.hparams["learning_rate"], weight_decay=0.05)
        )

    def _contrastive_divergence(
        self, batch: Batch, view: Viewpoint, positions: Tensor, actions: Tensor
    ) -> Tensor:
        """Eq. 11: lower the energy of the true future, and raise that of the chain's last state.

        Fresh chains start at the (N, 1, T, ·) `positions` and `actions`.
        """
        future, waypoints = batch.future, self.energy.waypoints
        history = self.energy.observe(batch.past, view)
        # An agent counts until it first leaves, in the true future and in the sampled one alike.
        mask = future.present[:, waypoints.steps].cumprod(1).bool()
        known = torch.cat([mask[..., None].expand(-1, -1, 2), future.labelled[:, waypoints.steps]], dim=-1)

        resumed = torch.rand(view.graph.windows, device=self.device) < self.hparams["replay"]
        fresh = waypoints.activity(positions, actions, view)
        sample = self._sample(history, self.buffer.resume(batch.key, fresh, resumed[batch.past.window]), mask)
        self.buffer.store(batch.key, sample)

        truth = waypoints.activity(future.positions[:, None], future.actions[:, None], view)
        # Samples carry the last step's noise. Were the truth clean, the energy would learn to detect that.
        truth = _constrain(truth + self.chain.step_size * torch.randn_like(truth))
        truth = torch.where(known[:, None], truth, sample)
        data_energy, sample_energy = self.energy(history, torch.cat([truth, sample], dim=1), mask).unbind(1)
        gap = data_energy - sample_energy
        # Short chains do not mix, so nothing but the penalty bounds the gap.
        return (gap + GAP_PENALTY * gap**2).mean()

    def _sample(self, history: History, start: Tensor, mask: Tensor) -> Tensor:
        return langevin(lambda activity: self.energy(history, activity, mask), start, *self.chain, _constrain)

    def _noise(self, view: Viewpoint, samples: int) -> Forecast:
        """Draw the paper's U(0, 1) start, with velocities stretched to the range that data has."""
        waypoints, agents = self.energy.waypoints, len(view.origin)
        shape = (agents, samples, len(waypoints.steps), 2 + len(self.schema.classes))
        noise = torch.rand(shape, device=self.device)
        noise[..., :2] = 4 * noise[..., :2] - 2
        offsets, actions = waypoints.spread(noise, view)
        weights = noise.new_full((agents, samples), 1 / samples)
        return Forecast(view.origin[:, None, None] + offsets, actions, weights)


def _constrain(activity: Tensor) -> Tensor:
    return torch.cat([activity[..., :2], activity[..., 2:].clamp(0, 1)], dim=-1)
