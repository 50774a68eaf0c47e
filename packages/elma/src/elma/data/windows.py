"""Cutting scenes into windows, and joining windows into batches."""

from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from elma.batch import Batch, Tracks
from elma.data.scene import Scene, encode
from elma.schema import Protocol, Schema

Window = dict[str, np.ndarray]


class Cut(NamedTuple):
    """Where a window lies: its scene's index, its last observed frame, and how many agents span it."""

    scene: int
    frame: int
    scored: int


def find_cuts(scenes: list[Scene], protocol: Protocol) -> list[Cut]:
    """List every window, one step apart, that at least one agent spans."""
    cuts = []
    for index, scene in enumerate(scenes):
        first, _ = scene.runs(protocol.past_steps + protocol.future_steps, protocol.frame_step)
        frames, counts = np.unique(
            scene.frame[first] + (protocol.past_steps - 1) * protocol.frame_step, return_counts=True
        )
        cuts += [Cut(index, *pair) for pair in zip(frames.tolist(), counts.tolist(), strict=True)]
    return cuts


class Windows(Dataset[Window]):
    """Windows of scenes, with actions encoded in a schema's vocabulary.

    A window holds everyone who is present at its last observed step. Choosing them by whether they stay
    would tell the model about the future. An action outside the vocabulary counts as none of its classes.
    """

    def __init__(self, scenes: list[Scene], cuts: list[Cut], schema: Schema) -> None:
        self.scenes, self.cuts, self.schema, self.protocol = scenes, cuts, schema, schema.protocol
        self._first_row = np.cumsum([0] + [len(scene.frame) for scene in scenes]).tolist()
        parts = [self._encode(scene) for scene in scenes]
        self._columns = {
            name: _stacked([part[name] for part in parts]) for name in (parts[0] if parts else ())
        }
        self._horizons = self._columns.pop("horizon", None)
        self._feature_mean = np.array(schema.feature_mean, np.float32)

    def _encode(self, scene: Scene) -> Window:
        rows, classes = len(scene.frame), self.schema.classes
        actions, labelled = encode(scene.labels, self.protocol, classes)
        columns = {
            "positions": scene.positions,
            "sizes": scene.sizes,
            "cues": scene.cues,
            "features": np.zeros((rows, 0), np.float32) if scene.features is None else scene.features,
            "actions": actions,
            "present": np.ones(rows, bool),
            "labelled": labelled,
        }
        if scene.horizon is not None:
            columns["horizon"] = encode(scene.horizon, self.protocol, classes)[0]
        return columns

    def __len__(self) -> int:
        return len(self.cuts)

    def __getitem__(self, index: int) -> Window:
        cut, protocol = self.cuts[index], self.protocol
        scene, steps = self.scenes[cut.scene], protocol.past_steps + protocol.future_steps
        start = cut.frame - (protocol.past_steps - 1) * protocol.frame_step
        first, now, after_now, end = scene.frame.searchsorted(
            [start, cut.frame, cut.frame + 1, start + steps * protocol.frame_step]
        ).tolist()
        ids, offset, count = scene.ids, self._first_row[cut.scene], after_now - now
        # Whoever is absent at the last observed step goes to one spare slot, which is dropped.
        slots = np.full(ids[first:end].max(initial=0) + 1, count, np.int32)
        slots[ids[now:after_now]] = np.arange(count)
        rows = np.full((count + 1, steps), -1)
        step = (scene.frame[first:end] - start) // protocol.frame_step
        rows[slots[ids[first:end]], step] = np.arange(offset + first, offset + end)

        window = {name: column.take(rows[:-1], axis=0) for name, column in self._columns.items()}
        window["actions"] = window["actions"].astype(np.float32)
        if self._feature_mean.size:
            standard = (window["features"] - self._feature_mean) / self.schema.feature_spread
            window["features"] = standard * window["present"][..., None]
        key = np.arange(offset + now, offset + after_now)
        if self._horizons is not None:
            window["horizon_actions"] = self._horizons[key].astype(np.float32)
        return window | {
            "key": key,
            "scene": np.full(count, scene.name),
            "agent": scene.agent[now:after_now],
            "frame": scene.frame[now:after_now],
        }

    def unknown_labels(self) -> int:
        """Count the labels that name no action of the vocabulary."""
        groups = (list(self.schema.members(group).values()) for group in self.protocol.groups)
        known = sum(self._columns["actions"][:, members].any(1).sum() for members in groups)
        return int(sum((scene.labels != "").sum() for scene in self.scenes) - known)


def _stacked(parts: list[np.ndarray]) -> np.ndarray:
    """Join the scenes' rows, and add one of zeros that stands for every absence."""
    absent = np.zeros((1, *parts[0].shape[1:]), parts[0].dtype)
    # pandas hands out columns, and `take` would copy a whole array in that order for every window.
    return np.ascontiguousarray(np.concatenate([*parts, absent]))


def collate(windows: list[Window], past_steps: int) -> Batch:
    """Join windows along the axis of the agents, and part the past from the future."""
    joined = {name: np.concatenate([window[name] for window in windows]) for name in windows[0]}
    scene, agent, frame, key = (joined.pop(name) for name in ("scene", "agent", "frame", "key"))
    horizon = torch.from_numpy(joined.pop("horizon_actions")) if "horizon_actions" in joined else None
    number = torch.from_numpy(np.arange(len(windows)).repeat([len(window["key"]) for window in windows]))
    past, future = (
        Tracks(
            **{name: torch.from_numpy(array[:, steps].copy()) for name, array in joined.items()},
            window=number,
        )
        for steps in (slice(past_steps), slice(past_steps, None))
    )
    return Batch(past, future, torch.from_numpy(key), scene, agent, frame, horizon_actions=horizon)
