"""The base of the forecasters that turn a random code into a future."""

from baselines.forecast.baseline import Baseline
from baselines.forecast.generator import Generator
from elma.batch import Forecast, Tracks

LATENT = 8


class LatentBaseline(Baseline):
    """Draws `samples` independent futures from a generator of some `width`, `layers` and `stride`."""

    def build_networks(self) -> None:
        given = self.hparams
        self.generator = Generator(self.schema, given["width"], given["layers"], given["stride"], LATENT)

    def forecast(self, past: Tracks) -> tuple[Forecast, ...]:
        context = self.generator.observe(past)
        return (self.generator(context, self.generator.noise(context, self.hparams["samples"])).forecast(),)
