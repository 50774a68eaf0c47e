"""Loading checkpoints without running anything that they hold."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import torch

from trainkit import classes, record
from trainkit.errors import UserError

if TYPE_CHECKING:  # reading a checkpoint needs no Lightning, which takes seconds to import
    from trainkit.task import Task

T = TypeVar("T", bound="Task")


def read_checkpoint(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a local Swarmcast checkpoint with `weights_only=True`."""
    if not Path(path).is_file():
        raise UserError(f"There is no checkpoint file at {path}. `fit` writes RUN/checkpoints/best.ckpt.")
    with Path(path).open("rb") as file:
        try:
            with warnings.catch_warnings(action="ignore"):
                checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        except Exception:  # torch raises a different type for each way in which a file can be junk
            checkpoint = None
    entry = checkpoint.get(record.KEY) if isinstance(checkpoint, dict) else None
    version = entry.get("format") if isinstance(entry, dict) else None
    if isinstance(version, int) and version > record.FORMAT_VERSION:
        raise UserError(f"{path} has checkpoint format {version}, from a later release. Upgrade Swarmcast.")
    if not isinstance(version, int) or not record.is_sound(entry) or "state_dict" not in checkpoint:
        raise UserError(
            f"{path} is not a Swarmcast checkpoint: it is damaged, holds more than weights and plain values, "
            "or comes from another program. Use a .ckpt file that `fit` wrote."
        )
    return checkpoint


def load_weights(model: "Task", checkpoint: dict[str, Any]) -> None:
    """Build the model's networks as the checkpoint describes and fill them."""
    model.on_load_checkpoint(checkpoint)
    try:
        model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError:
        raise UserError(
            "The checkpoint's weights do not fit this model. Leave out the --model and --config settings "
            "that change its shape; the checkpoint knows its own."
        ) from None


def load_model(path: str | os.PathLike[str], base: type[T]) -> T:
    """Rebuild a trained model, on the CPU and ready to predict.

    Args:
        path: The checkpoint.
        base: The class that the model must derive from. Its own class must have been imported.
    """
    checkpoint = read_checkpoint(path)
    spec = checkpoint[record.KEY]["model"]
    cls = classes.named_by_checkpoint(spec["class_path"], base, "model")
    try:
        model = cls(**spec["init_args"])
    except TypeError as error:
        raise UserError(
            f"{path} has settings that this release lacks ({error}). Upgrade Swarmcast."
        ) from None
    load_weights(model, checkpoint)
    return model.eval()
