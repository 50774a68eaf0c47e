"""A user's own tables of tracks."""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from torch.utils.data import DataLoader, Dataset

from elma.batch import Batch
from elma.data.cache import cached_tracks
from elma.data.module import SceneData
from elma.data.scene import Scene
from elma.data.tracks_fingerprints import RUN, fingerprints
from elma.data.tracks_recording import Recording, split_scenes
from elma.data.tracks_steps import SNAP, as_scene, clock, resample, respell
from elma.data.tracks_table import ALIASES
from elma.data.windows import Window
from elma.forecast_limits import FUTURES_SUFFIX
from elma.schema import Protocol, Schema
from elma.table import ShiftedBatch
from trainkit.data import Split
from trainkit.errors import UserError

SUFFIXES = (".csv", ".tsv")
TURNS = ("train", "val", "test", "train", "train", "train", "train")
HELD_OUT = 0.15  # of a scene's time, for validation and again for the test
NO_UNIT = "the table's unit"
BATCH_AGENTS = 256
MOST_STEPS = 1000
MOST_CLASSES = 200
MOST_FINGERPRINTS = 20_000
SPARSEST = 1.2  # steps between rows, which leaves room for rounding


class tracks(SceneData):
    """Your own tracks, seen from above: a table with the columns frame or time, agent, x and y.

    Args:
        root: A CSV file, or a folder of them.
        fps: Frame numbers a second. Without it or a time column, the model counts in frames.
        frame_step: Frames in one of the model's steps. The default is the usual number between rows.
        past_steps: Observed steps of a window.
        future_steps: Forecast steps of a window.
        unit: The unit of x and y, such as m or px.
        split: Hold out whole scenes, or the last 30% of each scene's time. `auto` takes scenes if there are
            seven or more. `whole` holds nothing out, to score a model on a table that it has not seen.
        frame: Heading of the frame column, if it is not found by itself.
        time: Heading of the time column.
        agent: Heading of the agents' names.
        x: Heading of the first coordinate.
        y: Heading of the second.
        action: Heading of the actions. An empty name leaves a column out.
        scene: Heading of the scenes' names.
        batch_size: Windows in a batch. The default holds about 256 agents.
        eval_windows: Validate and test on an even sample of about this many agent-windows.
    """

    name = "tracks"

    def __init__(
        self,
        root: str = "data/tracks",
        fps: float | None = None,
        frame_step: int | None = None,
        past_steps: int = 8,
        future_steps: int = 12,
        unit: str | None = None,
        split: Literal["auto", "scene", "time", "whole"] = "auto",
        frame: str | None = None,
        time: str | None = None,
        agent: str | None = None,
        x: str | None = None,
        y: str | None = None,
        action: str | None = None,
        scene: str | None = None,
        batch_size: int | None = None,
        eval_windows: int | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        for option, least in (("past_steps", 2), ("future_steps", 1), ("frame_step", 1)):
            if (value := self.hparams[option]) is not None and not least <= value <= MOST_STEPS:
                raise UserError(f"data.{option} is {value}. It must be from {least} to {MOST_STEPS:,}.")
        self._unit = unit
        self._origins: dict[str, np.ndarray] = {}
        self._sources: dict[Split, list[str]] = {}

    @cached_property
    def recordings(self) -> dict[str, Recording]:
        """Every scene, by its own name or its file's or both."""
        root = Path(self.hparams["root"]).expanduser()
        # Names that start like these are the lock and metadata files of spreadsheets and operating systems.
        files = [path for path in root.glob("[!.~]*") if path.suffix.lower() in SUFFIXES]
        files = [path for path in files if not path.name.endswith(FUTURES_SUFFIX)]
        if not files and not root.is_file():
            raise UserError(
                f"There are no tracks at {root}. Give --data.root a CSV file or a folder of them."
            )
        columns, found = {role: self.hparams.get(role) for role in ALIASES}, {}
        for path in sorted(files, key=lambda path: (len(path.name), path.name)) or [root]:
            table = cached_tracks(path, columns, "--data.{} NAME")
            self._unit = self._unit or table.attrs["unit"]
            if table.attrs["unit"] not in (None, self._unit):
                raise UserError(f"{path} is in {table.attrs['unit']}, not {self._unit}. Convert its x and y.")
            for recording in split_scenes(table, self.hparams["fps"]):
                parts = [path.name] * bool(files) + [recording.name] * (recording.name is not None)
                name = "/".join(parts) or path.name
                found[name] = replace(recording, name=name)
        labels = Counter(label for recording in found.values() for label in recording.actions.tolist())
        if len(labels) > MOST_CLASSES:
            raise UserError(
                f"{root} has more than {MOST_CLASSES} different actions. Merge some, or leave them out "
                'with --data.action "".'
            )
        commonest = sorted(labels, key=lambda label: (-labels[label], label))
        return {name: respell(recording, commonest) for name, recording in found.items()}

    @cached_property
    def protocol(self) -> Protocol:  # type: ignore[override]
        """The steps of the scene whose rows are furthest apart, so that none has to be made up.

        A rate of 0 stands for an unknown one: the model then counts in frames.
        """
        given, recordings = self.hparams, list(self.recordings.values())
        if any(each.fps for each in recordings) and (untimed := [r for r in recordings if not r.fps]):
            raise UserError(f"Only some files have times, and {untimed[0]} has none. Pass --data.fps.")
        tracked = [each for each in recordings if each.tracked] or recordings
        coarsest = max(tracked, key=lambda each: each.interval / (each.fps or 1))
        step = given["frame_step"] or max(round(coarsest.interval), 1)
        # A rate that comes from time stamps is an estimate.
        rate = float(f"{(coarsest.fps or 0) / step:.{8 if given['fps'] else 4}g}")
        groups = ("action",) if any(each.actions.any() for each in recordings) else ()
        steps = given["past_steps"], given["future_steps"]
        return Protocol("ground", self._unit or NO_UNIT, rate, step, *steps, groups)

    def adopt(self, schema: Schema) -> None:
        """Resample to the model's rate, which need not be the table's, and spell actions as it does."""
        theirs = schema.protocol
        if theirs.view == "ground" and not self._scenes:
            step = self.hparams["frame_step"]
            if step not in (None, theirs.frame_step):
                raise UserError("The model has its own length of a step. Leave out --data.frame_step.")
            self.protocol = replace(
                self.protocol, rate_hz=theirs.rate_hz, frame_step=theirs.frame_step, groups=theirs.groups
            )
            known = list(schema.members("action"))
            self.recordings = {name: respell(each, known) for name, each in self.recordings.items()}
            if theirs.unit == NO_UNIT:
                self.protocol = replace(self.protocol, unit=NO_UNIT)
            elif self.protocol.unit != theirs.unit:
                raise UserError(
                    f"The model works in {theirs.unit}. If x and y do too, pass --data.unit {theirs.unit!r}."
                )
        super().adopt(schema)

    @cached_property
    def parts(self) -> dict[Split, list[Recording]]:
        """The rows of each split. No row is in two, so no window or interpolation spans two."""
        window, how = self.protocol.past_steps + self.protocol.future_steps, self.hparams["split"]
        recordings = list(self.recordings.values())
        if how == "whole":
            return {"train": [], "val": recordings, "test": recordings}
        times = {each.name: clock(each, self.protocol)[0] for each in recordings}
        usable = [each for each in recordings if np.ptp(times[each.name]).round(1) >= window - 1]
        # Shares are of the steps that have rows, so that a long pause cannot swallow a split.
        steps = {name: np.unique(np.floor(time - time.min() + SNAP)) for name, time in times.items()}
        long = [each for each in usable if len(steps[each.name]) >= 3 * (window + 1)]
        parts: dict[Split, list[Recording]] = {"train": [], "val": [], "test": []}
        if how == "scene" or (how == "auto" and (len(usable) >= len(TURNS) or not long)):
            for index, recording in enumerate(usable):
                parts[TURNS[index % len(TURNS)]].append(recording)  # type: ignore[index]
        else:
            parts["train"] = [each for each in usable if len(steps[each.name]) < 3 * (window + 1)]
            for recording in long:
                time, own = times[recording.name], steps[recording.name]
                held = max(int(HELD_OUT * len(own)), window + 1)
                part = np.digitize(time - time.min() + SNAP, own[[-2 * held, -held]])
                for index, rows in enumerate(parts.values()):
                    rows.append(recording[part == index])
        if not all(parts.values()):
            raise UserError(
                f"{self.hparams['root']} is too short to split. It needs three scenes of {window} steps, or "
                f"one of {3 * (window + 1)} to split by time. Lower --data.frame_step, --data.past_steps or "
                "--data.future_steps."
            )
        return parts

    def scene_names(self, split: Split) -> list[str]:
        return [recording.name for recording in self.parts[split]]

    def read(self, split: Split) -> list[Scene]:
        if not self.parts[split]:
            raise UserError("--data.split whole leaves nothing to train on. Use it with `elma test`.")
        return [self._scene(recording) for recording in self.parts[split]]

    def _scene(self, recording: Recording) -> Scene:
        (time, interval), track = clock(recording, self.protocol), recording.tracks()
        if interval > SPARSEST:
            raise UserError(
                f"The rows of {recording} are {interval:.3g} steps apart ({self.protocol}), so the observed "
                "steps between them would be made from future rows. Train with a --data.frame_step of "
                f"{math.ceil(recording.interval)} or more."
            )
        whole, first = self.recordings[recording.name], time.argmin()
        # Single precision would round map coordinates to half a metre.
        origin = self._origins[recording.name] = whole.positions[whole.frame.argmin()]
        row, step, positions = resample(track, time - time[first], recording.positions - origin, interval)
        starts = np.flatnonzero(np.diff(track, prepend=-1))
        agent = recording.agent[starts]
        laps = np.arange(len(agent)) - np.searchsorted(agent, agent)
        names = [
            f"{name} after jump {lap}" if lap else name
            for name, lap in zip(recording.names[agent], laps, strict=True)
        ]
        frame = round(recording.frame[first]) + step * self.protocol.frame_step
        labels = recording.actions[row]
        scene = as_scene(recording.name, frame, np.array(names)[track[row]], positions, labels, self.protocol)
        return replace(scene, note="Tracks start anew after a jump across the scene" * bool(laps.any()))

    def collate(self, items: list[Window]) -> Batch:
        batch = super().collate(items)
        return ShiftedBatch(**vars(batch), origin=np.array([self._origins[name] for name in batch.scene]))

    def loader(self, dataset: Dataset, shuffle: bool) -> DataLoader:
        if self.hparams["batch_size"] is None:
            rows = sum(len(each.frame) for each in self.recordings.values())
            frames = sum(len(np.unique(each.frame.round())) for each in self.recordings.values())
            self.hparams["batch_size"] = min(max(BATCH_AGENTS * frames // rows, 1), 32)
        return super().loader(dataset, shuffle)

    def sources(self, split: Split) -> list[str]:
        """Name stretches of tracks by their content, so that they are known again in any file.

        A checkpoint keeps an even sample of the training split's, and is compared with all of the others'.
        """
        if split not in self._sources:
            hashes = np.concatenate([fingerprints(recording) for recording in self.parts[split]])
            if split == "train":
                hashes = hashes[:: max(RUN, len(hashes) // MOST_FINGERPRINTS)]
            self._sources[split] = [f"the stretch of a track with the hash {n:x}" for n in hashes.tolist()]
        return self._sources[split]
