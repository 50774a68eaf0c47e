"""`elma forecast`: the futures of a table of tracks."""

import argparse
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from elma.forecast_limits import FUTURES_SUFFIX, check_factor, check_options
from trainkit.errors import UserError, reported
from trainkit.files import atomic_path, check_free

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
COLUMNS = ("frame", "time", "agent", "x", "y", "action", "scene")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "elma forecast", description="Continue every scene of a table of tracks from its last frame."
    )
    add = parser.add_argument
    add("tracks", type=Path, help="a CSV file with frame or time, agent, x, y, and optionally action, scene")
    add("--out", type=Path, help="the futures, as .csv (default: NAME.futures.csv, here)")
    add("--plot", type=Path, help="their picture, as .png, .pdf or .svg")
    add("--overwrite", action="store_true", help="replace those files if they exist")
    add("--ckpt_path", type=Path, help="a model of your own, in place of the one for pedestrians in metres")
    add("--fps", type=float, help="frame numbers a second, where no time column gives the rate")
    add("--scale", type=float, help="one unit of x and y in the model's unit, such as metres a pixel")
    add("--samples", type=int, default=20, help="joint futures, the safest first (default: %(default)s)")
    add("--seed", type=int, default=0, help="of the random draws (default: %(default)s)")
    names = parser.add_argument_group("headings that are not found by themselves ('' leaves a column out)")
    for column in COLUMNS:
        names.add_argument(f"--{column}", metavar="NAME")
    return parser


def main(args: Sequence[str]) -> None:
    """Run the command."""
    options = _parser().parse_args(args)
    with reported("elma"):
        check_options(options.samples, options.seed, options.scale)
        check_factor("fps", options.fps)
        out = options.out or Path(options.tracks.stem + FUTURES_SUFFIX)
        for path, suffixes in ((out, (".csv",)), (options.plot, PLOT_SUFFIXES)):
            if path is None:
                continue
            if path.suffix.lower() not in suffixes:
                raise UserError(f"Cannot write {path}. End its name with {' or '.join(suffixes)}.")
            if path.exists() and options.tracks.exists() and path.samefile(options.tracks):
                raise UserError(f"{path} is the table of tracks itself. Choose another name.")
            check_free(path, options.overwrite)
        if options.ckpt_path and not options.ckpt_path.is_file():
            raise UserError(f"There is no checkpoint file at {options.ckpt_path}. `elma fit` writes one.")
        _forecast(options, out)


def _forecast(options: argparse.Namespace, out: Path) -> None:
    from elma.data.tracks_recording import split_scenes
    from elma.data.tracks_table import read_tracks

    table = read_tracks(options.tracks, {column: vars(options)[column] for column in COLUMNS}, "--{} NAME")
    recordings = split_scenes(table, options.fps)
    if options.ckpt_path is None and recordings[0].fps is None:
        raise UserError(f"{options.tracks} has no time column. Give its frame numbers a second with --fps.")

    from elma.forecaster import Forecaster
    from trainkit.results import write_csv

    forecaster = Forecaster(options.ckpt_path)
    futures = forecaster.continue_scenes(recordings, options.samples, options.seed, options.scale)
    used = (role if role == name else f"{role} = {name}" for role, name in table.attrs["headings"].items())
    print(f"Columns: {', '.join(used)}.")
    print(f"Model: {forecaster.schema.protocol}.")
    # The plot gets its name last, so that a failure of either file leaves neither.
    with ExitStack() as pending:
        if options.plot:
            from elma.futures_plot import futures_figure

            partial = pending.enter_context(atomic_path(options.plot, options.overwrite))
            futures_figure(recordings, futures).savefig(partial, dpi=110)
        write_csv(futures, out, options.overwrite)
    agents = len(futures) // (options.samples * forecaster.schema.protocol.future_steps)
    print(f"Futures: {out} (scenes: {len(recordings):,}, agents: {agents:,}, samples: {options.samples})")
    if options.plot:
        print(f"Plot: {options.plot}")
