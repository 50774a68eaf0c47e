"""A suite's runs, and where each is kept.

A run's folder is named by a digest of its settings. So suites share what they have in common, and a changed
setting is another run.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swarmbench.suite import Layer, Suite, check_settings
from trainkit.errors import UserError
from trainkit.files import atomic_path

FORMAT_VERSION = 1
DATA_CHOICE = {"data", "data.root"}


@dataclass(frozen=True)
class Run:
    """One row's result for one fold and seed.

    Attributes:
        root: The folder of all runs.
        row: The row's name.
        fold: The fold's name, or an empty string.
        seed: The seed of training and sampling.
        command: `evmap`, `elma`, `oracle` or `speed`.
        settings: The command's options, as they would be typed.
        budget_s: The training time, unless there is `max_steps`.
        max_steps: The optimiser steps.
        test: The options that differ in the test.
        auxiliary: Whether the suite says that training uses more labels than those scored.
    """

    root: Path
    row: str
    fold: str
    seed: int
    command: str
    settings: dict[str, str]
    budget_s: float | None = None
    max_steps: int | None = None
    test: dict[str, str] = field(default_factory=dict)
    auxiliary: bool = False

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.row, self.fold, f"seed {self.seed}" if self.trains else ""]))

    @property
    def trains(self) -> bool:
        """Whether there is a model to train."""
        return self.command in ("evmap", "elma")

    @property
    def family(self) -> Path:
        """The folder of one training recipe, which holds its calibration and every seed."""
        name = slug(self.settings.get("model", self.command))
        recipe = [FORMAT_VERSION, self.command, self.settings, self.budget_s, self.max_steps]
        return self.root / "runs" / f"{name}-{digest(recipe)}"

    @property
    def folder(self) -> Path:
        """The folder of one trained model and all its tests."""
        return self.family / f"seed-{self.seed}"

    @property
    def test_folder(self) -> Path:
        """The folder that the `test` command fills."""
        return self.folder / f"test-{digest(self.test)}"

    @property
    def result_path(self) -> Path:
        """The file that appears, whole, once the run has finished."""
        return self.test_folder.with_suffix(".json")

    def result(self) -> dict[str, Any] | None:
        """Return the result, if there is one."""
        return read_json(self.result_path)

    def outdated(self) -> bool:
        """Tell whether the model's class is in the working folder, and was edited after training began."""
        module = Path(self.settings.get("model", "").rpartition(".")[0].replace(".", "/") + ".py")
        began = self.folder / "fit" / "config.yaml"
        return module.is_file() and began.is_file() and module.stat().st_mtime > began.stat().st_mtime


@dataclass(frozen=True)
class Plan:
    """A suite at one size, with what the command line changes.

    Attributes:
        label: The name of its report's files and of its W&B group.
        options: The words of the command line's changes, with any folder left out.
        runs: In the order of the rows.
    """

    suite: Suite
    size: str
    label: str
    options: list[str]
    runs: list[Run]


def make_plan(suite: Suite, size: str, given: Layer, root: Path) -> Plan:
    """Work out a suite's runs. `given` holds the command line's settings, which win."""
    changes = _typed(given.model_extra or {})
    folds = [
        (fold, check_settings({name: fold}))
        for name, values in suite.file.folds.items()
        for fold in ([changes[name]] if name in changes else values)
    ] or [("", {})]
    runs = [run for row in suite.file.rows for run in _runs(suite, size, row, folds, given, root)]
    shown = {name: "DIR" if name == "data.root" else value for name, value in changes.items()}
    shown |= {"budget_s": f"{given.budget_s:g}"} if given.budget_s else {}
    parts = [suite.name, changes.get("data"), size, digest(shown)[:6] if shown.keys() - DATA_CHOICE else None]
    label = slug("-".join(filter(None, parts)))
    options = [word for name, value in shown.items() for word in (f"--{name}", value)]
    return Plan(suite, size, label, options, runs)


def _runs(
    suite: Suite, size: str, row: str, folds: list[tuple[str, dict[str, Any]]], given: Layer, root: Path
) -> list[Run]:
    layers = [*suite.layers(row, size), given]

    def last(key: str) -> Any:
        return next(
            (value for layer in layers[::-1] if (value := getattr(layer, key, None)) is not None), None
        )

    settings: dict[str, Any] = {}
    test: dict[str, Any] = {}
    for layer in layers:
        own = (layer.model_extra or {}) | layer.for_data.get(str(last("data")).lower(), {})
        settings |= own
        test = {name: value for name, value in test.items() if layer is not given or name not in own}
        test |= layer.test
    if last("skip"):
        return []
    if speed := last("speed"):
        return [Run(root, row, "", 0, "speed", {"speed": speed})]
    if oracle := last("oracle"):
        data = {name: value for name, value in (settings | test).items() if name.startswith("data")}
        options = _typed(data | oracle.model_dump())
        return [Run(root, row, fold, 0, "oracle", options | _typed(choice)) for fold, choice in folds]
    length = next((layer for layer in layers[::-1] if layer.budget_s or layer.max_steps), None)
    if not (length and suite.file.command and "model" in settings):
        raise UserError(
            f"{suite.name}: row {row!r} cannot run at size {size}. It needs `model`, and `budget_s` or "
            "`max_steps`; its suite needs `command: evmap` or `command: elma`."
        )
    return [
        Run(
            root,
            row,
            fold,
            seed,
            suite.file.command,
            _typed(settings | choice),
            length.budget_s,
            length.max_steps,
            _typed(test),
            bool(last("auxiliary")),
        )
        for seed in dict.fromkeys(last("seeds") or [0])
        for fold, choice in folds
    ]


def _typed(settings: dict[str, Any]) -> dict[str, str]:
    """Spell settings as a command line does. A folder becomes absolute, so that it names the same data."""
    typed = {name: value if isinstance(value, str) else json.dumps(value) for name, value in settings.items()}
    if "data.root" in typed:
        typed["data.root"] = str(Path(typed["data.root"]).expanduser().resolve())
    return typed


def select(plans: list[Plan], only: list[str] | None, seeds: list[int] | None) -> list[Run]:
    """Return the runs of some rows and seeds, each seed's before the next's."""
    runs = [run for plan in plans for run in plan.runs]
    rows = {run.row.casefold(): run.row for run in runs}
    for name in only or []:
        if name.casefold() not in rows:
            raise UserError(
                f"There is no row {name!r} at this size. Choose from: {'; '.join(rows.values())}."
            )
    wanted = {name.casefold() for name in only or rows}
    runs = [run for run in runs if run.row.casefold() in wanted]
    if absent := sorted(set(seeds or []) - {run.seed for run in runs}):
        raise UserError(f"None of these rows has seed {absent[0]}. A suite lists a row's under `seeds`.")
    return sorted((run for run in runs if not seeds or run.seed in seeds), key=lambda run: run.seed)


def digest(value: Any) -> str:
    """Return a short name for plain values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def slug(text: str) -> str:
    """Return text that is safe in a file's name and in a link."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:80]


def read_json(path: Path) -> Any:
    """Return what `write_json` stored, or None if the file is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def write_json(path: Path, value: Any) -> None:
    """Store plain values atomically."""
    with atomic_path(path, overwrite=True) as partial:
        partial.write_text(json.dumps(value))
