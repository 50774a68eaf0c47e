"""`evmap analyze`: the timeline of one recording."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from trainkit.errors import UserError, reported
from trainkit.files import atomic_path, check_free

if TYPE_CHECKING:
    import pandas as pd

TABLE_SUFFIXES = (".csv", ".json")
PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "evmap analyze",
        description="Write a swarm's interaction strength, convergence time and order, over time.",
    )
    add = parser.add_argument
    add("recording", type=Path, help="an event file, a video or a folder of images")
    add("--out", type=Path, help="the timeline, as .csv or .json (default: NAME.timeline.csv, here)")
    add("--plot", type=Path, help="its picture, as .png, .pdf or .svg")
    add("--overwrite", action="store_true", help="replace those files if they exist")
    add("--ckpt_path", type=Path, help="a model of your own, in place of the shipped one")
    add("--agent_px", type=float, help="an agent's length in pixels (default: found from the opening)")
    add("--tick_ms", type=float, help="the time an agent takes to travel two thirds of its length (likewise)")
    add("--fps", type=float, help="the true frame rate of a video or of images")
    add("--start-time", type=float, default=0.0, metavar="S", help="the second at which to start in a video")
    add("--stop-time", type=float, metavar="S", help="the second at which to stop in a video")
    add(
        "--time-unit",
        "--time_unit",
        choices=["s", "ms", "us", "ns"],
        help="for events as text, where the file does not tell",
    )
    add("--columns", help="the order of such a file's columns, such as xytp")
    return parser


def main(args: Sequence[str]) -> None:
    """Run the command."""
    options = _parser().parse_args(args)
    from eventsynth import EventError

    with reported("evmap", EventError):
        out = options.out or Path(f"{options.recording.resolve().stem}.timeline.csv")
        for path, suffixes in ((out, TABLE_SUFFIXES), (options.plot, PLOT_SUFFIXES)):
            if path is None:
                continue
            if path.suffix.lower() not in suffixes:
                raise UserError(f"Cannot write {path}. End its name with {' or '.join(suffixes)}.")
            if path.resolve() == options.recording.resolve():
                raise UserError(f"{path} is the recording itself. Choose another name.")
            check_free(path, options.overwrite)
        _analyze(options, out)


def _analyze(options: argparse.Namespace, out: Path) -> None:
    from evmap.recording import open_recording

    text_options = {"time_unit": options.time_unit, "columns": options.columns}
    recording = open_recording(
        options.recording, options.fps, options.start_time, options.stop_time, **text_options
    )

    from tqdm import tqdm

    from evmap.predictor import Predictor

    predictor = Predictor(
        options.ckpt_path, agent_px=options.agent_px, tick_ms=options.tick_ms, frame_ms=recording.frame_ms
    )
    timeline = predictor.predict(tqdm(recording.pieces, "Reading", unit=" pieces", delay=2, disable=None))
    if predictor.scale:
        print(f"Scale: {predictor.scale}. --agent_px and --tick_ms override it.")
    if len(timeline):
        print(_last_row(timeline))
    if predictor.note:
        print(predictor.note, file=sys.stderr)

    with atomic_path(out, options.overwrite) as partial:
        if out.suffix.lower() == ".json":
            rows = json.loads(timeline.to_json(orient="records", double_precision=5))
            partial.write_text(json.dumps(timeline.attrs | {"rows": rows}, indent=1))
        else:
            timeline.round(5).to_csv(partial, index=False)
    print(f"Timeline: {out} ({len(timeline)} rows)")
    if options.plot:
        from evmap.timeline_plot import timeline_figure

        title = f"{options.recording.name}: {predictor.scale or 'no agents'}\n{predictor.note or ''}"
        with atomic_path(options.plot, options.overwrite) as partial:
            timeline_figure(timeline, title).savefig(partial, dpi=110)
        print(f"Plot: {options.plot}")


def _last_row(timeline: "pd.DataFrame") -> str:
    row = timeline.iloc[-1].dropna()
    wording = {
        "strength": "strength {:.2f}° a tick",
        "strength_deg_per_s": "which is {:,.0f}° a second",
        "convergence_ms": "convergence at {:,.0f} ms",
        "polarization": "polarization {:.2f}",
        "interacting": "interacting with probability {:.2f}",
    }
    parts = [text.format(row[name]) for name, text in wording.items() if name in row]
    return f"At {row['t_ms']:,.0f} ms: {', '.join(parts) or 'no motion'}."
