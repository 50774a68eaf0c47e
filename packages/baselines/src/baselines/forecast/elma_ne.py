"""ELMA-NE: ELMA's backbone without the energy."""

from torch import Tensor

from baselines.forecast.baseline import Baseline
from baselines.forecast.generator import Generator, Rollout
from baselines.forecast.losses import action_loss, best_path_loss, distances
from elma.batch import Batch, Forecast, Tracks


class ElmaNE(Baseline):
    """One future from ELMA's backbone, trained by an L2 loss on paths and cross-entropy on actions.

    The paper says no more than that. The decoder is ours, and we read "L2" as the distance, not its square.

    Args:
        width: Channels of each AGC-LSTM layer. The paper has 512.
        layers: AGC-LSTM layers. The paper has 2.
        stride: Steps between the instants that the backbone sees. The paper has 1.
        learning_rate: AdamW's highest rate.
    """

    label = "ELMA-NE"

    def __init__(
        self, width: int = 32, layers: int = 1, stride: int = 4, learning_rate: float = 5e-3
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()

    def build_networks(self) -> None:
        given = self.hparams
        self.generator = Generator(self.schema, given["width"], given["layers"], given["stride"], latent=0)

    def forward(self, past: Tracks) -> Rollout:
        context = self.generator.observe(past)
        return self.generator(context, self.generator.noise(context, samples=1))

    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        return (self(past).forecast(),)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        (positions, logits), future = self(batch.past), batch.future
        path, _ = best_path_loss(distances(positions, future, self.schema.step_length), future)
        return {"path": path, "action": action_loss(logits[:, 0], future)}
