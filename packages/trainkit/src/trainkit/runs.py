"""A run's folder and its loggers."""

import contextlib
import itertools
import logging
import os
import shutil
from pathlib import Path
from typing import Literal

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from trainkit.errors import UserError

WandbMode = Literal["offline", "online", "disabled"]


def new_run_folder(requested: str | None, root: Path, subcommand: str) -> Path:
    """Create the requested folder, which must be new or empty, or else the next `root/SUBCOMMAND-N`."""
    if requested is not None:
        folder = Path(requested)
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise UserError(f"{folder} is already in use. Give --run_dir a new folder, or leave it out.")
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    root.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = root / f"{subcommand}-{number}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def discard_if_unused(folder: Path) -> None:
    """Remove the folder of a run that failed before it recorded anything, so that a retry can use it."""
    if {path.name for path in folder.iterdir()} <= {"config.yaml", "hparams.yaml", "wandb"}:
        shutil.rmtree(folder / "wandb", ignore_errors=True)
        for path in folder.glob("*.yaml"):
            path.unlink()
        with contextlib.suppress(OSError):  # it may be the working folder
            folder.rmdir()


def loggers(folder: Path, project: str, subcommand: str, mode: WandbMode) -> list[Logger]:
    """Return the CSV and W&B loggers of a run. The first decides where Lightning saves the config."""
    csv = CSVLogger(folder, name="", version="")
    if mode == "disabled":
        return [csv]
    # W&B sends crash reports even when offline, and reads this switch on import.
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    logging.raiseExceptions = False  # on a full disk, each line of its debug log would print a traceback
    import wandb

    logger = WandbLogger(
        name=folder.name,
        save_dir=folder,
        project=os.environ.get("WANDB_PROJECT", project),
        job_type=subcommand,
        mode=mode,
        settings=wandb.Settings(silent=mode == "offline", console="off"),
    )
    del logger._wandb_init["anonymous"]  # Lightning always passes it, and W&B warns that it is obsolete
    try:
        _ = logger.experiment
    except wandb.Error as error:
        raise UserError(f"W&B cannot start ({error}). Run `wandb login`, or leave --wandb out.") from None
    return [csv, logger]


def finish_wandb(run_loggers: list[Logger], exit_code: int) -> None:
    """Close the W&B run, which Lightning leaves open, so that a next run in this process gets its own."""
    for logger in run_loggers:
        if isinstance(logger, WandbLogger):
            logger.experiment.finish(exit_code=exit_code)
