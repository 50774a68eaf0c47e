"""Every metric of one predictor."""

from torch import Tensor, nn

from elma.batch import Batch, Forecast
from elma.metrics.collisions import CollisionRate
from elma.metrics.confidence import InceptionScores
from elma.metrics.displacement import JointDisplacement, MinDisplacement, SelfDistance, TopDisplacement
from elma.metrics.likelihood import KernelNll
from elma.metrics.precision import MeanAveragePrecision
from elma.schema import Schema

CONTACT_M = 0.2


def collision_rate(schema: Schema) -> CollisionRate | None:
    """Return the metric for a data set. A camera view has none: boxes overlap without touching."""
    if schema.protocol.view == "camera":
        return None
    return CollisionRate(CONTACT_M if schema.protocol.unit == "m" else schema.step_length / 2)


class Scorecard(nn.Module):
    """Every metric of one predictor, over the agents that span their windows."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.paths, self.joint, self.top = MinDisplacement(), JointDisplacement(), TopDisplacement()
        self.collisions, self.variety, self.nll = collision_rate(schema), SelfDistance(), KernelNll()
        groups = [group for group, _ in schema.classes]
        self.mean_map = MeanAveragePrecision(len(groups))
        self.max_map = MeanAveragePrecision(len(groups), bins=2**12)  # it counts every sample apart
        self.inception = InceptionScores(groups, schema.frequencies)
        self.next_map = MeanAveragePrecision(len(groups), every_class=True)

    def update(self, forecast: Forecast, batch: Batch) -> None:
        """Score the forecast of a batch."""
        future, scored = batch.future, batch.scored
        samples, truth, window = forecast.positions[scored], future.positions[scored], future.window[scored]
        self.paths.update(samples, truth)
        self.joint.update(samples, truth, window)
        self.top.update(samples, truth, forecast.weights[scored])
        if self.collisions is not None:
            self.collisions.update(samples, window)
        self.variety.update(samples)
        self.nll.update(samples, truth)

        acting = scored & future.labelled.flatten(1).any(1)
        actions, labelled = future.actions[acting], future.labelled[acting]
        mean, each = forecast.mean_actions(), forecast.actions[acting].movedim(1, -1).contiguous()
        self.mean_map.update(mean[acting], actions, labelled)
        self.max_map.update(each, actions, labelled)
        self.inception.update(each, labelled)
        horizon = actions[:, 0] if batch.horizon_actions is None else batch.horizon_actions[acting]
        self.next_map.update(
            mean[acting].amax(1), horizon, labelled.any(1) & (batch.horizon_actions is not None)
        )

    def compute(self) -> tuple[dict[str, float], dict[str, float]]:
        """Return the scores of the paths, and those of the actions. Any that does not apply is left out."""
        paths: dict[str, Tensor] = {}
        for metric in (self.paths, self.joint, self.top, self.collisions, self.variety, self.nll):
            paths |= {} if metric is None else metric.compute()
        actions = {"mAP": self.mean_map.compute(), "max mAP": self.max_map.compute()}
        actions |= self.inception.compute() | {"Next mAP": self.next_map.compute()}
        return (
            {name: float(value) for name, value in paths.items()},
            {name: float(value) for name, value in actions.items() if not value.isnan()},
        )
