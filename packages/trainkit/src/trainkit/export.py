"""Strip a checkpoint for sharing: `python -m trainkit.export RUN/checkpoints/best.ckpt OUT`."""

import argparse
from collections.abc import Sequence

import torch

from trainkit import record
from trainkit.checkpoint import read_checkpoint
from trainkit.errors import reported
from trainkit.files import atomic_path

KEPT = (record.KEY, "state_dict", "epoch", "global_step", "pytorch-lightning_version")


def main(args: Sequence[str] | None = None) -> None:
    """Copy a checkpoint without its optimiser's state and its run's paths."""
    parser = argparse.ArgumentParser("python -m trainkit.export", description=main.__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("out")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")
    options = parser.parse_args(args)
    with reported("trainkit.export"):
        checkpoint = read_checkpoint(options.checkpoint)
        with atomic_path(options.out, options.overwrite) as partial, partial.open("wb") as file:
            torch.save({key: checkpoint[key] for key in KEPT}, file)


if __name__ == "__main__":
    main()
