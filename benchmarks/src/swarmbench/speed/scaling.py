"""Every command and public function on a small input, a usual one and one ten times larger (Linux only).

Times are processor seconds, summed over threads. Memory is a command's whole peak, or what a function adds.
To time something else, add a `Case` to `CASES`.
"""

import argparse
import contextlib
import ctypes
import re
import resource
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import eventsynth
import swarmsim

Work = Callable[[], object]

_STATUS = Path("/proc/self/status")
_COMMAND = """import atexit, pathlib
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
from {}.cli import main
raise SystemExit(main())"""
_RULE = swarmsim.NetLogo()


class Case(NamedTuple):
    """One row. `prepare(size)` makes the input in an empty working folder, and returns the work to time."""

    name: str
    unit: str
    usual: int
    prepare: Callable[[int], Work]


def call(function: Callable[..., object], make: Callable[[int], Any], *args: Any, **options: Any) -> Any:
    """Prepare `function(make(size), *args, **options)`."""
    return lambda size: partial(function, make(size), *args, **options)


def command(line: str, make: Callable[[int], Any] = int) -> Callable[[int], Work]:
    """Prepare a command line for a process of its own, with `make(size)` in place of `{}`."""

    def prepare(size: int) -> Work:
        package, *words = line.format(make(size)).split()
        argv = [sys.executable, "-c", _COMMAND.format(package), *words]
        return partial(subprocess.run, argv, check=True, capture_output=True, text=True)

    return prepare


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


def _frames(count: int) -> np.ndarray:
    return swarmsim.render(_run(count - 1))


def _clip(count: int) -> str:
    return _save(".mp4", _run(count - 1))


def _events(count: int) -> eventsynth.Events:
    rng = np.random.default_rng(0)
    x, y, p = (rng.integers(top, size=count) for top in (346, 260, 2))
    return eventsynth.Events(np.cumsum(rng.integers(3, size=count)), x, y, p, 346, 260)


def _write(suffix: str, events: eventsynth.Events) -> str:
    eventsynth.write(f"events{suffix}", events)
    return f"events{suffix}"


def _event_file(suffix: str, count: int) -> str:
    return _write(suffix, _events(count))


def _padded_text(count: int) -> str:
    path = Path(_event_file(".txt", count))
    path.write_bytes(path.read_bytes().replace(b" ", b"   "))
    return path.name


def _drained(stream: Callable[..., Any]) -> Callable[..., object]:
    return lambda *args: deque(stream(*args), maxlen=0)


_H5 = partial(_event_file, ".h5")
_EVENT_SUFFIXES = (".h5", ".aedat", ".aedat4", ".txt", ".csv", ".npy")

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
    Case("swarmsim.stream", "steps", 1000, call(partial(_drained(swarmsim.stream), _RULE, 100), int)),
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
    Case("eventsynth convert, video", "frames", 20, command("eventsynth convert {} --out a.h5", _clip)),
    Case("eventsynth convert, events", "events", 10**6, command("eventsynth convert {} --out a.npy", _H5)),
    Case("eventsynth info", "events", 10**6, command("eventsynth info {}", _H5)),
    Case("eventsynth info --stop-time", "events", 10**6, command("eventsynth info {} --stop-time 0.01", _H5)),
    Case("eventsynth view", "events", 200_000, command("eventsynth view {} --out a.mp4", _H5)),
    Case("convert, array", "frames", 500, call(eventsynth.convert, _frames, fps=1000)),
    Case("eventsynth.stream, video", "frames", 20, call(_drained(eventsynth.stream), _clip)),
    *(Case(f"write {s}", "events", 300_000, call(partial(_write, s), _events)) for s in _EVENT_SUFFIXES),
    *(
        Case(f"read {s}", "events", 300_000, call(eventsynth.read, partial(_event_file, s)))
        for s in _EVENT_SUFFIXES
    ),
    Case("read, padded text", "events", 100_000, call(eventsynth.read, _padded_text)),
    Case("read_chunks", "events", 10**6, call(_drained(eventsynth.read_chunks), _H5)),
    Case("Events.between", "events", 10**6, call(eventsynth.Events.between, _events, 1e3, 2e3)),
    Case("count_frames", "events", 10**6, call(eventsynth.count_frames, _events, 50_000)),
    Case("voxel_grid", "events", 10**6, call(eventsynth.voxel_grid, _events, 5)),
    Case("time_surface", "events", 10**6, call(eventsynth.time_surface, _events, 50_000)),
    Case("add_noise", "events", 10**6, call(eventsynth.add_noise, _events, 1)),
    Case("view .png", "events", 10**6, call(eventsynth.view, _events, "a.png")),
]


def _megabytes(status: str, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def _processor_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def measure(case: Case, size: int) -> tuple[float, float]:
    """Return the processor seconds and the megabytes that a case takes at one size."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        work = case.prepare(size)
        ctypes.CDLL(None).malloc_trim(0)  # memory that was freed but kept would hide the work's own
        Path("/proc/self/clear_refs").write_text("5")  # forgets this process's peak so far
        before, start = _megabytes(_STATUS.read_text(), "VmRSS"), _processor_seconds()
        result = work()
        seconds = _processor_seconds() - start
    if isinstance(result, subprocess.CompletedProcess):
        return seconds, _megabytes(result.stdout, "VmHWM")
    return seconds, max(0, _megabytes(_STATUS.read_text(), "VmHWM") - before)


def main() -> None:
    """Print a Markdown table. Work that keeps in step with its input grows 10× at most."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the rows to time")
    only = parser.parse_args().only
    print("| Work | Usual size | A tenth | Usual | Tenfold | Growth in time |\n" + "|---" * 6 + "|")
    for case in (case for case in CASES if re.search(only, case.name)):
        small = max(2, case.usual // 10)
        measure(case, small)  # imports and compiles
        results = [measure(case, size) for size in (small, case.usual, 10 * case.usual)]
        cells = " | ".join(f"{1000 * seconds:,.1f} ms, {memory:,.0f} MB" for seconds, memory in results)
        growth = results[2][0] / max(results[1][0], 1e-6)
        print(f"| {case.name} | {case.usual:,} {case.unit} | {cells} | {growth:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
