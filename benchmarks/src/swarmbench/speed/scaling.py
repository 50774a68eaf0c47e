"""Every command and public function on a small input, a usual one and one ten times larger (Linux only).

Times are processor seconds, summed over threads. Memory is a command's whole peak, or what a function adds.
What is timed stands in `swarmbench.speed.cases`.
"""

import argparse
import contextlib
import ctypes
import importlib
import pkgutil
import re
import resource
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from swarmbench.speed import cases

_STATUS = Path("/proc/self/status")


def _megabytes(status: str, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def _processor_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def measure(prepare: Callable[[], cases.Work]) -> tuple[float, float]:
    """Return the processor seconds and the megabytes of the work that `prepare` returns."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        work = prepare()
        ctypes.CDLL(None).malloc_trim(0)  # memory that was freed but kept would hide the work's own
        Path("/proc/self/clear_refs").write_text("5")  # forgets this process's peak so far
        before, start = _megabytes(_STATUS.read_text(), "VmRSS"), _processor_seconds()
        result = work()
        seconds = _processor_seconds() - start
    if isinstance(result, subprocess.CompletedProcess):
        return seconds, _megabytes(result.stdout, "VmHWM")
    return seconds, max(0, _megabytes(_STATUS.read_text(), "VmHWM") - before)


def _cells(results: list[tuple[float, float]]) -> str:
    return " | ".join(f"{1000 * seconds:,.1f} ms, {memory:,.0f} MB" for seconds, memory in results)


def print_growth(chosen: list[cases.Case]) -> None:
    """Print each case at three sizes. Work that keeps in step with its input grows 10× at most."""
    print("| Work | Usual size | A tenth | Usual | Tenfold | Growth in time |\n" + "|---" * 6 + "|")
    for case in chosen:
        sizes = (max(2, case.usual // 10), case.usual, 10 * case.usual)
        measure(partial(case.prepare, sizes[0]))  # imports and compiles
        results = [measure(partial(case.prepare, size)) for size in sizes]
        growth = results[2][0] / max(results[1][0], 1e-6)
        print(f"| {case.name} | {case.usual:,} {case.unit} | {_cells(results)} | {growth:.1f}× |", flush=True)


def print_start_up(commands: list[str]) -> None:
    """Print what each command takes to show its help and to refuse an option."""
    print("| Command | `--help` | A usage error |\n|---|---|---|")
    for line in commands:
        endings = (("--help", 0), ("--no-such-option", 2))
        results = [measure(partial(cases.process, f"{line} {word}", status)) for word, status in endings]
        print(f"| {line} | {_cells(results)} |", flush=True)


def main() -> None:
    """Print Markdown tables for each package."""
    known = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--only", default="", help="a regular expression for the rows to time")
    args = parser.parse_args()
    if unknown := set(args.packages) - set(known):
        parser.error(f"there are no cases for {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    for package in args.packages or known:
        module = importlib.import_module(f"{cases.__name__}.{package}")
        print(f"### {package}\n")
        print_growth([case for case in module.CASES if re.search(args.only, case.name)])
        print()
        print_start_up([line for line in module.COMMANDS if re.search(args.only, line)])
        print()


if __name__ == "__main__":
    main()
