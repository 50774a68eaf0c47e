"""Cutting scenes into windows, and joining windows into batches."""

from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from elma.batch import Batch, Tracks
from elma.data.scene import Scene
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
        self.scenes, self.cuts, self.protocol = scenes, cuts, schema.protocol
        groups = [self.protocol.groups.index(group) for group, _ in schema.classes]
        actions = np.array([action for _, action in schema.classes], dtype=str)
        self._actions = [scene.labels[:, groups] == actions for scene in scenes]
        self._labelled = [(scene.labels != "")[:, groups] for scene in scenes]
        self._first_row = np.cumsum([0] + [len(scene.frame) for scene in scenes])

    def __len__(self) -> int:
        return len(self.cuts)

    def __getitem__(self, index: int) -> Window:
        cut, protocol = self.cuts[index], self.protocol
        scene, steps = self.scenes[cut.scene], protocol.past_steps + protocol.future_steps
        start = cut.frame - (protocol.past_steps - 1) * protocol.frame_step
        first, now, after_now, end = np.searchsorted(
            scene.frame, [start, cut.frame, cut.frame + 1, start + steps * protocol.frame_step]
        )
        agents = scene.agent[now:after_now]
        row, slot = np.nonzero(scene.agent[first:end, None] == agents)
        row += first
        step = (scene.frame[row] - start) // protocol.frame_step

        def spread(column: np.ndarray) -> np.ndarray:
            dense = np.zeros((len(agents), steps, *column.shape[1:]), column.dtype)
            dense[slot, step] = column
            return dense

        return {
            "positions": spread(scene.positions[row]),
            "sizes": spread(scene.sizes[row]),
            "cues": spread(scene.cues[row]),
            "features": spread(np.zeros((len(row), 0), np.float32)),
            "actions": spread(self._actions[cut.scene][row].astype(np.float32)),
            "present": spread(np.ones(len(row), bool)),
            "labelled": spread(self._labelled[cut.scene][row]),
            "key": self._first_row[cut.scene] + np.arange(now, after_now),
            "scene": np.full(len(agents), scene.name),
            "agent": agents,
            "frame": scene.frame[now:after_now],
        }

    def unknown_labels(self) -> int:
        """Count the labels that the vocabulary lacks."""
        return sum(
            int((scene.labels != "").sum() - known.sum())
            for scene, known in zip(self.scenes, self._actions, strict=True)
        )


def collate(windows: list[Window], past_steps: int) -> Batch:
    """Join windows along the axis of the agents, and part the past from the future."""
    joined = {name: np.concatenate([window[name] for window in windows]) for name in windows[0]}
    names = {name: joined.pop(name) for name in ("scene", "agent", "frame")}
    key = torch.from_numpy(joined.pop("key"))
    number = torch.repeat_interleave(torch.tensor([len(window["key"]) for window in windows]))
    past, future = (
        Tracks(**{name: torch.tensor(array[:, steps]) for name, array in joined.items()}, window=number)
        for steps in (slice(past_steps), slice(past_steps, None))
    )
    return Batch(past, future, key, **names)
