"""swarmsim's commands and public functions."""

from functools import partial

import swarmsim
from swarmbench.speed.cases import Case, call, command, drained

_RULE = swarmsim.NetLogo()


def _run(steps: int) -> swarmsim.Run:
    return swarmsim.simulate(_RULE, steps=steps)


def _crowd(agents: int) -> swarmsim.Run:
    return swarmsim.simulate(_RULE, agents, 20, world=7.1 * agents**0.5)


def _steer(steps: int) -> swarmsim.Run:
    simulation, pieces = swarmsim.Simulation(_RULE), []
    for step in range(steps):
        simulation.rule = swarmsim.NetLogo(step % 7)
        pieces.append(simulation.advance(1)[1:])
    return swarmsim.concatenate(pieces)


def _save(suffix: str, run: swarmsim.Run) -> str:
    swarmsim.save(f"run{suffix}", run, **{"size": 128} if suffix in (".mp4", ".gif") else {})
    return f"run{suffix}"


def _run_file(suffix: str, steps: int) -> str:
    return _save(suffix, _run(steps))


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
    Case("simulate", "agents", 5000, call(_crowd, int)),
    Case("simulate_many", "runs", 20, call(partial(swarmsim.simulate_many, _RULE), range)),
    Case("swarmsim.stream", "steps", 1000, call(partial(drained(swarmsim.stream), _RULE, 100), int)),
    Case("Simulation.rule, advance, concatenate", "steps", 500, call(_steer, int)),
    Case("convergence_time", "steps", 1000, call(swarmsim.convergence_time, _run)),
    Case("measure", "steps", 1000, call(swarmsim.measure, _run)),
    Case("measure", "agents", 2000, call(swarmsim.measure, _crowd)),
    Case("from_tracks", "steps", 1000, call(swarmsim.from_tracks, lambda steps: _run(steps).positions)),
    Case("render", "steps", 1000, call(swarmsim.render, _run)),
    *(
        Case(f"save {s}", "steps", 300, call(partial(_save, s), _run))
        for s in (".npz", ".csv", ".mp4", ".gif")
    ),
    *(Case(f"load {s}", "steps", 500, call(swarmsim.load, partial(_run_file, s))) for s in (".npz", ".csv")),
]
