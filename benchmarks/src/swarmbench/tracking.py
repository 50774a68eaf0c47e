"""A suite in Weights & Biases: one group, with a run for each model and one for the report.

Runs are logged from their stored files, so that a model which two suites share is in both groups.
"""

import html
import os
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from swarmbench.plan import Plan, digest
from swarmbench.report import Report
from swarmbench.table import finished_runs
from trainkit.errors import UserError


def log_suite(plan: Plan, report: Report, folder: Path, mode: Any) -> None:
    """Log, in `folder`, what this suite has not yet logged in this mode."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"  # W&B sends crash reports even when offline
    import wandb

    def start(name: str, job_type: str, config: dict[str, Any]) -> Any:
        try:
            return wandb.init(
                project=os.environ.get("WANDB_PROJECT", "swarmbench"),
                group=plan.label,
                name=name,
                job_type=job_type,
                config=config,
                dir=folder,
                mode=mode,
                # This process's statistics would say nothing of those that trained.
                settings=wandb.Settings(
                    silent=True, console="off", x_disable_stats=True, x_disable_meta=True
                ),
            )
        except wandb.Error as error:
            raise UserError(f"W&B cannot start ({error}). Run `wandb login`, or leave --wandb out.") from None

    logged = folder / "wandb" / f"logged-{mode}"
    logged.mkdir(parents=True, exist_ok=True)
    finished = finished_runs(plan)
    for run, result in finished:
        if not run.trains or (mark := logged / digest([run.row, result["id"]])).exists():
            continue
        config = yaml.safe_load((run.folder / "fit" / "config.yaml").read_text())
        labels = {"row": run.row, "fold": run.fold, "budget_s": run.budget_s, "test": run.test}
        with start(str(run), "model", config | labels) as session:
            curves = pd.read_csv(run.folder / "fit" / "metrics.csv")
            for step, values in curves.groupby("step").last().iterrows():
                session.log(values.dropna().to_dict(), step=int(str(step)))
            scores = {f"test/{name}": value for name, value in next(iter(result["scores"].values())).items()}
            session.summary.update(scores | result["cost"] | result["training"])
        mark.touch()
    page = report.page.read_text(encoding="utf-8")
    if not (mark := logged / digest(page)).exists():
        with start("report", "report", {"suite": plan.suite.name, "size": plan.size}) as session:
            table = report.table.astype(object).where(report.table.notna(), None)
            pictures = {name: wandb.Image(str(path)) for name, path in report.pictures.items()}
            session.log({"results": wandb.Table(dataframe=table), **pictures})
            session.log({"page": wandb.Html(f"<pre>{html.escape(page)}</pre>")})
        mark.touch()
