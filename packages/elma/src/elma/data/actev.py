"""ActEV/VIRAT: people filmed by fixed cameras (Oh et al., 2011), as Next prepares them (Liang et al., 2019).

The layout follows public descriptions of the annotations and a fragment of them.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from elma.data import kpf
from elma.data.filmed import FilmedData
from elma.data.scene import AND, Scene
from elma.schema import Protocol
from trainkit.data import Split
from trainkit.errors import UserError

ACTIVITIES = (
    *("BG", "activity_walking", "activity_standing", "activity_carrying", "activity_gesturing", "Closing"),
    *("Opening", "Interacts", "Exiting", "Entering", "Talking", "Transport_HeavyCarry", "Unloading", "Pull"),
    *("Loading", "Open_Trunk", "Closing_Trunk", "Riding", "specialized_texting_phone"),
    *("Person_Person_Interaction", "specialized_talking_phone", "activity_running", "PickUp"),
    *("specialized_using_tool", "SetDown", "activity_crouching", "activity_sitting", "Object_Transfer"),
    *("Push", "PickUp_Person_Vehicle"),
)
PROTOCOL = Protocol(
    "camera",
    "px",
    rate_hz=2.5,
    frame_step=12,
    past_steps=8,
    future_steps=12,
    groups=("activity",),
    overlapping=True,
    anchor="bottom",
)
HORIZON_FRAMES = PROTOCOL.future_steps * PROTOCOL.frame_step
CLIPS_PER_VAL_CLIP = 8


class actev(FilmedData):
    """ActEV's people. `validate/` is the test split, and every eighth clip of `train/` is for validation.

    Args:
        root: A copy of Kitware's VIRAT annotations.
        batch_size: Windows in a batch.
        eval_windows: Validate and test on an even sample of about this many agent-windows.
        features: A backbone that `elma features` has run, whose features replace the past action labels.
    """

    name = "actev"
    protocol = PROTOCOL
    classes = tuple(("activity", name) for name in ACTIVITIES)
    how_to_get = "Get it with `git clone https://gitlab.kitware.com/viratdata/viratannotations data/actev`."
    frame_folders = ("videos", "videos_original")
    how_to_get_frames = "The videos are at https://viratdata.org."

    def __init__(
        self,
        root: str = "data/actev",
        batch_size: int = 32,
        eval_windows: int | None = None,
        features: str | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()

    def scene_names(self, split: Split) -> list[str]:
        clips = self.names_in(_folder(split), ".geom.yml")
        if split == "test":
            return clips
        if len(clips) == 1:
            raise UserError(f"{self.root / 'train'} has one clip. Training and validation need one each.")
        held_out = clips[::-CLIPS_PER_VAL_CLIP]
        return [clip for clip in clips if (clip in held_out) == (split == "val")]

    def files(self, clip: str, split: Split) -> list[Path]:
        needed = [self.find(f"{clip}.{kind}.yml", [_folder(split)]) for kind in ("geom", "types")]
        return needed + self.find_all(f"{clip}.activities.yml", [_folder(split)])

    def parse(self, clip: str, files: list[Path]) -> Scene:
        geom, types, *activities = files
        boxes = kpf.read_geom(geom)
        kinds = boxes["agent"].map(kpf.read_types(types))
        if kinds.isna().all():
            raise UserError(f"{types} gives the type of no track in {geom.name}. {kpf.REMEDY}")
        notes = ["Tracks without a type are left out"] if kinds.isna().any() else []
        table = _sampled(boxes[kinds == "person"])
        table[["x", "y", "width", "height"]] *= _scale(clip)
        if activities:
            now, horizon = _labels(table, kpf.read_activities(activities[0]))
        else:
            now = horizon = [""] * len(table)
            notes.append("Labels are missing for want of an activities file")
        scene = Scene.from_table(clip, table.assign(activity=now, horizon=horizon), PROTOCOL)
        return replace(scene, note=". ".join(notes))

    def boxes(self, scene: Scene) -> np.ndarray:
        return super().boxes(scene) / _scale(scene.name)


def _folder(split: Split) -> str:
    return "validate" if split == "test" else "train"


def _scale(clip: str) -> float:
    """Scene 0002 is filmed at 1280×720, and the others at 1920×1080."""
    return 1.5 if "_S_0002" in clip.upper() else 1.0


def _sampled(boxes: pd.DataFrame) -> pd.DataFrame:
    """Take the bottom centres and sizes in every twelfth of the frames that hold a box."""
    boxes = boxes[boxes["frame"].isin(np.unique(boxes["frame"])[:: PROTOCOL.frame_step])]
    return boxes[["frame", "agent"]].assign(
        x=(boxes["x1"] + boxes["x2"]) / 2,
        y=np.maximum(boxes["y1"], boxes["y2"]),
        width=(boxes["x2"] - boxes["x1"]).abs(),
        height=(boxes["y2"] - boxes["y1"]).abs(),
    )


def _labels(table: pd.DataFrame, spans: list[kpf.Span]) -> tuple[list[str], list[str]]:
    """Name each row's activities: those under way, and those that last through its horizon or start in it."""
    columns = {name.lower(): column for column, name in enumerate(ACTIVITIES) if name != "BG"}
    frames, rows_of = table["frame"].to_numpy(), table.groupby("agent").indices
    now, horizon = np.zeros((2, len(table), len(ACTIVITIES)), bool)
    for agent, name, first, last in spans:
        if name in columns and agent in rows_of:
            rows = rows_of[agent]
            started, end = first <= frames[rows], frames[rows] + HORIZON_FRAMES
            now[rows, columns[name]] |= started & (frames[rows] <= last)
            horizon[rows, columns[name]] |= np.where(started, end <= last, first <= end)
    names = np.array(ACTIVITIES, object)
    return [AND.join(names[row]) or "BG" for row in now], [AND.join(names[row]) or "BG" for row in horizon]
