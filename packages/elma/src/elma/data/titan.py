"""TITAN: people and vehicles filmed from a car in Tokyo (Malla, Dariush and Choi, 2020).

The layout follows public descriptions of the data set, which its owner gives out only on request.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from elma.data.filmed import FilmedData
from elma.data.limits import LARGEST, check_size
from elma.data.scene import Scene
from elma.schema import YAW_RATE, Protocol
from trainkit.data import Split
from trainkit.errors import UserError
from trainkit.spreadsheet import BLANKS, numbers, read_table, read_text, require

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
EGO = ("ego acceleration", YAW_RATE, "ego known")
# What counts as much: 1 m/s² and 0.1 rad/s. Beyond that the cues grow as logarithms.
EGO_SCALES = np.array([1.0, 0.1])
PROTOCOL = Protocol(
    "camera", "px", rate_hz=10, frame_step=6, past_steps=10, future_steps=20, groups=GROUPS, cues=KINDS + EGO
)
NUMBERS = ["obj_track_id", "top", "left", "height", "width"]
IMAGE_NAME = r"^(?:.*[/\\])?(\d{1,9})(?:\.[A-Za-z]+)?$"
MOST_MB = 20


class titan(FilmedData):
    """TITAN's people and vehicles, with its own split.

    Args:
        root: The unpacked download. The images are not needed.
        batch_size: Windows in a batch.
        eval_windows: Validate and test on an even sample of about this many agent-windows.
        features: A backbone that `elma features` has run, whose features replace the past action labels.
    """

    name = "titan"
    protocol = PROTOCOL
    how_to_get = (
        "Request it from Honda Research Institute at https://usa.honda-ri.com/titan and unpack it in "
        "data/titan.\nUntil then, `--data crowd` works at once, and `--data jaad` after a public download."
    )
    frame_folders = ("images_anonymized", "dataset/images_anonymized")
    how_to_get_frames = "The images are part of Honda's download."

    def __init__(
        self,
        root: str = "data/titan",
        batch_size: int = 16,
        eval_windows: int | None = None,
        features: str | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()

    def scene_names(self, split: Split) -> list[str]:
        return self.names_listed(f"{split}_set.txt", _also_in_dataset(".", "splits"))

    def files(self, clip: str, split: Split) -> list[Path]:
        boxes = self.find(f"{clip}.csv", _also_in_dataset("titan_0_4", "anns", "annotations", "."))
        return [boxes, *self.find_all(f"{clip}/synced_sensors.csv", _also_in_dataset("imu_data", "."))[:1]]

    def parse(self, clip: str, files: list[Path]) -> Scene:
        table = read_clip(files[0])
        ego = read_ego(files[1]) if files[1:] else pd.DataFrame(columns=list(EGO), dtype=float)
        cues = ego.reindex(table["frame"]).set_axis(table.index)
        scene = Scene.from_table(clip, table.join(cues.fillna(0)), PROTOCOL)
        note = "Ego-motion is missing, and marked as unknown, for some or all frames"
        return replace(scene, note=note) if cues.isna().any(axis=None) else scene


def read_clip(path: Path) -> pd.DataFrame:
    """Read one clip's CSV. Boxes are never clipped, because copies of the images differ in size."""
    check_size(path, MOST_MB)
    cells = read_table(path, ["frames", "label", *NUMBERS, *(f"attributes.{group}" for group in GROUPS)])
    digits = cells["frames"].str.extract(IMAGE_NAME)[0]
    require(path, cells["frames"], digits.notna(), "an image name, such as 000006.png")
    frame = digits.astype(int)
    phase = frame % PROTOCOL.frame_step
    require(path, cells["frames"], phase.isin(phase.mode()[:1]), "one of every sixth frame, like the others")
    kind = cells["label"].str.lower()
    require(path, cells["label"], kind.isin(KINDS), f"one of {', '.join(KINDS)}")
    box = numbers(path, cells[NUMBERS])
    for column in NUMBERS[1:]:
        require(path, cells[column], box[column].abs() < LARGEST, "a number of pixels")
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


def read_ego(path: Path) -> pd.DataFrame:
    """Read the car's acceleration and yaw rate as cues, indexed by frame. Blank readings are left out."""
    check_size(path, MOST_MB)
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(read_text(path).replace('"', "").split("\n"), start=1):
        # Beside any other separator, a comma is a decimal mark.
        separator = r"[;\t|]" if re.search(r"[;\t|][^;\t|\d]*\d", line) else ","
        cells = [cell.strip() for cell in re.split(separator, line)]
        if len(cells) >= 6 and re.match(IMAGE_NAME, cells[1]) and not any(cells[6:]):
            rows[number] = [cells[1], cells[3], cells[5]]
        elif any(cells) and (rows or re.search(r"\d\.(png|jpe?g)", line.lower())):
            raise UserError(
                f"{path}, line {number}: the row is not image time, image, accelerometer time, acceleration, "
                "gyro time and angular velocity. Correct or remove the line."
            )
    if not rows:
        raise UserError(f"{path} holds no readings. Restore it, or remove it to do without ego-motion.")
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=["image", *EGO[:2]])
    cues = np.arcsinh(numbers(path, table[list(EGO[:2])], allow_empty=True) / EGO_SCALES).assign(
        **{EGO[2]: 1.0}
    )
    cues = cues.set_axis(table["image"].str.extract(IMAGE_NAME)[0].astype(int)).dropna()
    return cues[~cues.index.duplicated()]


def _also_in_dataset(*folders: str) -> list[str]:
    return [*folders, *(f"dataset/{folder}" for folder in folders)]
