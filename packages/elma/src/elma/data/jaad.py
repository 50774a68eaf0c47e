"""JAAD: pedestrians filmed from a car (Rasouli, Kotseruba and Tsotsos, 2017)."""

import math
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from elma.data.filmed import FilmedData
from elma.data.limits import LARGEST, check_size
from elma.data.scene import Scene
from elma.schema import Protocol
from trainkit.data import Split
from trainkit.errors import UserError

GROUPS = ("action", "cross", "look")
CAR_ACTIONS = ("stopped", "moving_slow", "moving_fast", "accelerating", "decelerating")
PROTOCOL = Protocol(
    "camera", "px", rate_hz=10, frame_step=3, past_steps=10, future_steps=20, groups=GROUPS, cues=CAR_ACTIONS
)
MOST_MB = 50
REMEDY = "Restore the file from the JAAD repository."


class jaad(FilmedData):
    """JAAD's pedestrians, with its default split.

    Args:
        root: A copy of the JAAD repository. The videos are not needed.
        batch_size: Windows in a batch.
        eval_windows: Validate and test on an even sample of about this many agent-windows.
        features: A backbone that `elma features` has run, whose features replace the past action labels.
    """

    name = "jaad"
    protocol = PROTOCOL
    how_to_get = "Get its annotations with `git clone https://github.com/ykotseruba/JAAD data/jaad`."
    frame_folders = ("images", "JAAD_clips")
    how_to_get_frames = "The JAAD repository's download_clips.sh fetches the videos."

    def __init__(
        self,
        root: str = "data/jaad",
        batch_size: int = 32,
        eval_windows: int | None = None,
        features: str | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()

    def scene_names(self, split: Split) -> list[str]:
        return self.names_listed(f"{split}.txt", ["split_ids/default"])

    def files(self, clip: str, split: Split) -> list[Path]:
        return [
            self.find(f"{clip}.xml", ["annotations"]),
            self.find(f"{clip}_vehicle.xml", ["annotations_vehicle"]),
        ]

    def parse(self, clip: str, files: list[Path]) -> Scene:
        table = read_boxes(files[0])
        car = table["frame"].map(read_car(files[1]))
        cues = {action: car == action for action in CAR_ACTIONS}
        return Scene.from_table(clip, table.assign(**cues), PROTOCOL)


def read_boxes(path: Path) -> pd.DataFrame:
    """Read every third frame of a CVAT file. `ped` tracks have no actions; `people` groups are left out."""
    rows = []
    for number, track in enumerate(_root(path, "annotations").findall("track")):
        if _tidy(track.get("label")) not in ("pedestrian", "ped"):
            continue
        for box in track.findall("box"):
            frame = int(_number(path, box, "frame"))
            if frame % PROTOCOL.frame_step or _tidy(box.get("outside")) in ("1", "true"):
                continue
            left, top, right, bottom = (_number(path, box, name) for name in ("xtl", "ytl", "xbr", "ybr"))
            said = {_tidy(item.get("name")): _tidy(item.text) for item in box.findall("attribute")}
            shape = ((left + right) / 2, (top + bottom) / 2, abs(right - left), abs(bottom - top))
            actions = (said.get(group, "").replace("__undefined__", "") for group in GROUPS)
            rows.append((frame, said.get("id") or str(number), *shape, *actions))
    return pd.DataFrame(rows, columns=["frame", "agent", "x", "y", "width", "height", *GROUPS])


def read_car(path: Path) -> dict[int, str]:
    """Read what the camera's car does in each frame."""
    frames = _root(path, "vehicle_info").iter("frame")
    return {int(_number(path, frame, "id")): _tidy(frame.get("action")) for frame in frames}


def _tidy(text: str | None) -> str:
    return (text or "").strip().lower()


def _root(path: Path, tag: str) -> ElementTree.Element:
    check_size(path, MOST_MB)
    content = path.read_bytes()
    # Entities can multiply a small file. Without its zero bytes, UTF-16 spells the word as UTF-8 does.
    if b"<!ENTITY" in content.replace(b"\0", b""):
        raise UserError(f"{path} defines XML entities, which JAAD's files do not. {REMEDY}")
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f"{path} is not valid XML ({error}). {REMEDY}") from None
    if root.tag != tag:
        raise UserError(f"{path} starts with <{root.tag}> where JAAD has <{tag}>. {REMEDY}")
    return root


def _number(path: Path, element: ElementTree.Element, name: str) -> float:
    text = element.get(name, "")
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) < LARGEST:
        raise UserError(
            f"{path} has a <{element.tag}> whose {name} is {text!r}, not a usable number. {REMEDY}"
        )
    return value
