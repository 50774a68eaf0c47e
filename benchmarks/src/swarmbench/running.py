"""`swarmbench run`: hand out the unfinished runs, and say how each ended."""

import re
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from swarmbench import launch, worker
from swarmbench.plan import Run

SLURM_SPARE_MIN = 120


def finish(runs: list[Run], jobs: int | None, slurm: dict[str, Any] | None) -> int:
    """Do what is left of some runs, one job for each model to train, and return the number of failed jobs."""
    by_folder: dict[Path, list[Run]] = defaultdict(list)
    for run in runs:
        if not worker.finished(run):
            by_folder[run.folder].append(run)
    groups = list(by_folder.values())
    print(f"{len(runs) - sum(map(len, groups))} of {len(runs)} runs had finished.", flush=True)
    if not groups:
        return 0
    failures: list[bool] = []

    def ended(index: int, log: Path) -> None:
        failed = [run for run in groups[index] if run.result() is None]
        failures.append(bool(failed))
        count, names = (
            f"[{len(failures)}/{len(groups)}]",
            "; ".join(dict.fromkeys(map(str, failed or groups[index]))),
        )
        if failed:
            print(f"{count} FAILED: {names}. {_reason(log)}\n  Log: {log}", file=sys.stderr, flush=True)
        else:
            print(f"{count} {names}", flush=True)

    works, logs = [partial(worker.perform, group) for group in groups], runs[0].root / "logs"
    if slurm is None:
        gpus = launch.visible_gpus()
        launch.run_here(works, logs, jobs or len(gpus) or 1, gpus, ended)
    else:
        minutes = SLURM_SPARE_MIN + int(2 * max(run.budget_s or 0 for run in runs) / 60)
        launch.run_on_slurm(works, logs, {"time": minutes, "array_parallelism": jobs or 256} | slurm, ended)
    return sum(failures)


def _reason(log: Path) -> str:
    text = log.read_text(errors="replace") if log.exists() else ""
    messages = re.findall(r"^\w+: error: (.*)", text, re.M) or re.findall(r"^[\w.]+Error: .*", text, re.M)
    return messages[-1] if messages else "Its process was stopped, perhaps for lack of memory, disk or time."
