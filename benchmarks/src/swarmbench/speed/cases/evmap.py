"""evmap's commands and public functions. The training commands run in this process, so without imports."""

import contextlib
import io
import os
from functools import partial
from pathlib import Path

import numpy as np
import torch

import eventsynth
import evmap
import swarmsim
from evmap import training
from evmap.data.filming import SENSOR, SIDE
from evmap.shipped import WEIGHTS
from swarmbench.speed.cases import Case, Work, call, command

_RULE = swarmsim.NetLogo(max_align_turn=4.0)


def _events(ticks: int, agents: int = 100, seed: int = 0) -> eventsynth.Events:
    stretch = (agents / 100) ** 0.5
    run = swarmsim.simulate(_RULE, agents, ticks, seed, world=_RULE.default_world * stretch)
    return eventsynth.convert(swarmsim.render(run, round(SIDE * stretch)), fps=1000, sensor=SENSOR)


def _noise(count: int) -> eventsynth.Events:
    rng = np.random.default_rng(0)
    x, y, p = (rng.integers(top, size=count) for top in (640, 480, 2))
    return eventsynth.Events(np.arange(count), x, y, p, 640, 480)


def _event_file(ticks: int, seed: int = 0) -> str:
    eventsynth.write(f"{seed}.h5", _events(ticks, seed=seed))
    return f"{seed}.h5"


def _phone_video(frames: int) -> str:
    swarmsim.save("phone.mp4", swarmsim.simulate(_RULE, 70, frames - 1, world=(45, 80)), size=1920)
    return "phone.mp4"


def _predict(events: eventsynth.Events) -> None:
    evmap.Predictor().predict(events)


def _update(events: eventsynth.Events) -> None:
    predictor = evmap.Predictor()
    for start_us in range(0, events.t[-1], 1000):
        predictor.update(events.between(start_us, start_us + 1000))


def _use_empty_cache() -> None:
    os.environ["SWARMCAST_CACHE"] = str(Path.cwd())


def _quietly(work: Work) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        work()


def _generation(kind: type[evmap.flocks | evmap.boids], sequences: int) -> Work:
    _use_empty_cache()
    return partial(_quietly, partial(kind(train=sequences).prepare, "train"))


def _subcommand(name: str, sequences: int) -> Work:
    _use_empty_cache()
    sizes = {"train": 1, "val": 1, "test": 1} | {
        {"fit": "train", "validate": "val"}.get(name, "test"): sequences
    }
    _quietly(evmap.flocks(sizes["train"], sizes["val"], sizes["test"], [5.5]).prepare_data)
    line = f"{name} --data flocks --data.strengths [5.5] --wandb disabled --trainer.enable_progress_bar false"
    args = [*line.split(), *(f"--data.{split}={size}" for split, size in sizes.items())]
    args.append("--trainer.max_epochs=1" if name == "fit" else f"--ckpt_path={WEIGHTS}")
    return partial(_quietly, partial(training.run, args))


def _varied(clips: int) -> None:
    data = evmap.varied(pool=clips, fresh=0)
    for name in data.names("train"):
        data.clip(name)


def _recordings(count: int, filmed: bool = True) -> evmap.recordings:
    _use_empty_cache()
    for seed in range(count):
        _event_file(40, seed) if filmed else Path(f"{seed}.h5").write_text(str(seed))
    rows = "".join(f"{seed}.h5,4,train\n" for seed in range(count))
    Path("labels.csv").write_text(f"file,strength,split\n{rows}")
    return evmap.recordings(".")


def _eot(duration_ms: int) -> None:
    t_ms, metric = torch.arange(4.0, duration_ms, 4), evmap.ErrorOverTime(1.0)
    metric.update(t_ms, torch.ones_like(t_ms), 2.0, duration_ms)
    metric.compute()


COMMANDS = ["evmap analyze"]
CASES = [
    Case("evmap analyze, events", "ticks", 300, command("evmap analyze {} --plot a.png", _event_file)),
    Case("evmap analyze, 1080×1920 video", "frames", 15, command("evmap analyze {}", _phone_video)),
    *(
        Case(f"evmap {name}", "sequences", 5, partial(_subcommand, name))
        for name in ("fit", "validate", "test", "predict")
    ),
    Case("Predictor.predict", "ticks", 300, call(_predict, _events)),
    Case("Predictor.predict", "agents", 200, call(_predict, partial(_events, 60))),
    Case("Predictor.predict, noise", "events", 100_000, call(_predict, _noise)),
    Case("Predictor.update, 1 ms at a time", "ticks", 200, call(_update, _events)),
    Case("flocks.prepare", "sequences", 5, partial(_generation, evmap.flocks)),
    Case("boids.prepare", "sequences", 2, partial(_generation, evmap.boids)),
    Case("varied.clip", "clips", 5, call(_varied, int)),
    Case("recordings.usual_scale, first use", "files", 3, call(evmap.recordings.usual_scale, _recordings)),
    Case(
        "recordings.sources",
        "rows",
        500,
        call(evmap.recordings.sources, partial(_recordings, filmed=False), "train"),
    ),
    Case("ErrorOverTime", "ms", 100_000, call(_eot, int)),
]
