"""TITAN: people and vehicles filmed from a car in Tokyo (Malla, Dariush and Choi, 2020).

The layout follows public descriptions of the data set, which its owner gives out only on request.
"""

from pathlib import Path

import pandas as pd

from elma.data.clips import ClipData
from elma.data.scene import Scene
from elma.schema import Protocol
from trainkit.data import Split
from trainkit.spreadsheet import BLANKS, numbers, read_table, require

GROUPS = (
    "atomic actions",
    "simple context",
    "complex contextual",
    "communicative",
    "transporting",
    "motion status",
    "trunk open",
    "doors open",
)
KINDS = ("person", "vehicle_4_wheeled", "vehicle_2_wheeled")
PROTOCOL = Protocol(
    "camera", "px", rate_hz=10, frame_step=6, past_steps=10, future_steps=20, groups=GROUPS, cues=KINDS
)
NUMBERS = ["obj_track_id", "top", "left", "height", "width"]


class titan(ClipData):
    """TITAN's people and vehicles, with its own split.

    Args:
        root: The unpacked download. The images are not needed.
        batch_size: Windows in a batch.
        eval_windows: Validate and test on an even sample of about this many agent-windows.
    """

    name = "titan"
    protocol = PROTOCOL
    how_to_get = (
        "Request it from Honda Research Institute at https://usa.honda-ri.com/titan and unpack it in "
        "data/titan.\nUntil then, `--data crowd` works at once, and `--data jaad` after a public download."
    )

    def __init__(
        self, root: str = "data/titan", batch_size: int = 16, eval_windows: int | None = None
    ) -> None:
        super().__init__()
        self.save_hyperparameters()

    def scene_names(self, split: Split) -> list[str]:
        return self.names_listed(f"{split}_set.txt", _also_in_dataset(".", "splits"))

    def files(self, clip: str, split: Split) -> list[Path]:
        return [self.find(f"{clip}.csv", _also_in_dataset("titan_0_4", "anns", "annotations", "."))]

    def parse(self, clip: str, files: list[Path]) -> Scene:
        return Scene.from_table(clip, read_clip(files[0]), PROTOCOL)


def read_clip(path: Path) -> pd.DataFrame:
    """Read one clip's CSV. Boxes are never clipped, because copies of the images differ in size."""
    cells = read_table(path, ["frames", "label", *NUMBERS, *(f"attributes.{group}" for group in GROUPS)])
    digits = cells["frames"].str.extract(r"^(?:.*[/\\])?(\d{1,9})(?:\.[A-Za-z]+)?$")[0]
    require(path, cells["frames"], digits.notna(), "an image name, such as 000006.png")
    frame = digits.astype(int)
    phase = frame % PROTOCOL.frame_step
    require(path, cells["frames"], phase.isin(phase.mode()[:1]), "one of every sixth frame, like the others")
    kind = cells["label"].str.lower()
    require(path, cells["label"], kind.isin(KINDS), f"one of {', '.join(KINDS)}")
    box = numbers(path, cells[NUMBERS])
    return pd.DataFrame(
        {
            "frame": frame,
            # Each kind of agent numbers its tracks afresh.
            "agent": kind + "-" + box["obj_track_id"].map("{:.15g}".format).astype(str),
            "x": box["left"] + box["width"] / 2,
            "y": box["top"] + box["height"] / 2,
            "width": box["width"].abs(),
            "height": box["height"].abs(),
            **{name: kind == name for name in KINDS},
            **{group: cells[f"attributes.{group}"].str.lower().replace(list(BLANKS), "") for group in GROUPS},
        }
    )


def _also_in_dataset(*folders: str) -> list[str]:
    return [*folders, *(f"dataset/{folder}" for folder in folders)]
