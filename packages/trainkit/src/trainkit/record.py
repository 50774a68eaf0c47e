"""What Swarmcast adds to a Lightning checkpoint: enough to rebuild the model and its data."""

import inspect
import json
import os
import re
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from lightning.pytorch import LightningDataModule, LightningModule, Trainer

KEY = "swarmcast"
FORMAT_VERSION = 2

# The trainer's settings that shape training, which a resumed run takes over. All are plain values.
SCHEDULE = (
    "max_epochs",
    "max_steps",
    "limit_train_batches",
    "limit_val_batches",
    "val_check_interval",
    "check_val_every_n_epoch",
    "accumulate_grad_batches",
    "gradient_clip_val",
    "precision",
)


class Spec(TypedDict):
    """A class and its arguments, as a config file gives them."""

    class_path: str
    init_args: dict[str, Any]


class Record(TypedDict):
    """The entry `KEY` of a checkpoint.

    Attributes:
        format: The version of this layout.
        model: The model's class and arguments.
        data: The data module's class and arguments.
        trainer: The settings named in `SCHEDULE`.
        seed: The seed of the run, if it had one.
        facts: What the model took from its training data, such as a vocabulary.
        trained_on: The seeds or scenes of the training split.
    """

    format: int
    model: Spec
    data: Spec
    trainer: dict[str, Any]
    seed: int | None
    facts: dict[str, Any]
    trained_on: list[str]


def is_sound(entry: Any) -> bool:
    """Tell whether a file's entry has the layout of a `Record`, with no class named among its settings."""
    try:
        settings = [entry["trainer"][name] for name in SCHEDULE], entry["seed"]
        arguments = [entry[option]["init_args"] for option in ("model", "data")]
        return (
            Record.__required_keys__ <= entry.keys()
            and all(isinstance(part, dict) for part in (entry["facts"], *arguments))
            and all(isinstance(entry[option]["class_path"], str) for option in ("model", "data"))
            and all(isinstance(name, str) for name in entry["trained_on"])
            # The command line would import it.
            and not re.search(r"class_path\W*:", json.dumps([settings, arguments]))
        )
    except (TypeError, LookupError, ValueError):
        return False


def plain(value: Any) -> Any:
    """Reduce paths and NumPy values to built-in types, which load with `weights_only=True`."""
    return json.loads(
        json.dumps(
            value, default=lambda item: os.fspath(item) if isinstance(item, os.PathLike) else item.tolist()
        )
    )


def class_path(cls: type) -> str:
    """Return the dotted name that imports a class."""
    return f"{cls.__module__}.{cls.__qualname__}"


def spec_of(instance: "LightningModule | LightningDataModule") -> Spec:
    """Return the class and arguments that would make `instance` again."""
    parameters = inspect.signature(type(instance).__init__).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    # The hyperparameters also hold the arguments that a subclass fixes for its parent.
    arguments = {name: value for name, value in instance.hparams.items() if takes_any or name in parameters}
    return {"class_path": class_path(type(instance)), "init_args": plain(arguments)}


def schedule_of(trainer: "Trainer") -> dict[str, Any]:
    """Return the trainer's settings that a resumed run needs."""
    return {name: getattr(trainer, name) for name in SCHEDULE}
