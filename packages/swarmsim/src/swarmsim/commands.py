"""The arguments of the `swarmsim` command, and what it does with them."""

import argparse
import csv
import importlib.util
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.files import RUN_SUFFIXES, VIDEO_SUFFIXES, load, save
from swarmsim.measures import convergence_time, measure, polarization
from swarmsim.output import atomic, check_target
from swarmsim.rendering import SHAPES, Style
from swarmsim.rules import RULES, rule_named
from swarmsim.run import Run, World
from swarmsim.simulation import DEFAULT_AGENTS, DEFAULT_STEPS, simulate

_SUFFIXES = {"out": RUN_SUFFIXES, "plot": (".png", ".svg", ".pdf"), "measures": (".csv",)}
_VIDEO_OPTIONS = ("size", "fps", *Style.__annotations__)


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("outputs")
    files.add_argument("--out", type=Path, metavar="FILE", help="the run, as .mp4, .gif, .npz or .csv")
    files.add_argument("--plot", type=Path, metavar="FILE", help="the measures, as .png, .svg or .pdf")
    files.add_argument("--measures", type=Path, metavar="FILE", help="the measures of each tick, as .csv")
    files.add_argument("--overwrite", action="store_true", help="replace files that exist")
    video = parser.add_argument_group("video")
    video.add_argument("--size", type=int, metavar="PIXELS", help="along the longer side (default: 512)")
    video.add_argument("--fps", type=float, help="frames a second (default: 30)")
    video.add_argument("--frames-per-tick", type=int, metavar="N", help="above 1 is slow motion")
    video.add_argument("--shape", choices=SHAPES, help="of an agent (default: arrow)")
    video.add_argument("--agent-length", type=float, metavar="LENGTH", help="in world units")
    video.add_argument("--brightness", type=int, metavar="GREY", help="of an agent, 0 to 255 (default: 220)")
    video.add_argument("--background", type=int, metavar="GREY", help="0 to 255 (default: 0)")


def _describe_rules() -> str:
    lines = ["rules and their defaults:"]
    for name, rule in RULES.items():
        lines.append(
            f"  {name}, in a {'wrapping' if rule.default_wrap else 'walled'} world of {rule.default_world:g}"
        )
        lines += [f"    {parameter}={value:g}" for parameter, value in rule().parameters.items()]
    return "\n".join(lines)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="swarmsim", description="Simulate, measure and draw flocks.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    sides: dict[str, Any] = {"type": float, "nargs": "+", "metavar": "SIDE"}
    lists: dict[str, Any] = {"nargs": "+", "default": []}

    run = commands.add_parser(
        "run",
        help="simulate a flock",
        description="Simulate a flock. For example:\n  swarmsim run --set max_align_turn=5 --out flock.mp4",
        epilog=_describe_rules(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    run.set_defaults(obtain=_simulate)
    run.add_argument("--rule", type=str.lower, choices=RULES, default="netlogo", help="(default: netlogo)")
    run.add_argument("--set", action="extend", metavar="NAME=VALUE", help="the rule's parameters", **lists)
    run.add_argument(
        "--at", action="append", metavar=("TICK", "NAME=VALUE"), help="change parameters at a tick", **lists
    )
    run.add_argument("--agents", type=int, default=DEFAULT_AGENTS, help="(default: %(default)s)")
    run.add_argument("--steps", type=int, default=DEFAULT_STEPS, help="(default: %(default)s)")
    run.add_argument("--seed", type=int, default=0, help="(default: %(default)s)")
    run.add_argument("--world", help="one side, or the sides along 2 or 3 axes", **sides)
    run.add_argument("--wrap", action=argparse.BooleanOptionalAction, help="join opposite edges")
    _add_outputs(run)

    about = "measure, draw or convert real tracks or a saved run"
    tracks = commands.add_parser("measure", help=about, description=about.capitalize() + ".")
    tracks.set_defaults(obtain=_load)
    tracks.add_argument("file", type=Path, help=".csv with frame, agent, x and y; .npy; or .npz")
    tracks.add_argument("--world", help="the arena's sides (default: a box around the tracks)", **sides)
    tracks.add_argument("--decimal", metavar="MARK", help="'.' or ',', if the numbers leave it open")
    _add_outputs(tracks)
    return parser


def _parameters(assignments: Iterable[str]) -> dict[str, float]:
    parameters = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        try:
            parameters[name.replace("-", "_")] = float(value)
        except ValueError:
            raise ValueError(
                f"write a parameter as NAME=NUMBER, like speed=0.5, not {assignment!r}"
            ) from None
    return parameters


def _world(sides: list[float] | None) -> World | None:
    return sides[0] if sides and len(sides) == 1 else sides


def _simulate(args: argparse.Namespace) -> Run:
    schedule: dict[int, dict[str, float]] = {}
    for tick, *changes in args.at:
        if not (tick.isdecimal() and changes and int(tick) <= args.steps):
            raise ValueError(f"--at takes a tick from 0 to {args.steps} and changes, like --at 150 speed=0.5")
        schedule.setdefault(int(tick), {}).update(_parameters(changes))
    rule = rule_named(args.rule, _parameters(args.set))
    world = _world(args.world)
    return simulate(rule, args.agents, args.steps, args.seed, world=world, wrap=args.wrap, schedule=schedule)


def _load(args: argparse.Namespace) -> Run:
    return load(args.file, world=_world(args.world), decimal=args.decimal)


def _check_outputs(args: argparse.Namespace, video: dict[str, Any]) -> None:
    paths = [args.file.resolve()] if "file" in args else []
    for option, suffixes in _SUFFIXES.items():
        if path := getattr(args, option):
            if path.resolve() in paths:
                raise ValueError(f"{path} is named twice; give --{option} a file of its own")
            paths.append(check_target(path, suffixes, args.overwrite).resolve())
    if video and not (args.out and args.out.suffix.lower() in VIDEO_SUFFIXES):
        raise ValueError(f"--{next(iter(video)).replace('_', '-')} needs --out with an .mp4 or .gif file")
    if args.plot and importlib.util.find_spec("matplotlib") is None:
        raise ValueError("--plot needs matplotlib; run `pip install matplotlib`")


def _write_measures(args: argparse.Namespace, run: Run) -> None:
    values = measure(run)
    if args.measures:
        with atomic(args.measures, _SUFFIXES["measures"], args.overwrite) as path, path.open("w") as file:
            rows = zip(*(column.tolist() for column in values.values()), strict=True)
            csv.writer(file, lineterminator="\n").writerows([values, *rows])
    if args.plot:
        from swarmsim.plotting import plot_measures

        with atomic(args.plot, _SUFFIXES["plot"], args.overwrite) as path:
            plot_measures(run, values).savefig(path)


def _summary(run: Run) -> str:
    world = " x ".join(f"{side:.4g}" for side in run.world)
    lines = [
        f"{run.agents:,} agents, {len(run):,} ticks, {'wrapping' if run.wrap else 'walled'} world {world}"
    ]
    if gaps := np.isnan(run.positions[..., 0]).mean():
        lines.append(f"gaps: {gaps:.1%} of positions")
    order = polarization(run)
    if len(known := order[~np.isnan(order)]):
        lines.append(f"polarization: mean {known.mean():.3f}, last {known[-1]:.3f}")
    converged = convergence_time(run)
    lines.append(f"convergence: {'not reached' if converged is None else f'tick {converged}'}")
    return "\n".join(lines)


def execute(argv: Sequence[str] | None) -> None:
    """Carry out a command line."""
    args = _parser().parse_args(argv)
    video = {name: value for name in _VIDEO_OPTIONS if (value := getattr(args, name)) is not None}
    _check_outputs(args, video)
    run = args.obtain(args)
    if args.out:
        save(args.out, run, overwrite=args.overwrite, **video)
    if args.measures or args.plot:
        _write_measures(args, run)
    print(_summary(run))
