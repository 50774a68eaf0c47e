"""The work of one process: calibrate, train and test one model, or run the oracle or a speed benchmark."""

import contextlib
import gc
import importlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from swarmbench.plan import Run, read_json, slug, write_json
from trainkit.errors import UserError, reported

PROBES = {"evmap": "swarmbench.probe.SwarmProbe", "elma": "swarmbench.probe.ForecastProbe"}

# No epoch ends the run or asks for validation. trainkit validates at the last step.
FIT_DEFAULTS = {
    "trainer.max_epochs": "-1",
    "trainer.check_val_every_n_epoch": "null",
    "trainer.val_check_interval": str(10**9),
    "trainer.log_every_n_steps": "10",
}
KEPT_FOR_TEST = ("model", "data")  # naming a class lets a checkpoint load it
# A short fit, whose trial is the least exact, is repeated once if it misses its time by a larger share.
BUDGET_TOLERANCE, SHORT_S = 0.2, 120


def finished(run: Run) -> bool:
    """Tell whether a run has its result. A benchmark that lacked a peer is worth another try."""
    return (result := run.result()) is not None and not result.get("missing")


def perform(runs: list[Run]) -> None:
    """Finish runs that share a folder. Whoever else is at work there, such as another suite, goes first."""
    with _lock(runs[0].folder):
        for run in runs:
            if finished(run):
                continue
            # The command has said what was wrong. The model's other tests may still succeed.
            with contextlib.suppress(SystemExit), reported("swarmbench"):
                result = {"oracle": _oracle, "speed": _speed}.get(run.command, _score)(run)
                write_json(run.result_path, result | {"id": uuid.uuid4().hex})
                continue
            if not (run.folder / "fit.json").exists():
                return


def forget(run: Run) -> None:
    """Remove a run's model, all its tests and its calibration."""
    with _lock(run.folder), tempfile.TemporaryDirectory(dir=run.family) as trash:
        for path in (*run.family.glob("steps-*.json"), *run.family.glob(run.folder.name)):
            path.rename(Path(trash) / path.name)  # at one stroke, so that half a folder never stays


def _lock(path: Path) -> FileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_suffix(".lock"))


def _call(run: Run, subcommand: str, folder: Path, settings: dict[str, str]) -> None:
    """Run `evmap` or `elma` in this process, in a folder cleared of what an unfinished attempt left."""
    if folder.exists():
        shutil.rmtree(folder)
    gc.collect()  # the previous command's data may fill gigabytes
    fixed = {"seed_everything": run.seed, "run_dir": folder, "wandb": "disabled", "trainer.devices": 1}
    options = {"trainer.enable_progress_bar": "false"} | settings | fixed
    args = [subcommand, *(f"--{name}={value}" for name, value in options.items())]
    print("$", shlex.join([run.command, *args]), flush=True)
    importlib.import_module(f"{run.command}.cli").main(args)


def _score(run: Run) -> dict[str, Any]:
    import pandas as pd
    import torch

    from swarmbench.budget import hardware

    accelerator = run.settings.get("trainer.accelerator", "auto")
    if accelerator == "auto":
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    if accelerator == "cpu":
        torch.set_num_threads(1)
    device, machine = {"trainer.accelerator": accelerator}, hardware(accelerator)
    training = read_json(run.folder / "fit.json") or _fit(run, FIT_DEFAULTS | run.settings | device, machine)

    folder = run.test_folder
    kept = {name: value for name, value in run.settings.items() if name in KEPT_FOR_TEST}
    ours = {
        "ckpt_path": str(run.folder / "fit/checkpoints/best.ckpt"),
        "trainer.callbacks+": PROBES[run.command],
    }
    _call(run, "test", folder, kept | run.test | device | ours)
    scores = pd.read_csv(folder / "results.csv", index_col="predictor", keep_default_na=False, na_values="")
    return read_json(folder / "probe.json") | {
        "scores": {str(name): row.dropna().to_dict() for name, row in scores.iterrows()},
        "protocol": (folder / "protocol.txt").read_text().strip(),
        "training": training,
        "tested on": machine,
    }


def _fit(run: Run, settings: dict[str, str], machine: str) -> dict[str, Any]:
    def train(steps: int) -> dict[str, Any]:
        ours = {"trainer.max_steps": str(steps), "trainer.callbacks+": "swarmbench.budget.Stopwatch"}
        _call(run, "fit", run.folder / "fit", settings | ours)
        return read_json(run.folder / "fit" / "training.json") | {"hardware": machine}

    calibration = run.family / f"steps-{slug(machine)}.json"
    training = train(run.max_steps or _calibrate(run, settings, calibration))
    spent = training["training s"] / run.budget_s if run.budget_s and run.budget_s <= SHORT_S else 1
    if abs(spent - 1) > BUDGET_TOLERANCE:
        steps = max(1, round(training["steps"] / spent))
        write_json(calibration, steps)
        training = train(steps)
    write_json(run.folder / "fit.json", training)
    return training


def _calibrate(run: Run, settings: dict[str, str], path: Path) -> int:
    """Return the steps that fit the budget on this hardware. The first seed to ask finds out for all."""
    from swarmbench.budget import Calibrated

    with _lock(path):
        if read_json(path) is None:
            trial = (
                f'{{"class_path": "swarmbench.budget.Trial", "init_args": {{"budget_s": {run.budget_s}}}}}'
            )
            ours = {"trainer.max_steps": str(10**6), "trainer.callbacks+": trial}
            try:
                _call(run, "fit", run.family / "trial", settings | ours)
            except Calibrated as found:
                write_json(path, found.steps)
        return read_json(path)


def _oracle(run: Run) -> dict[str, Any]:
    import evmap
    from swarmbench import oracle

    options = {name: yaml.safe_load(value) for name, value in run.settings.items()}
    if str(options.pop("data", "flocks")).lower() != "flocks":
        raise UserError("The oracle knows only `data: flocks`. Leave its row out.")
    data = {name.removeprefix("data."): options.pop(name) for name in [*options] if name.startswith("data.")}
    eot, protocol = oracle.score(evmap.flocks(**data), "test", **options)
    return {"scores": {"oracle": {"strength EOT": 0.0, "convergence EOT": eot}}, "protocol": protocol}


def _speed(run: Run) -> dict[str, Any]:
    from swarmbench.budget import hardware

    module, *args = shlex.split(run.settings["speed"])
    command = [sys.executable, "-m", f"swarmbench.speed.{module}", *args]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout, done.stderr, sep="\n")
    if not done.returncode:
        return {"output": done.stdout, "tested on": hardware("cpu").rpartition(",")[0]}
    if lack := re.search(r"error: this needs (.*)|ModuleNotFoundError: No module named '(\w+)", done.stderr):
        return {"missing": lack[1] or f"{lack[2]} (the `peers` extra)"}
    raise UserError(f"swarmbench.speed.{module} failed: {done.stderr.strip().rpartition(chr(10))[2]}")
