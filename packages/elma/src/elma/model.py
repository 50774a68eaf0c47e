"""ELMA (Li et al., AAAI 2022): an energy over everyone's future, learned by contrastive divergence."""

from dataclasses import replace
from typing import Any, Literal

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from elma.batch import Batch, Forecast, Tracks
from elma.choice import choose
from elma.migration import upgrade
from elma.networks.energy import ActivityEnergy, Links
from elma.networks.pairs import PairEnergy
from elma.networks.proposal import Proposal
from elma.networks.viewpoint import Viewpoint
from elma.sampler import Chain, Sampler
from elma.task import ForecastTask
from trainkit import record

CHAINS = {"proposal": Chain(2, 0.003, 0.02), "noise": Chain(20, 0.03, 0.002)}
# Each was best on validation data of its kind: ETH/UCY, and JAAD, which the former's settings underfit.
TRAINING = {
    "ground": {"learning_rate": 4e-3, "dropout": 0.1, "weight_decay": 0.1},
    "camera": {"learning_rate": 2e-3, "dropout": 0.0, "weight_decay": 0.03},
}
# Beside a proposal, the energies need far fewer examples than it does, and cost more for each.
ENERGY_EVERY, ENERGY_WINDOWS = 4, 12
# The softness of the proposal's winner at first, and the share of the training after which it is zero.
SOFTNESS, SOFT_UNTIL = 0.5, 0.8


class Elma(ForecastTask):
    """Energy-based forecasts of paths and actions.

    Args:
        start: Where the Langevin chains start: at joint futures that the energy chooses from a `proposal`
            network's, or at uniform `noise`, as in the paper.
        samples: Futures for each agent.
        steps: Langevin steps. The default is 2 from a proposal and 20 from noise.
        step_size: The δ of Eq. 12. The default is 0.003 from a proposal and 0.03 from noise.
        temperature: Divides the energy in Eq. 12. The default is 0.02 from a proposal and 0.002 from noise.
        replay: Share of the training windows whose chain continues from the replay buffer.
        width: Channels of each AGC-LSTM layer. The paper has 512.
        layers: AGC-LSTM layers in each energy. The paper has 2.
        stride: Steps between the instants that the energy sees. The paper has 1.
        links: Whether future actions depend on paths (`a`, the paper's ELMA-a), paths on actions (`x`,
            ELMA-x), `both`, or `none` (ELMA-S).
        graph: Whether agents see each other. Without, it is the paper's ELMA-RNN.
        proposal_width: Channels of the proposal network.
        dropout: Dropout in the proposal network. The default is 0.1 on the ground and 0 in a camera's view.
        optimizer: The paper has `rmsprop`.
        learning_rate: The highest rate, between a short warm-up and a linear decay. The default is 0.004 on
            the ground and 0.002 in a camera's view.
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
        proposal_width: int = 256,
        dropout: float | None = None,
        learning_rate: float | None = None,
        links: Links = "both",
        graph: bool = True,
        optimizer: Literal["adamw", "rmsprop"] = "adamw",
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.softness, self.energy_learns = 0.0, True

    @property
    def predictors(self) -> tuple[str, ...]:
        return ("ELMA", "proposal without energy") if self.hparams["start"] == "proposal" else ("ELMA",)

    def build_networks(self) -> None:
        self.check_settings(shares=("replay", "dropout"))
        given = self.hparams
        self.energy = ActivityEnergy(
            self.schema, *(given[name] for name in ("width", "layers", "stride", "links"))
        )
        chain = Chain(*(given[name] or usual for name, usual in CHAINS[given["start"]]._asdict().items()))
        self.sampler = Sampler(self.energy, chain, given["replay"])
        self.proposal = None
        if given["start"] == "proposal":
            dropout = self._setting("dropout")
            self.proposal = Proposal(self.schema, given["samples"], given["proposal_width"], dropout)
            self.pair_energy = PairEnergy(self.schema)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if checkpoint[record.KEY]["format"] == 1:
            upgrade(checkpoint, self)

    # Lightning evaluates in inference mode, whose tensors the chain could not differentiate.
    @torch.inference_mode(False)
    @torch.no_grad()
    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        past = Tracks(**{name: tensor.clone() for name, tensor in vars(past).items()})
        view = self._view(past)
        if self.proposal is None:
            return (self.sampler.refine(past, view, self.sampler.noise(view, self.hparams["samples"])),)
        proposed = self.proposal(past, view).ranked()
        pairs = self.pair_energy(past, view, proposed)
        chosen = proposed.take(choose(proposed, pairs))
        return self.sampler.refine(past, view, chosen, pairs), proposed

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        total = self.trainer.estimated_stepping_batches
        left = 1 - self.global_step / (SOFT_UNTIL * total) if 0 < total < torch.inf else 0
        self.softness, self.energy_learns = SOFTNESS * max(left, 0) ** 2, batch_idx % ENERGY_EVERY == 0

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        view = self._view(batch.past)
        if self.proposal is None:
            return {"energy": self.sampler.divergence(batch, view, self.sampler.noise(view, samples=1))}
        modes = self.proposal(batch.past, view)
        losses = {"proposal": modes.loss(batch.future, self.schema.step_length, self.softness)}
        if not self.energy_learns:
            if self.trainer.world_size > 1:  # DDP waits for a gradient of every weight
                losses["proposal"] += 0 * sum(weights.sum() for weights in self.parameters())
            return losses
        batch = batch.first(ENERGY_WINDOWS)
        view = self._view(batch.past)
        with torch.no_grad():
            modes = modes.first(view)
            proposed, drawn = modes.ranked(), modes.draw()
        return losses | {
            "pairs": self.pair_energy(batch.past, view, proposed).loss(proposed, batch.future),
            "energy": self.sampler.divergence(batch, view, drawn),
        }

    def configure_optimizers(self) -> OptimizerLRScheduler:
        rate, decay = self._setting("learning_rate"), self._setting("weight_decay")
        if self.hparams["optimizer"] == "rmsprop":
            return self.annealed(torch.optim.RMSprop(self.parameters(), rate))
        return self.annealed(torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, foreach=True))

    def _setting(self, name: str) -> float:
        given = self.hparams.get(name)
        return TRAINING[self.schema.protocol.view][name] if given is None else given

    def _view(self, past: Tracks) -> Viewpoint:
        if not self.hparams["graph"]:
            past = replace(past, window=torch.arange(len(past.window), device=past.window.device))
        return Viewpoint.of(past, self.schema)
