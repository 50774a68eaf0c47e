"""The commands `fit`, `validate`, `test` and `predict`."""

from collections.abc import Sequence
from pathlib import Path

from elma.data.actev import actev
from elma.data.crowd import crowd
from elma.data.ethucy import ethucy
from elma.data.jaad import jaad
from elma.data.module import SceneData
from elma.data.titan import titan
from elma.data.tracks import tracks
from elma.model import Elma
from elma.task import ForecastTask
from trainkit import cli

# Importing a data module is what makes its short name known to --data.
DATA = (crowd, actev, ethucy, jaad, titan, tracks)

# An epoch has at most 400 batches, so that training takes about as long on any data set.
TRAINER_DEFAULTS = {"max_epochs": 16, "limit_train_batches": 400, "gradient_clip_val": 1.0}


def run(args: Sequence[str]) -> Path:
    """Run one of the commands and return its folder."""
    return cli.main(args, "elma", ForecastTask, SceneData, Elma, DATA[0], TRAINER_DEFAULTS)
