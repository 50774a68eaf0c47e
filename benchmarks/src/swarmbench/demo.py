"""`make demo`: train and test both models briefly, then print their results beside the trivial baselines."""

from pathlib import Path

import pandas as pd

import elma.cli
import evmap.cli
from trainkit.errors import reported
from trainkit.results import print_scores
from trainkit.runs import new_run_folder

# With more devices Lightning would start this whole script again for each.
ONE_DEVICE = ("--trainer.devices", "1")

JOBS = {
    "evmap": (evmap.cli.main, "evMAP, on events from simulated flocks. EOT is the mean relative error."),
    "elma": (elma.cli.main, "ELMA, on a simulated crowd. Errors are in metres; a higher mAP is better."),
}


def main(configs: Path = Path("configs")) -> None:
    """Run the demo with the `NAME-demo.yaml` files in a folder."""
    folder = new_run_folder(None, Path("runs"), "demo")
    for name, (command, title) in JOBS.items():
        print(f"\n== {title}")
        fit, test = folder / f"{name}-fit", folder / f"{name}-test"
        command(["fit", f"--config={configs / name}-demo.yaml", f"--run_dir={fit}", *ONE_DEVICE])
        command(["test", f"--ckpt_path={fit}/checkpoints/best.ckpt", f"--run_dir={test}", *ONE_DEVICE])

    print("\n== Results on test data")
    for name, (_, title) in JOBS.items():
        print(f"\n{title}")
        print_scores(pd.read_csv(folder / f"{name}-test" / "results.csv", index_col=0))
        print(f"Plot: {folder / f'{name}-test' / 'plot.png'}")


if __name__ == "__main__":
    with reported("demo"):
        main()
