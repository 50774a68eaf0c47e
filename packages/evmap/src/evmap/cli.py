"""The `evmap` command. It imports only what the chosen subcommand needs, so that help is quick."""

import sys
from collections.abc import Sequence

HELP = """\
usage: evmap COMMAND [options]

Tell a swarm's interaction strength and convergence time from events or video.

  analyze   Write the timeline of a recording. Needs no training.
  fit       Train a model, or continue from --ckpt_path.
  validate  Score a checkpoint on the validation split, beside the baselines.
  test      Score a checkpoint on the test split, beside the baselines.
  predict   Write a checkpoint's timelines for the test split.

`evmap COMMAND --help` lists a command's options."""


def main(args: Sequence[str] | None = None) -> None:
    """Run a command line, by default this process's."""
    command, *rest = list(sys.argv[1:] if args is None else args) or ["--help"]
    if command in ("-h", "--help"):
        print(HELP)
    elif command == "analyze":
        from evmap import analyze

        analyze.main(rest)
    elif command in ("fit", "validate", "test", "predict"):
        from evmap import training

        training.run([command, *rest])
    else:
        print(f"evmap: error: there is no command {command!r}.\n\n{HELP}", file=sys.stderr)
        raise SystemExit(2)
