"""The `elma` command. It imports only what the chosen subcommand needs, so that help is quick."""

import atexit
import gc
import sys
from collections.abc import Sequence

HELP = """\
usage: elma COMMAND [options]

Forecast the paths and actions of everyone in a scene.

  forecast  Continue the tracks in a table. Needs no training for people on foot.
  fit       Train a model, or continue from --ckpt_path.
  validate  Score a checkpoint on the validation split, beside the baselines.
  test      Score a checkpoint on the test split, beside the baselines.
  predict   Write a checkpoint's futures for the test split.
  features  Store what a pretrained backbone sees in each box of a data set.

`elma COMMAND --help` lists a command's options."""


def main(args: Sequence[str] | None = None) -> None:
    """Run a command line, by default this process's."""
    command, *rest = list(sys.argv[1:] if args is None else args) or ["--help"]
    if command in ("-h", "--help"):
        print(HELP)
    elif command == "forecast":
        from elma import forecast_command

        if args is None:
            # Searching torch's objects for cycles, on import and at exit, would take a third of the time.
            gc.set_threshold(500_000)
            atexit.register(gc.freeze)
        forecast_command.main(rest)
    elif command == "features":
        from elma import features_command

        features_command.main(rest)
    elif command in ("fit", "validate", "test", "predict"):
        from elma import training

        training.run([command, *rest])
    else:
        print(f"elma: error: there is no command {command!r}.\n\n{HELP}", file=sys.stderr)
        raise SystemExit(2)
