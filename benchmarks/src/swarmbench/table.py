"""A suite's results as one table: a line for each row and fold, with the mean and spread over seeds."""

from typing import Any

import numpy as np
import pandas as pd

from swarmbench.plan import Plan, Run
from swarmbench.suite import LABELS

TRIVIAL = ("best constant", "time only", "constant velocity", "repeat the last action", "the true futures")
KINDS = ("model", "trivial", "oracle", "paper")
MEAN = "mean of folds"
SPREAD = " sd"
COSTS = ["parameters", "GFLOP", "latency ms", "steps", "training s", "budget s"]

Finished = list[tuple[Run, dict[str, Any]]]


def finished_runs(plan: Plan) -> Finished:
    """Return the runs that have a result, each with it."""
    return [(run, result) for run in plan.runs if (result := run.result()) is not None]


def summarise(plan: Plan, finished: Finished) -> pd.DataFrame:
    """Return the `LABELS`, each score with its standard deviation over seeds, and the `COSTS`."""
    scored = [(run, result) for run, result in finished if "scores" in result]
    lines = []
    if scored:
        runs = pd.DataFrame([*_own_records(scored), *_trivial_records(scored)])
        folds = len({run.fold for run in plan.runs})
        for (kind, row), group in runs.groupby(["kind", "row"], sort=False):
            parts = dict(list(group.groupby("fold", sort=False)))
            # Each fold counts once, whatever its size, and only a seed that has them all has a mean.
            whole = group.groupby("seed").filter(lambda seed: len(seed) == folds)
            if folds > 1 and len(whole):
                parts[MEAN] = whole
            lines += [{"row": row, "kind": kind, "fold": fold} | _line(part) for fold, part in parts.items()]
    for source, published in plan.suite.file.published.items():
        for row, values in published.rows.items():
            given = dict(zip(published.columns, np.array(values, float), strict=True))
            lines.append({"row": row, "kind": "paper", "source": source} | given)
    table = pd.DataFrame(sorted(lines, key=lambda line: KINDS.index(str(line["kind"]))))
    scores = [name for name in table if name not in (*LABELS, *COSTS)]
    return table.reindex(columns=[*LABELS, *scores, *COSTS])


def score_columns(plan: Plan, table: pd.DataFrame) -> list[str]:
    """Name the scores to show: those of the suite's `columns` that were measured, or else all."""
    ours = table[table["kind"] != "paper"].dropna(axis="columns", how="all")
    measured = [name for name in ours if name not in (*LABELS, *COSTS) and not name.endswith(SPREAD)]
    wanted = plan.suite.file.columns
    return [name for typed in wanted for name in measured if name.casefold() == typed.casefold()] or measured


def _line(part: pd.DataFrame) -> dict[str, Any]:
    numbers = part.select_dtypes("number").groupby("seed").agg(lambda values: values.mean(skipna=False))
    line: dict[str, Any] = {"seeds": len(numbers)}
    for name, values in numbers.items():
        line[str(name)] = values.mean(skipna=False)
        if name not in COSTS:
            line[f"{name}{SPREAD}"] = values.std(skipna=False)
    return line | {
        "auxiliary labels": bool(part["auxiliary labels"].any()),
        "hardware": "; ".join(filter(None, part["hardware"].unique())),
    }


def _record(run: Run, row: str, kind: str) -> dict[str, Any]:
    return {
        "row": row,
        "kind": kind,
        "fold": run.fold,
        "seed": run.seed,
        "auxiliary labels": False,
        "hardware": "",
    }


def _own_records(scored: Finished) -> list[dict[str, Any]]:
    records = []
    for run, result in scored:
        (_, own), *parts = ((name, row) for name, row in result["scores"].items() if name not in TRIVIAL)
        if not run.trains:
            records.append(_record(run, run.row, "oracle") | own)
            continue
        marked = {"auxiliary labels": run.auxiliary or result.get("auxiliary", False)}
        cost = result["cost"] | result["training"] | {"budget s": run.budget_s or np.nan}
        if result["tested on"] != cost["hardware"]:
            cost["hardware"] += f" (tested on {result['tested on']})"
        records.append(_record(run, run.row, "model") | marked | own | cost)
        records += [_record(run, f"{run.row}: {name}", "model") | marked | row for name, row in parts]
    return records


def _trivial_records(scored: Finished) -> list[dict[str, Any]]:
    """Give each trivial predictor once, or once for each row whose data makes it score differently."""
    distinct: dict[tuple[str, str], list[tuple[Run, dict[str, float]]]] = {}
    for run, result in scored:
        for name in (name for name in result["scores"] if name in TRIVIAL):
            row, earlier = result["scores"][name], distinct.setdefault((name, run.fold), [])
            if not any(first.row == run.row or _alike(row, other) for first, other in earlier):
                earlier.append((run, row))
    return [
        _record(run, name if len(found) == 1 else f"{name}, as for {run.row}", "trivial") | {"seed": 0} | row
        for (name, _), found in distinct.items()
        for run, row in found
    ]


def _alike(one: dict[str, float], other: dict[str, float]) -> bool:
    return all(np.isclose(one[name], other[name], rtol=1e-4) for name in one.keys() & other.keys())
