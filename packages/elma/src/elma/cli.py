"""The `elma` command."""

from collections.abc import Sequence

from elma.data import crowd, jaad, titan  # noqa: F401 (importing a data set gives it its short name)
from elma.data.module import SceneData
from elma.model import Elma
from elma.task import ForecastTask
from trainkit import cli

# An epoch has at most 400 batches, so that training takes about as long on any data set.
TRAINER_DEFAULTS = {"max_epochs": 16, "limit_train_batches": 400, "gradient_clip_val": 1.0}


def main(args: Sequence[str] | None = None) -> None:
    """Run `elma fit`, `validate`, `test` or `predict`."""
    cli.main(
        args,
        name="elma",
        task=ForecastTask,
        data=SceneData,
        default_model=Elma,
        default_data=crowd.crowd,
        trainer_defaults=TRAINER_DEFAULTS,
    )
