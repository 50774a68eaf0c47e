"""The `swarmbench` command. It imports only what the chosen subcommand needs, so that help is quick."""

import argparse
import math
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainkit.errors import UserError, reported

if TYPE_CHECKING:
    from swarmbench.plan import Plan

SIZES = ("smoke", "cpu", "paper")
SETTINGS = (
    "--data, --data.X, --model.X and --trainer.X change that setting of every row, "
    "as in: --data titan --data.root DIR"
)


def _positive(kind: type) -> Callable[[str], Any]:
    def positive(value: str) -> Any:
        if not 0 < kind(value) < math.inf:
            raise ValueError
        return kind(value)

    return positive


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("swarmbench", description="Compare models, as the papers' tables do.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, text: str, suites: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=text, epilog=SETTINGS, allow_abbrev=False)
        sub.add_argument(
            "suites", nargs=suites, metavar="SUITE", help="a shipped suite's name, or a YAML file"
        )
        sub.add_argument("--size", type=str.lower, choices=SIZES, default="cpu", help="by default, cpu")
        sub.add_argument("--budget_s", type=_positive(float), help="seconds of training, for every model")
        sub.add_argument("--dir", type=Path, default=Path("runs/swarmbench"), help="by default, %(default)s")
        return sub

    run = command("run", "Train and test what a suite still lacks, and report on it.", "+")
    run.add_argument("--only", nargs="+", metavar="ROW", help="run only these rows")
    run.add_argument("--seeds", nargs="+", type=int, metavar="N", help="run only these of the suite's seeds")
    run.add_argument("--redo", action="store_true", help="delete these runs first, as after a change of code")
    run.add_argument("--jobs", type=_positive(int), help="runs at once; by default one, or one for each GPU")
    run.add_argument("--slurm", nargs="*", metavar="KEY=VALUE", help="submit to SLURM, as in partition=gpu")
    run.add_argument("--wandb", choices=["offline", "online", "disabled"], default="offline")
    command("list", "List the shipped suites, or one suite's runs and which have finished.", "*")
    report = command("report", "Write Markdown, CSV and plots from the runs that have finished.", "+")
    report.add_argument("--out", type=Path, help="a folder, in place of that under --dir")
    report.add_argument("--overwrite", action="store_true", help="replace an earlier report in --out")
    return parser


def main(args: Sequence[str] | None = None) -> None:
    """Run a command line, by default this process's."""
    with reported("swarmbench"):
        ours, settings = _split(list(sys.argv[1:] if args is None else args))
        options = _parser().parse_args(ours)
        from swarmbench import suite
        from swarmbench.plan import make_plan

        given = suite.Layer(budget_s=options.budget_s, **suite.check_settings(settings))
        names = options.suites or suite.shipped()
        plans = [make_plan(suite.load(name), options.size, given, options.dir) for name in names]
        {"run": _run, "list": _list, "report": _report}[options.command](plans, options)


def _split(args: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Take out the settings that are meant for `fit`."""
    ours, settings = [], {}
    while args:
        name, equals, value = (word := args.pop(0)).partition("=")
        if name.partition(".")[0] not in ("--data", "--model", "--trainer"):
            ours.append(word)
        elif name == "--model":
            raise UserError("--model would give every row the same model. Pick rows with --only.")
        elif equals or (args and not args[0].startswith("--")):
            settings[name[2:]] = value if equals else args.pop(0)
        else:
            raise UserError(f"{name} needs a value.")
    if "." not in settings.get("data", "."):
        settings["data"] = settings["data"].lower()
    return ours, settings


def _list(plans: "list[Plan]", options: argparse.Namespace) -> None:
    for plan in plans:
        done = [run for run in plan.runs if run.result()]
        print(f"{plan.suite.name:15} {len(done):3} of {len(plan.runs):3} runs   {plan.suite.file.title}")
        for run in plan.runs if options.suites else []:
            length = f"{run.budget_s:g} s" if run.budget_s else f"{run.max_steps} steps" if run.trains else ""
            print(f"  {run!s:48} {length:>12}   {run.folder if run in done else 'to do'}")


def _run(plans: "list[Plan]", options: argparse.Namespace) -> None:
    from swarmbench import running, worker
    from swarmbench.plan import select

    slurm = None if options.slurm is None else dict(map(_slurm_parameter, options.slurm))
    runs = select(plans, options.only, options.seeds)
    for run in runs if options.redo else []:
        worker.forget(run)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        failed = running.finish(runs, options.jobs, slurm)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    for plan in plans:
        if any(run.result() for run in plan.runs):
            from swarmbench import report, tracking

            folder = options.dir / "reports" / plan.label
            written = report.write_report(plan, folder, overwrite=True)
            print(f"\n{written.scores}\n\nReport: {written.page}")
            if options.wandb != "disabled":
                tracking.log_suite(plan, written, folder, options.wandb)
    if failed:
        raise UserError(f"{failed} of the jobs failed; their logs are named above. Run again to retry them.")


def _slurm_parameter(word: str) -> tuple[str, Any]:
    name, equals, value = word.partition("=")
    if not equals:
        raise UserError(f"--slurm takes KEY=VALUE pairs, such as partition=gpu, not {word!r}.")
    return name.replace("-", "_"), int(value) if value.isdecimal() else value or None


def _report(plans: "list[Plan]", options: argparse.Namespace) -> None:
    from swarmbench.report import write_report

    for plan in plans:
        folder = options.out or options.dir / "reports" / plan.label
        print(f"Report: {write_report(plan, folder, options.overwrite or not options.out).page}")
