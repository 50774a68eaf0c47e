"""The commands `fit`, `validate`, `test` and `predict`."""

from collections.abc import Sequence
from pathlib import Path

from evmap.curves import WriteCurves
from evmap.data.boids import boids
from evmap.data.flocks import flocks
from evmap.data.module import SwarmData
from evmap.data.recordings import recordings
from evmap.data.varied import varied
from evmap.model import EvMap
from evmap.task import SwarmTask
from trainkit import cli

# Importing a data module is what makes its short name known to --data.
DATA = (flocks, boids, varied, recordings)

TRAINER_DEFAULTS = {"max_epochs": 20, "gradient_clip_val": 1.0, "log_every_n_steps": 10}


def run(args: Sequence[str]) -> Path:
    """Run one of the commands and return its folder."""
    defaults = TRAINER_DEFAULTS | {"callbacks": [WriteCurves()]}
    return cli.main(args, "evmap", SwarmTask, SwarmData, EvMap, DATA[0], defaults)
