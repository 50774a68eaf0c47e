"""The Lightning command line that `evmap` and `elma` share."""

import json
import logging
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from trainkit import classes, record, results, runs, settings
from trainkit.checkpoint import load_weights
from trainkit.data import DataModule, Split
from trainkit.errors import UserError, reported
from trainkit.fitting import WholeCheckpoints, fit_callbacks
from trainkit.task import Task

TRAINER_DEFAULTS = {"num_sanity_val_steps": 0, "enable_model_summary": False}

# Deprecations among Lightning, torch and jsonargparse, and a CSV logger that finds W&B's files beside it.
HARMLESS_WARNINGS = ("LeafSpec", "JsonargparseDeprecation", "removed in v5", "exists and is not empty")

SUBCOMMANDS = {
    "fit": "Train a model, or continue from --ckpt_path.",
    "validate": "Score a checkpoint on the validation split, beside the baselines.",
    "test": "Score a checkpoint on the test split, beside the baselines.",
    "predict": "Write a checkpoint's predictions for the test split.",
}

HINT = "Add --help for the options, or --print_config for their values."
QUOTE_HINT = "Put text that looks like a number in quotation marks. "

# jsonargparse reports on each alternative of an optional type, which buries the one line that matters.
UNION_NOISE = re.compile(
    r"Union subtypes|Subtypes:|Errors:|NoneType|Given value type|NestedArg|Given value: \{'class_path'"
)


def _shortened(message: str) -> str:
    text = " ".join(line.strip(" -") for line in message.splitlines() if not UNION_NOISE.search(line))
    return re.sub(r'Parser key "([^"]*)"', r"\1", text.removeprefix('Parser key "config": ')).strip()


class Parser(LightningArgumentParser):
    """Report a bad option without the screenful of usage that the trainer's options make."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        # Each enclosing parser reports the error again.
        text = _shortened(message.replace(HINT, "").replace(QUOTE_HINT, ""))
        quote = QUOTE_HINT if "Expected a <class 'str'>" in text else ""
        raise UserError(f"{text}\n{quote}{HINT}")


class Cli(LightningCLI):
    """LightningCLI with run folders, and with settings that `trainkit.settings` has merged."""

    model: Task
    datamodule: DataModule

    def __init__(
        self, name: str, slots: Mapping[str, settings.Slot], checkpoint: dict[str, Any] | None, **kwargs: Any
    ) -> None:
        self.name = name
        self.offered = [key for key in SUBCOMMANDS if key in kwargs["parser_kwargs"]]
        self.checkpoint = checkpoint
        self.loggers: list[Logger] = []
        self.new_folder: Path | None = None
        try:
            super().__init__(
                slots["model"].base,
                slots["data"].base,
                subclass_mode_model=True,
                subclass_mode_data=True,
                seed_everything_default=0,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
                parser_class=Parser,
                **kwargs,
            )
        except BaseException as error:
            runs.finish_wandb(self.loggers, exit_code=1)
            if self.new_folder:
                runs.discard_if_unused(self.new_folder)
            # Lightning ends without a word on Ctrl-C, and on SIGTERM even with the exit code of success.
            if isinstance(error, SIGTERMException) or isinstance(error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
        runs.finish_wandb(self.loggers, exit_code=0)

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        ours = {"weights_only", "verbose", "return_predictions"}
        return {name: LightningCLI.subcommands()[name] | ours for name in self.offered}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument(
            "--run_dir",
            type=str | None,
            help=f"A new folder for this run, in place of the next in runs/{self.name}.",
        )
        parser.add_argument(
            "--wandb",
            type=runs.WandbMode,
            default="offline",
            help="Whether Weights & Biases logs to the run's folder, to your account, or not at all.",
        )

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = parser.parse_args(args)

    def _parse_ckpt_path(self) -> None:
        """Do nothing. The stock method lets a checkpoint override the command line."""

    def before_instantiate_classes(self) -> None:
        trainer = self.config[str(self.subcommand)].trainer
        if str(trainer.precision) in ("64", "64-true", "16-true", "bf16-true"):
            raise UserError(
                f"Precision {trainer.precision} is not supported. Use 32, bf16-mixed or 16-mixed."
            )
        limit = {"validate": "limit_val_batches", "test": "limit_test_batches"}.get(str(self.subcommand))
        if limit and (trainer[limit] is not None and repr(trainer[limit]) != "1.0"):
            raise UserError(
                f"A score is of a whole split. Leave trainer.{limit} out, and use less data instead."
            )
        if self.subcommand == "fit" and self.checkpoint and "optimizer_states" not in self.checkpoint:
            raise UserError(
                "This checkpoint holds only weights, so it cannot be resumed. Use a run's last.ckpt."
            )
        if self.subcommand != "fit" and self.checkpoint is None:
            raise UserError(
                f"`{self.subcommand}` needs a trained model. Pass --ckpt_path RUN/checkpoints/best.ckpt, "
                f"which `{self.name} fit` writes."
            )

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:  # jsonargparse buries a constructor's message in its own
            cause: BaseException = error
            while not isinstance(cause, UserError) and (inner := cause.__cause__ or cause.__context__):
                cause = inner
            if isinstance(cause, UserError):
                raise cause from None
            raise UserError(f"A setting is wrong. {_shortened(str(error))}") from None

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        if self.checkpoint is not None:
            for option, instance in (("model", self.model), ("data", self.datamodule)):
                stored = self.checkpoint[record.KEY][option]
                for line in settings.differences(option, stored, record.spec_of(instance)):
                    rank_zero_only(print)(line, file=sys.stderr)
            load_weights(self.model, self.checkpoint)

        subcommand = str(self.subcommand)
        config = self.config[subcommand]
        trainer = self.config_init[subcommand].trainer
        # Only the first process writes files, so only it needs a folder of its own.
        self.folder = Path(trainer.default_root_dir or "runs") / self.name
        if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            self.folder = self.new_folder = runs.new_run_folder(config.run_dir, self.folder, subcommand)
        config.run_dir = None  # so that the saved config can start another run

        callbacks = _as_list(trainer.callbacks)
        if subcommand == "fit":
            callbacks += fit_callbacks(self.folder, self.model.monitor)
        self.loggers = runs.loggers(self.folder, self.name, subcommand, config.wandb)
        accelerator = trainer.accelerator
        if accelerator == "auto":  # Lightning would take Apple's MPS, which lacks the metrics' float64
            accelerator = "cuda" if torch.cuda.is_available() else "cpu"
        return super().instantiate_trainer(
            accelerator=accelerator,
            callbacks=callbacks,
            logger=self.loggers + _as_list(trainer.logger),
            plugins=[WholeCheckpoints(), *_as_list(trainer.plugins)],
            enable_checkpointing=subcommand == "fit",
        )

    def fit(self, **kwargs: Any) -> None:
        rank_zero_only(print)(f"Run folder: {self.folder}")
        self.trainer.fit(**kwargs, weights_only=True)
        if not self.trainer.is_global_zero:
            return
        if self.checkpoint is not None and self.trainer.global_step == self.checkpoint["global_step"]:
            print("The checkpoint had finished training. Raise --trainer.max_epochs to train it further.")
        for kind in ("last", "best"):
            if (path := self.folder / "checkpoints" / f"{kind}.ckpt").exists():
                print(f"{kind.capitalize()} checkpoint: {path}")

    # The weights are loaded by now, and evaluation needs nothing else from the checkpoint.

    def validate(self, **kwargs: Any) -> None:
        self.trainer.validate(self.model, datamodule=self.datamodule, verbose=False)
        self._report("val")

    def test(self, **kwargs: Any) -> None:
        self.trainer.test(self.model, datamodule=self.datamodule, verbose=False)
        self._report("test")

    def predict(self, **kwargs: Any) -> None:
        tables: Any = self.trainer.predict(self.model, datamodule=self.datamodule, return_predictions=True)
        results.write_predictions(self.trainer, tables or [], self.folder / "predictions.csv")

    def _report(self, split: Split) -> None:
        if self.trainer.is_global_zero:
            results.report_scores(self.model, self.datamodule.summary(split), self.folder)


def _as_list(value: Any) -> list[Any]:
    """Return a trainer option that holds none, one or several objects as a list."""
    if value is None or isinstance(value, bool):
        return []
    return list(value) if isinstance(value, list) else [value]


def main(
    args: Sequence[str] | None,
    name: str,
    task: type[Task],
    data: type[DataModule],
    default_model: type[Task],
    default_data: type[DataModule],
    trainer_defaults: Mapping[str, Any] | None = None,
) -> Path:
    """Run `fit`, `validate`, `test` or `predict`, and return the run's folder.

    Args:
        args: The command line, or None for this process's.
        name: The command's name.
        task: The base class of its models.
        data: The base class of its data modules.
        default_model: The model when none is named.
        default_data: The data when none is named.
        trainer_defaults: Defaults for `--trainer` options.
    """
    args = list(sys.argv[1:] if args is None else args)
    slots = {"model": settings.Slot(task, default_model), "data": settings.Slot(data, default_data)}
    epilog = " ".join(f"--{option} is one of {classes.names(slot.base)}." for option, slot in slots.items())
    for logger in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(logger).setLevel(logging.WARNING)
    with reported(name, MisconfigurationException), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=PossibleUserWarning)
        for message in HARMLESS_WARNINGS:
            warnings.filterwarnings("ignore", message=f"(?s).*{message}")
        checkpoint = None
        if args and args[0] in SUBCOMMANDS:
            merged = settings.merge(args[0], args[1:], slots)
            args = [args[0], "--config", json.dumps(merged.config, ensure_ascii=False), *merged.rest]
            checkpoint = merged.checkpoint
        elif args[:1] not in (["-h"], ["--help"]):
            raise UserError(f"Start with one of {', '.join(SUBCOMMANDS)}. `{name} --help` describes them.")
        offered = args[:1] if args[0] in SUBCOMMANDS else SUBCOMMANDS  # each parser is slow to build
        parser_kwargs = {key: {"description": SUBCOMMANDS[key], "epilog": epilog} for key in offered}
        return Cli(
            name,
            slots,
            checkpoint,
            args=args,
            trainer_defaults=TRAINER_DEFAULTS | dict(trainer_defaults or {}),
            parser_kwargs={"prog": name, "description": f"Train and score {name} models.", **parser_kwargs},
        ).folder
