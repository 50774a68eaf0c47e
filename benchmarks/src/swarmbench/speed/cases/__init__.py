"""What `swarmbench.speed.scaling` times: one module a package, named after it.

Each module has `CASES`, a list of `Case`, and `COMMANDS`, the command lines whose start-up is timed.
"""

import subprocess
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

Work = Callable[[], object]

# The process reports its own peak memory, since what its parent is told includes the parent's.
_COMMAND = """import atexit, pathlib
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
from {}.cli import main
raise SystemExit(main())"""


class Case(NamedTuple):
    """One row. `prepare(size)` makes the input in an empty working folder, and returns the work to time."""

    name: str
    unit: str
    usual: int
    prepare: Callable[[int], Work]


def call(function: Callable[..., object], make: Callable[[int], Any], *args: Any, **options: Any) -> Any:
    """Prepare `function(make(size), *args, **options)`."""
    return lambda size: partial(function, make(size), *args, **options)


def process(line: str, status: int = 0) -> Work:
    """Return the work of running a command line in a process of its own, which must exit with `status`."""
    package, *words = line.split()

    def run() -> subprocess.CompletedProcess[str]:
        argv = [sys.executable, "-c", _COMMAND.format(package), *words]
        done = subprocess.run(argv, capture_output=True, text=True)
        if done.returncode != status:
            raise SystemExit(f"`{line}` exited with {done.returncode}:\n{done.stderr}")
        return done

    return run


def command(line: str, make: Callable[[int], Any] = int) -> Callable[[int], Work]:
    """Prepare a command line, with `make(size)` in place of `{}`."""
    return lambda size: process(line.format(make(size)))


def drained(stream: Callable[..., Any]) -> Callable[..., object]:
    """Return a function that runs a generator function to its end and keeps nothing."""
    return lambda *args, **options: deque(stream(*args, **options), maxlen=0)
