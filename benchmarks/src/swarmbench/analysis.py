"""How well `evmap analyze` does when it must find the scale itself: `python -m swarmbench.analysis`."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import eventsynth
import evmap
import swarmsim
from evmap.data.filming import film
from evmap.data.simulated import seed_of
from evmap.metrics.timeline import held
from evmap.recording import open_recording

VIDEO_FPS = 30
LATE_SHARE = 0.5


def _from_events(checkpoint: Path | None, events: eventsynth.Events) -> pd.DataFrame:
    return evmap.Predictor(checkpoint).predict(events)


def _from_video(checkpoint: Path | None, run: swarmsim.Run, size: int, **style: int) -> pd.DataFrame:
    """Analyse a compressed video of a run, and return the timeline with one tick a millisecond."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clip.mp4"
        swarmsim.save(path, run, size=size, fps=VIDEO_FPS, **style)  # type: ignore[arg-type]
        recording = open_recording(path)
        timeline = evmap.Predictor(checkpoint, frame_ms=recording.frame_ms).predict(recording.pieces)
    return _sped_up(timeline)


def _sped_up(timeline: pd.DataFrame, fps: float = VIDEO_FPS) -> pd.DataFrame:
    return timeline.assign(**{name: timeline[name] * fps / 1000 for name in timeline if name.endswith("_ms")})


def _eot(timeline: pd.DataFrame, column: str, truth: float, duration: int, fallback: float) -> float:
    metric = evmap.ErrorOverTime(fallback)
    times, values = (torch.tensor(timeline[name].to_numpy()) for name in ("t_ms", column))
    metric.update(times, values.nan_to_num(fallback), truth, duration)
    return float(metric.compute()["overall"])


def flock_table(checkpoint: Path | None, split: str, sequences: int) -> pd.DataFrame:
    """Score the benchmark's runs as users would record them. An empty value scores as the best constant."""
    ways: dict[str, Callable[[swarmsim.Run, int], pd.DataFrame]] = {
        "benchmark events": lambda run, seed: _from_events(checkpoint, film(run, seed)),
        "200 px events at 400 fps": lambda run, seed: _sped_up(
            _from_events(checkpoint, eventsynth.convert(swarmsim.render(run, 200), fps=400, seed=seed)), 400
        ),
        "512 px mp4": lambda run, seed: _from_video(checkpoint, run, 512),
        "320 px mp4, dark on light": lambda run, seed: _from_video(
            checkpoint, run, 320, brightness=40, background=210
        ),
        "320 px mp4, joined at T_c / 2": lambda run, seed: _from_video(checkpoint, run, 320),
    }
    data, trivial = evmap.flocks(), evmap.Predictor(checkpoint).model.facts["trivial"]
    rows = []
    for index, name in enumerate(data.sources(split)[:sequences]):  # type: ignore[arg-type]
        whole, _ = data.simulate(index, seed_of(name))
        for way, analyse in ways.items():
            start = int(LATE_SHARE * len(whole)) if "joined" in way else 0
            timeline, end = analyse(whole[start:], seed_of(name)), len(whole) - 1
            timeline = timeline.assign(convergence_ms=timeline["convergence_ms"] + start)
            truths = {"strength": data.rule(index).max_align_turn, "convergence_ms": end}
            row = {
                column: _eot(timeline, column, truth, end - start, trivial[column]["constant"])
                for column, truth in truths.items()
            }
            shown = timeline.dropna(subset="strength")
            covered = (shown["strength_low"] <= truths["strength"]) & (
                truths["strength"] <= shown["strength_high"]
            )
            refused = timeline["strength"].isna().any() or timeline.empty
            rows.append(
                {
                    "recording": way,
                    "strength EOT": row["strength"],
                    "convergence EOT": row["convergence_ms"],
                    "strength coverage": covered.mean(),
                    "any row empty": refused,
                }
            )
    return pd.DataFrame(rows).groupby("recording", sort=False).mean()


def animal_table(checkpoint: Path | None, tracks: Sequence[Path]) -> pd.DataFrame:
    """Render real tracks and compare the polarization, from the first row on, with the tracks' own."""
    rows = {}
    for path in tracks:
        run = swarmsim.load(path)
        truth = swarmsim.polarization(run)
        timelines = {
            "256 px events": _sped_up(
                _from_events(checkpoint, eventsynth.convert(swarmsim.render(run, 256), fps=VIDEO_FPS))
            ),
            "512 px mp4, dark on light": _from_video(checkpoint, run, 512, brightness=40, background=210),
        }
        for way, timeline in timelines.items():
            known = timeline.dropna(subset="polarization")
            times, values = (torch.tensor(known[name].to_numpy()) for name in ("t_ms", "polarization"))
            errors = held(times, values, len(run), np.nan).numpy() - truth
            compared = truth[np.isfinite(errors)]
            rows[f"{path.name}, {way}"] = {
                "MAE": np.nanmean(np.abs(errors)),
                "MAE of the best constant": np.abs(compared - np.median(compared)).mean(),
                "share of frames": len(compared) / len(truth),
                "rows with a strength": timeline["strength"].notna().mean(),
            }
    return pd.DataFrame(rows).T


def main(args: Sequence[str] | None = None) -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser("python -m swarmbench.analysis", description=__doc__)
    parser.add_argument("--ckpt_path", type=Path, help="by default, the shipped weights")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--sequences", type=int, default=45)
    parser.add_argument(
        "--tracks", type=Path, nargs="*", default=[], help="real tracks that swarmsim can load"
    )
    options = parser.parse_args(args)
    if options.sequences:
        print(flock_table(options.ckpt_path, options.split, options.sequences).round(3).to_string())
    if options.tracks:
        print(animal_table(options.ckpt_path, options.tracks).round(3).to_string())


if __name__ == "__main__":
    main()
