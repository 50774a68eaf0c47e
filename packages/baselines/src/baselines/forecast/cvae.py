"""A conditional variational autoencoder (Sohn et al., 2015) on ELMA's backbone."""

import torch
from torch import Tensor, nn

from baselines.forecast.latent import LATENT, LatentBaseline
from baselines.forecast.losses import action_loss, best_path_loss, distances, masked_mean
from elma.batch import Batch
from elma.networks.viewpoint import past_width


class CVAE(LatentBaseline):
    """Each agent has a Gaussian code, which an encoder infers from the true future during training.

    ELMA's paper names this baseline and does not describe it, so none of it is confirmed. The prior is
    standard normal, and the encoder is an MLP on the agent's past and future.

    Args:
        samples: Futures for each agent.
        width: Channels of each AGC-LSTM layer. ELMA's paper has 512.
        layers: AGC-LSTM layers. The paper has 2.
        stride: Steps between the instants that the backbone sees. The paper has 1.
        kl_weight: Weight of the KL divergence, beside the mean error in step lengths.
        learning_rate: AdamW's highest rate.
    """

    label = "cVAE"

    def __init__(
        self,
        samples: int = 20,
        width: int = 32,
        layers: int = 1,
        stride: int = 4,
        kl_weight: float = 0.2,
        learning_rate: float = 1e-2,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()

    def build_networks(self) -> None:
        super().build_networks()
        future = len(self.generator.waypoints.steps) * (3 + len(self.schema.classes))
        width = 2 * self.hparams["width"]
        self.encoder = nn.Sequential(
            nn.Linear(past_width(self.schema) + future, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, 2 * LATENT),
        )

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        future, context, waypoints = (
            batch.future,
            self.generator.observe(batch.past),
            self.generator.waypoints,
        )
        seen = future.present[:, None, waypoints.steps, None].cumprod(2)
        truth = waypoints.activity(future.positions[:, None], future.actions[:, None], context.view)
        surprise = torch.cat([(truth - context.last) * seen, seen], dim=-1).flatten(1)
        mean, log_variance = self.encoder(torch.cat([context.own, surprise], dim=1)).float().chunk(2, dim=1)
        codes = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        positions, logits = self.generator(context, codes[:, None])
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(1) / 2
        return {
            "path": best_path_loss(distances(positions, future, self.schema.step_length), future)[0],
            "action": action_loss(logits[:, 0], future),
            "divergence": self.hparams["kl_weight"] * masked_mean(divergence, future.present.float().mean(1)),
        }
