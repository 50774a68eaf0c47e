"""Merging a run's settings: defaults, then the checkpoint, then config files, then the command line."""

import argparse
import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from trainkit import classes, record
from trainkit.checkpoint import read_checkpoint
from trainkit.config_file import read_layers
from trainkit.errors import UserError


@dataclass(frozen=True)
class Slot:
    """What `--model` or `--data` accepts: a subclass of `base`, and `default` if none is named."""

    base: type
    default: type


@dataclass(frozen=True)
class Settings:
    """The merged settings.

    Attributes:
        config: All but the options left in `rest`, in the shape of a config file.
        rest: The command-line options that apply on top, such as `--data.root`.
        checkpoint: The contents of the checkpoint, if one is named.
    """

    config: dict[str, Any]
    rest: list[str]
    checkpoint: dict[str, Any] | None


def merge(subcommand: str, args: list[str], slots: Mapping[str, Slot]) -> Settings:
    """Merge one subcommand's settings. The later source wins, whatever the order of the options."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--config", "-c", action="append", default=[])
    for option in ("ckpt_path", *slots):
        parser.add_argument(f"--{option}", default=argparse.SUPPRESS)
    try:
        known, rest = parser.parse_known_args(args)
    except argparse.ArgumentError as error:
        raise UserError(f"{error}.") from None
    flags = vars(known)
    layers = [layer for path in flags.pop("config") for layer in read_layers(path)] + [flags]

    ckpt_path = next((layer["ckpt_path"] for layer in reversed(layers) if "ckpt_path" in layer), None)
    if ckpt_path is not None:
        flags["ckpt_path"] = ckpt_path = os.path.expanduser(str(ckpt_path))  # noqa: PTH111 (Path's may raise)
    checkpoint = None if ckpt_path is None else read_checkpoint(ckpt_path)
    stored = checkpoint[record.KEY] if checkpoint else {}
    config: dict[str, Any] = {}
    if stored and subcommand == "fit":
        config["trainer"] = {name: stored["trainer"][name] for name in record.SCHEDULE}
    if stored.get("seed") is not None:
        config["seed_everything"] = stored["seed"]
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(config.get(key), dict)
            config[key] = config[key] | value if both else value
    for option, slot in slots.items():
        given = [layer[option] for layer in layers if layer.get(option) is not None]
        config[option] = _merge_specs(option, slot, stored.get(option), given)
    return Settings(config, rest, checkpoint)


def _merge_specs(option: str, slot: Slot, stored: record.Spec | None, given: list[Any]) -> record.Spec:
    """Merge one slot's settings. A change of class drops the earlier class's arguments."""
    path = stored["class_path"] if stored else None
    inherited = stored["init_args"] if stored else {}
    arguments: dict[str, Any] = {}
    chosen: type | None = None
    for value in given:
        spec = dict(value) if isinstance(value, dict) else {"class_path": value}
        if (name := spec.pop("class_path", None)) is not None:
            chosen = classes.named_by_user(str(name), slot.base, option)
            if path not in (None, record.class_path(chosen)):
                inherited, arguments = {}, {}
            path = record.class_path(chosen)
        nested = spec.pop("init_args", None) or {}
        if not isinstance(nested, dict):
            raise UserError(f"{option}.init_args must hold `name: value` settings, not {nested!r}.")
        arguments |= nested | spec
    if chosen is None:
        chosen = (
            classes.named_by_checkpoint(stored["class_path"], slot.base, option) if stored else slot.default
        )
    _refuse_empty(option, chosen, arguments)
    return {"class_path": record.class_path(chosen), "init_args": inherited | arguments}


def _refuse_empty(option: str, cls: type, arguments: dict[str, Any]) -> None:
    """Refuse a setting that was left empty, which jsonargparse would pass as None whatever its type."""
    for name, parameter in inspect.signature(cls).parameters.items():
        kind = parameter.annotation
        unknown = kind in (parameter.empty, Any) or isinstance(kind, str)
        optional = unknown or parameter.default is None or type(None) in get_args(kind)
        if name in arguments and arguments[name] is None and not optional:
            raise UserError(f"{option}.{name} is empty. Give it a value, or remove its line.")


def differences(option: str, stored: record.Spec, used: record.Spec) -> list[str]:
    """Say where the settings in use depart from a checkpoint's."""
    if stored["class_path"] != used["class_path"]:
        return [f"Using {option} {used['class_path']} in place of the checkpoint's {stored['class_path']}."]
    return [
        f"Using {option}.{name} = {used['init_args'][name]!r} in place of the checkpoint's {value!r}."
        for name, value in stored["init_args"].items()
        if used["init_args"].get(name, value) != value
    ]
