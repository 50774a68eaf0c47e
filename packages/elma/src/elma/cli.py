"""The `elma` command."""

from collections.abc import Sequence

from trainkit.command import dispatch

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
    tools = {"forecast": "elma.forecast_command", "features": "elma.features_command"}
    dispatch("elma", HELP, tools, args)
