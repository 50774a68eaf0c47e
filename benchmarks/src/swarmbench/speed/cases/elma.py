"""Forecasts, plots, training and the data sets' readers, on generated walkers.

Only `elma forecast` has a process of its own. The other commands run in this one, since starting Python and
torch would hide their growth.
"""

import contextlib
import io
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image

import elma
from elma.cli import main
from elma.data.titan import GROUPS
from elma.forecaster import WEIGHTS
from swarmbench.speed.cases import Case, Work, call, command
from swarmbench.speed.kpf import write_geom

FPS = 2.5
LIFE = 40  # frames for which a walker stays
_TRAINER = "--wandb disabled --trainer.enable_progress_bar false --trainer.accelerator cpu --run_dir run"
_TRACKS = f"--data tracks --data.root {{}} --data.fps {FPS} --data.unit m {_TRAINER}"

_forecaster = cache(elma.Forecaster)


def _walkers(agents: int, frames: int = LIFE, delay: int = 0) -> pd.DataFrame:
    """People on straight paths, about 3 m apart, each starting `delay` frames after the one before."""
    rng, (agent, step) = np.random.default_rng(0), np.indices((agents, frames)).reshape(2, -1)
    side = 3 * min(agents, frames / delay if delay else agents) ** 0.5
    start, velocity = rng.uniform(0, side, (agents, 2)), rng.normal(0, 0.3, (agents, 2))
    x, y = (start[agent] + (step - frames)[:, None] * velocity[agent]).round(3).T
    action = np.where(step < frames / 2, "walk", "stroll")
    return pd.DataFrame({"frame": step + delay * agent, "agent": agent, "x": x, "y": y, "action": action})


def _stream(rows: int) -> pd.DataFrame:
    """Ten people at a time, who come and go."""
    return _walkers(rows // LIFE, delay=LIFE // 10)


def _scenes(count: int) -> pd.DataFrame:
    return _walkers(5 * count).assign(scene=lambda table: table["agent"] // 5)


def _dated(rows: int) -> pd.DataFrame:
    table = _stream(rows)
    return table.assign(time=pd.Timestamp("2024-05-31") + pd.to_timedelta(table.pop("frame") / FPS, "s"))


def _saved(make: Callable[[int], pd.DataFrame]) -> Callable[[int], str]:
    return lambda size: str(_put("tracks.csv", make(size).to_csv(index=False)))


def _put(name: str, text: str = "") -> Path:
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def _ethucy(rows: int) -> elma.SceneData:
    _put("data/ethucy/eth/train/a.txt", _stream(rows).iloc[:, :4].to_csv(sep="\t", header=False, index=False))
    return elma.ethucy()


def _jaad(boxes: int) -> elma.SceneData:
    """One clip of ten people, which is the whole of each split."""
    box = (
        '<box frame="{}" xtl="9" ytl="9" xbr="49" ybr="99"><attribute name="action">walking</attribute></box>'
    )
    track = f'<track label="pedestrian">{"".join(map(box.format, range(boxes // 10)))}</track>'
    _put("data/jaad/annotations/a.xml", f"<annotations>{10 * track}</annotations>")
    _put("data/jaad/annotations_vehicle/a_vehicle.xml", "<vehicle_info/>")
    for split in ("train", "val", "test"):
        _put(f"data/jaad/split_ids/default/{split}.txt", "a")
    return elma.jaad()


def _titan(rows: int) -> elma.SceneData:
    table = _stream(rows).rename(columns={"agent": "obj_track_id", "x": "left", "y": "top"})
    table = table.assign(frames=6 * table.pop("frame"), label="person", height=80, width=30)
    table[[f"attributes.{group}" for group in GROUPS]] = "none of the above"
    _put("data/titan/clip_1.csv", table.to_csv(index=False))
    _put("data/titan/train_set.txt", "clip_1")
    return elma.titan()


def _actev(megabytes: int) -> elma.SceneData:
    """One clip to train on, with 100 activities for each megabyte of boxes. The other is not read."""
    write_geom(_put("data/actev/train/a.geom.yml"), megabytes)
    _put("data/actev/train/b.geom.yml")
    _put("data/actev/train/a.types.yml", "".join(f"- {{ id1: {n}, obj_type: Person }}\n" for n in range(40)))
    act = "- {{ act2: Talking, actors: [{{ id1: {}, timespan: [{{ tsr0: [{}, {}] }}] }}] }}\n".format
    _put("data/actev/train/a.activities.yml", "".join(act(n % 40, n, n + 50) for n in range(100 * megabytes)))
    return elma.actev()


def _filmed(boxes: int) -> str:
    """Write a clip with frames, and an untrained ResNet-18, so that nothing is downloaded."""
    import timm  # an extra, which only this case needs
    from timm.models._hub import save_for_hf

    _jaad(3 * max(boxes, 10))
    (folder := Path("data/jaad/images/a")).mkdir(parents=True)
    for frame in range(0, 3 * boxes // 10 + 3, 3):
        Image.new("RGB", (1920, 1080), "grey").save(folder / f"{frame}.jpg")
    save_for_hf(timm.create_model("resnet18"), "backbone", safe_serialization=True)
    return "local-dir:backbone"


def _afresh(function: Callable[..., object], *args: Any) -> None:
    """Call a function quietly, with an empty cache."""
    with mock.patch.dict(os.environ, SWARMCAST_CACHE="cache"), contextlib.redirect_stdout(io.StringIO()):
        function(*args)


def _here(line: str, make: Callable[[int], str], *more: str) -> Callable[[int], Work]:
    """Prepare a subcommand for this process, with `make(size)` in place of `{}`."""
    return lambda size: partial(_afresh, main, [*line.format(make(size)).split(), *more])


def _scored(subcommand: str) -> Callable[[int], Work]:
    return _here(f"{subcommand} {_TRACKS} --data.split whole", _saved(_stream), f"--ckpt_path={WEIGHTS}")


def _loaded(make: Callable[[int], elma.SceneData]) -> Callable[[int], Work]:
    """Prepare all that `fit` asks of a data module before its first step."""
    return lambda size: partial(
        _afresh, lambda data: (data.sources("train"), next(iter(data.train_dataloader()))), make(size)
    )


def _tracks(make: Callable[[int], pd.DataFrame]) -> Callable[[int], Work]:
    return _loaded(lambda size: elma.tracks(_saved(make)(size), FPS))


def _forecast(tracks: pd.DataFrame, samples: int = 20) -> pd.DataFrame:
    return _forecaster().forecast(tracks, FPS, samples)


def _plot(agents: int) -> Work:
    futures = _forecast(tracks := _walkers(agents))
    return lambda: elma.plot_futures(tracks, futures).savefig("futures.png")


COMMANDS = ["elma", "elma forecast", "elma features"]

CASES = [
    Case(
        "elma forecast --plot",
        "agents",
        50,
        command(f"elma forecast {{}} --fps {FPS} --plot a.png", _saved(_walkers)),
    ),
    Case("elma features", "boxes", 20, _here("features --data jaad --backbone {}", _filmed)),
    Case(
        "elma fit, five batches",
        "rows",
        20_000,
        _here(f"fit {_TRACKS} --trainer.max_steps 5 --data.eval_windows 100", _saved(_stream)),
    ),
    *(Case(f"elma {name}", "rows", 400, _scored(name)) for name in ("validate", "test", "predict")),
    Case("read_tracks", "rows", 100_000, call(elma.read_tracks, _saved(_stream))),
    Case("read_tracks, dates", "rows", 20_000, call(elma.read_tracks, _saved(_dated))),
    Case("Forecaster.forecast, a crowd", "agents", 100, call(_forecast, _walkers)),
    Case("Forecaster.forecast, many scenes", "scenes", 10, call(_forecast, _scenes)),
    Case("Forecaster.forecast, a long recording", "rows", 100_000, call(_forecast, _stream)),
    Case("Forecaster.forecast, many futures", "samples", 100, call(partial(_forecast, _walkers(10)), int)),
    Case("plot_futures", "agents", 50, _plot),
    Case("tracks, a long recording", "rows", 100_000, _tracks(_stream)),
    Case("tracks, many scenes", "scenes", 100, _tracks(_scenes)),
    Case("crowd", "scenes", 400, _loaded(elma.crowd)),
    Case("ethucy", "rows", 10_000, _loaded(_ethucy)),
    Case("jaad", "boxes", 10_000, _loaded(_jaad)),
    Case("titan", "rows", 5000, _loaded(_titan)),
    Case("actev", "MB", 3, _loaded(_actev)),
]
