"""The `elma features` command."""

import argparse
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import elma
from trainkit.errors import UserError, reported

DATA_SETS = ("actev", "jaad", "titan")


def main(args: Sequence[str]) -> None:
    """Run a backbone over every box of a data set, and cache the features clip by clip."""
    parser = argparse.ArgumentParser("elma features", description=main.__doc__)
    parser.add_argument("--data", required=True, choices=DATA_SETS)
    parser.add_argument("--data.root", dest="root", metavar="DIR", help="its folder (default: data/NAME)")
    parser.add_argument(
        "--frames",
        type=lambda text: Path(text).expanduser(),
        metavar="DIR",
        help="holds a folder of images or an .mp4 for each clip (default: the data set's usual place)",
    )
    parser.add_argument("--backbone", default="resnet18.a1_in1k", help="a timm model (default: %(default)s)")
    options = parser.parse_args(args)
    root = options.root or f"data/{options.data}"
    with reported("elma features"):
        _extract(options.data, root, options.frames, options.backbone)
    fit = ["elma", "fit", "--data", options.data, "--data.root", root, "--data.features", options.backbone]
    print(f"Train with: {shlex.join(fit)}")


def _extract(data_set: str, root: str, frames: Path | None, name: str) -> None:
    from elma.data.progress import progress
    from trainkit.data import Split

    try:
        from elma.features import Backbone
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs {error.name}, which the `features` extra brings. "
            "Install it with `pip install timm av pillow`."
        ) from None
    data = getattr(elma, data_set)(root)
    scenes = [scene for split in get_args(Split) for scene in data.read(split)]
    clips = [(scene, data.footage(scene.name, frames)) for scene in scenes]
    backbone, made = Backbone(name), 0
    for scene, footage in progress(clips, f"Running {name}", "clip"):
        extract = partial(backbone.describe, footage, scene.frame, data.boxes(scene))
        made += data.store_features(scene, name, footage, extract)
    boxes = sum(len(scene.frame) for scene in scenes)
    print(f"{boxes:,} boxes in {len(clips):,} clips: {made:,} clips done now, {len(clips) - made:,} before.")
