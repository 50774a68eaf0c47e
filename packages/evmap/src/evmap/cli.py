"""The `evmap` command."""

from collections.abc import Sequence

from trainkit.command import dispatch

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
    dispatch("evmap", HELP, {"analyze": "evmap.analyze"}, args)
