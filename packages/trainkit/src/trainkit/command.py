"""The entry point of a command. It imports only what the chosen subcommand needs, so that help is quick."""

import atexit
import gc
import importlib
import sys
from collections.abc import Mapping, Sequence

from trainkit.errors import reported

TRAINING = ("fit", "validate", "test", "predict")

# Searching torch's objects for cycles, on import and at exit, would take a third of a short command's time.
RARE_COLLECTIONS = 500_000


def dispatch(name: str, overview: str, tools: Mapping[str, str], args: Sequence[str] | None) -> None:
    """Run a subcommand.

    Args:
        name: The command and its package, whose `training.run` takes the subcommands in `TRAINING`.
        overview: What `--help` prints.
        tools: For each other subcommand, the module whose `main` takes its arguments.
        args: The command line, or None for this process's.
    """
    command, *rest = list(sys.argv[1:] if args is None else args) or ["--help"]
    if command in ("-h", "--help"):
        print(overview)
        return
    if command not in (*tools, *TRAINING):
        print(f"{name}: error: there is no command {command!r}.\n\n{overview}", file=sys.stderr)
        raise SystemExit(2)
    usual = gc.get_threshold()
    if args is None:  # a caller's process is not ours to tune
        gc.set_threshold(RARE_COLLECTIONS)
        atexit.register(gc.freeze)
    with reported(name):
        if command in tools:
            importlib.import_module(tools[command]).main(rest)
            return
        training = importlib.import_module(f"{name}.training")
        if args is None:  # in training, a cycle can hold large tensors
            gc.freeze()
            gc.set_threshold(*usual)
        training.run([command, *rest])
