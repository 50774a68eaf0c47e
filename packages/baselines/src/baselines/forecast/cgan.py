"""A conditional generative adversarial network (Mirza and Osindero, 2014) on ELMA's backbone."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

from baselines.forecast.generator import Context
from baselines.forecast.latent import LatentBaseline
from baselines.forecast.losses import action_loss, best_path_loss, distances, masked_mean
from elma.batch import Batch
from elma.networks.backbone import PATH_WIDTH, Backbone, path_attributes
from elma.networks.viewpoint import past_width


class Discriminator(Backbone):
    """A backbone that tells true paths from generated ones, given the past."""

    def __init__(self, past: int, width: int, layers: int) -> None:
        super().__init__(PATH_WIDTH, past, width, layers)
        self.readout = nn.Linear(width, 1)

    def forward(self, context: Context, paths: Tensor, mask: Tensor) -> Tensor:
        """Return the (N, S) logits that (N, S, T, ·) path attributes with an (N, T) mask are true."""
        hidden, _ = self.observe(context.own, paths, mask, context.view.graph).states[-1]
        return self.readout(hidden)[..., 0].float()


class CGAN(LatentBaseline):
    """A generator against a discriminator, with Social GAN's variety loss (Gupta et al., 2018).

    ELMA's paper names this baseline and does not describe it, so none of it is confirmed. Both networks take
    their step at once. The discriminator sees paths only, since it could tell true labels from probabilities
    at a glance; actions are learned by cross-entropy.

    Args:
        samples: Futures for each agent.
        width: Channels of each AGC-LSTM layer. ELMA's paper has 512.
        layers: AGC-LSTM layers in each network. The paper has 2.
        stride: Steps between the instants that the backbones see. The paper has 1.
        variety: Futures drawn in training, of which the nearest is pulled toward the truth.
        adversarial_weight: Weight of the adversarial losses, beside that future's mean error in step lengths.
        learning_rate: AdamW's highest rate.
    """

    label = "cGAN"

    def __init__(
        self,
        samples: int = 20,
        width: int = 32,
        layers: int = 1,
        stride: int = 4,
        variety: int = 6,
        adversarial_weight: float = 0.3,
        learning_rate: float = 5e-3,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()

    def build_networks(self) -> None:
        super().build_networks()
        given = self.hparams
        self.discriminator = Discriminator(past_width(self.schema), given["width"], given["layers"])

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        future, context, waypoints = (
            batch.future,
            self.generator.observe(batch.past),
            self.generator.waypoints,
        )
        positions, logits = self.generator(context, self.generator.noise(context, self.hparams["variety"]))
        path, nearest = best_path_loss(distances(positions, future, self.schema.step_length), future)

        # An agent counts until it first leaves, in the true future and in the generated one alike.
        mask = future.present[:, waypoints.steps].cumprod(1).bool()
        pair = torch.stack([future.positions, positions[:, 0]], dim=1)
        moves = waypoints.activity(pair, pair[..., :0], context.view)
        paths = path_attributes(moves, waypoints.offsets(moves), mask, context.view, self.schema)
        true, fake = self.discriminator(context, paths.detach(), mask).unbind(1)
        # With frozen weights, each loss reaches only its own network, and one optimiser serves both.
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooled = functional_call(self.discriminator, frozen, (context, paths[:, 1:], mask))[:, 0]
        weight = self.hparams["adversarial_weight"]
        return {
            "path": path,
            "action": action_loss(logits.take_along_dim(nearest[:, None, None, None], dim=1)[:, 0], future),
            "generator": weight * masked_mean(softplus(-fooled), mask[:, 0]),
            "discriminator": weight * masked_mean(softplus(-true) + softplus(fake), mask[:, 0]),
        }
