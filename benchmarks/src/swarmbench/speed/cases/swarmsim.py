"""swarmsim's commands and public functions."""

from functools import partial
from typing import Any

import numpy as np
import scipy.spatial  # noqa: F401 (only a crowd needs it, so a small case would not load it before the timing)

import swarmsim
from swarmbench.speed.cases import Case, Work, call, command, drained
from swarmsim.plotting import plot_measures

_RULE = swarmsim.NetLogo()


def _run(steps: int) -> swarmsim.Run:
    return swarmsim.simulate(_RULE, steps=steps)


def _crowd(agents: int, rule: swarmsim.Rule = _RULE) -> swarmsim.Run:
    return swarmsim.simulate(rule, agents, 20, world=rule.default_world * (agents / 100) ** 0.5)


def _scheduled(steps: int) -> swarmsim.Run:
    return swarmsim.simulate(_RULE, steps=steps, schedule={k: {"vision": 1 + k % 7} for k in range(steps)})


def _model(steps: int) -> Work:
    from swarmsim.agentpy import FlockModel

    return partial(FlockModel({"steps": steps, "seed": 0}).run, display=False)


def _samples(runs: int) -> Work:
    from swarmsim.lightning import FlockDataModule, FlockDataset

    data = FlockDataModule(FlockDataset(_RULE, range(runs), steps=50, size=128), 0, 0)
    return drained(data.train_dataloader)


def _steer(steps: int) -> swarmsim.Run:
    simulation, pieces = swarmsim.Simulation(_RULE), []
    for step in range(steps):
        simulation.rule = swarmsim.NetLogo(step % 7)
        pieces.append(simulation.advance(1)[1:])
    return swarmsim.concatenate(pieces)


def _save(suffix: str, run: swarmsim.Run) -> str:
    video: dict[str, Any] = {"size": 128} if suffix in (".mp4", ".gif") else {}
    swarmsim.save(f"run{suffix}", run, **video)
    return f"run{suffix}"


def _run_file(suffix: str, steps: int) -> str:
    return _save(suffix, _run(steps))


def _array_file(steps: int) -> str:
    np.save("tracks.npy", _run(steps).positions)
    return "tracks.npy"


COMMANDS = ["swarmsim run", "swarmsim measure"]
CASES = [
    Case("swarmsim run", "steps", 1000, command("swarmsim run --steps {} --out a.npz")),
    Case(
        "swarmsim measure",
        "steps",
        500,
        command("swarmsim measure {} --measures a.csv --plot a.png", partial(_run_file, ".csv")),
    ),
    Case("simulate", "steps", 1000, call(_run, int)),
    *(
        Case(f"simulate, {name}", "agents", 5000, call(_crowd, int, swarmsim.RULES[name]()))
        for name in ("netlogo", "boids", "reynolds", "vicsek")
    ),
    Case("simulate, a change at every tick", "steps", 500, call(_scheduled, int)),
    Case("simulate_many", "runs", 20, call(partial(swarmsim.simulate_many, _RULE), range)),
    Case("swarmsim.stream", "steps", 1000, call(partial(drained(swarmsim.stream), _RULE, 100), int)),
    Case("Simulation.rule, advance, concatenate", "steps", 500, call(_steer, int)),
    Case("convergence_time", "steps", 1000, call(swarmsim.convergence_time, _run)),
    Case("measure", "steps", 1000, call(swarmsim.measure, _run)),
    Case("measure", "agents", 2000, call(swarmsim.measure, _crowd)),
    Case("plot_measures", "steps", 500, call(plot_measures, _run)),
    Case("from_tracks", "steps", 1000, call(swarmsim.from_tracks, lambda steps: _run(steps).positions)),
    Case("render", "steps", 1000, call(swarmsim.render, _run)),
    *(
        Case(f"save {s}", "steps", 200, call(partial(_save, s), _run))
        for s in (".npz", ".csv", ".mp4", ".gif")
    ),
    *(Case(f"load {s}", "steps", 500, call(swarmsim.load, partial(_run_file, s))) for s in (".npz", ".csv")),
    Case("load .npy", "steps", 500, call(swarmsim.load, _array_file)),
    Case("FlockModel", "steps", 300, _model),
    Case("FlockDataModule", "runs", 10, _samples),
]
