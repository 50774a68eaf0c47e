"""One recording, in the form that every data set's adapter produces."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from elma.data.limits import check_names
from elma.schema import Protocol, Schema

log = logging.getLogger(__name__)

# Joins the actions of one label where a protocol lets them overlap.
AND = "|"


@dataclass(frozen=True)
class Scene:
    """A table with a row for each agent at each step at which it is seen, sorted by frame, then agent.

    Attributes:
        name: Such as `video_0001`.
        frame: (R,) frame numbers, multiples of the protocol's `frame_step` apart.
        agent: (R,) names of the agents.
        positions: (R, 2).
        sizes: (R, 2) width and height of the boxes; zero in a ground view.
        cues: (R, F) in the order of the protocol's `cues`.
        labels: (R, G) the action in each of the protocol's `groups`; empty where nobody recorded it.
            Overlapping actions are joined by `AND`.
        horizon: (R, G) labels that sum up the future after each row, where a data set defines them.
        features: (R, V) what a backbone sees in each box, before standardising.
        note: What the reader found out or had to do without, for the summary.
    """

    name: str
    frame: np.ndarray
    agent: np.ndarray
    positions: np.ndarray
    sizes: np.ndarray
    cues: np.ndarray
    labels: np.ndarray
    horizon: np.ndarray | None = None
    features: np.ndarray | None = None
    note: str = ""

    @classmethod
    def from_table(cls, name: str, table: pd.DataFrame, protocol: Protocol) -> "Scene":
        """Build a scene from the columns frame, agent, x, y, width, height and the protocol's own.

        A column `horizon` is taken too, if the protocol has one group and lets its actions overlap.
        """
        # Overlapping actions are joined from a fixed vocabulary.
        for column in ("agent", *(() if protocol.overlapping else protocol.groups)):
            check_names(name, table[column].unique())
        table = table.drop_duplicates()
        clashes = table.duplicated(["frame", "agent"])
        if clashes.any():
            log.warning(
                "%s: %d rows repeat an agent and frame; the first of each is kept.", name, clashes.sum()
            )
        table = table[~clashes].sort_values(["frame", "agent"])
        return cls(
            name=name,
            frame=table["frame"].to_numpy(np.int64),
            agent=table["agent"].to_numpy(str),
            positions=table[["x", "y"]].to_numpy(np.float32),
            sizes=table[["width", "height"]].to_numpy(np.float32),
            cues=table[list(protocol.cues)].to_numpy(np.float32),
            labels=table[list(protocol.groups)].to_numpy(object).astype(str),
            horizon=table[["horizon"]].to_numpy(str) if protocol.overlapping and "horizon" in table else None,
        )

    @cached_property
    def ids(self) -> np.ndarray:
        """(R,) the agents, numbered from 0 in the order of their names."""
        return np.unique(self.agent, return_inverse=True)[1].astype(np.int32)

    @cached_property
    def _by_agent(self) -> np.ndarray:
        return np.argsort(self.ids, kind="stable")

    def runs(self, steps: int, frame_step: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and last row of each stretch in which an agent is seen `steps` times running."""
        last = self._by_agent[steps - 1 :]
        first = self._by_agent[: len(last)]
        unbroken = self.frame[last] - self.frame[first] == (steps - 1) * frame_step
        unbroken &= self.ids[first] == self.ids[last]
        return first[unbroken], last[unbroken]

    def gaps(self, frame_step: int) -> int:
        """Count the times that an agent comes back after missing a step or more."""
        return len(self.frame) - len(np.unique(self.ids)) - len(self.runs(2, frame_step)[0])


def actions_in(label: str, protocol: Protocol) -> list[str]:
    """Return the actions that one of a scene's labels names."""
    return [action for action in (label.split(AND) if protocol.overlapping else [label]) if action]


def encode(
    labels: np.ndarray, protocol: Protocol, classes: Sequence[tuple[str, str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Turn (R, G) labels into two (R, C) masks: whether each class applies, and whether that is known."""
    applies, known = np.zeros((2, len(labels), len(classes)), bool)
    for group, column in zip(protocol.groups, labels.T, strict=True):
        if members := [index for index, (owner, _) in enumerate(classes) if owner == group]:
            distinct, which = np.unique(column, return_inverse=True)
            named = [actions_in(label, protocol) for label in distinct.tolist()]
            table = np.array([[classes[index][1] in names for index in members] for names in named], bool)
            applies[:, members] = table.reshape(-1, len(members))[which]
            known[:, members] = (column != "")[:, None]
    return applies, known


def measure(scenes: list[Scene], protocol: Protocol, classes: Sequence[tuple[str, str]] = ()) -> Schema:
    """Take the scales from training scenes, and the vocabulary too unless `classes` fixes it."""
    positions = np.concatenate([scene.positions for scene in scenes]).astype(np.float64)
    moves, found = [], set()
    for scene in scenes:
        before, after = scene.runs(2, protocol.frame_step)
        moves.append(scene.positions[after] - scene.positions[before])
        for group, labels in zip(protocol.groups, scene.labels.T, strict=True):
            found |= {(group, name) for label in set(labels.tolist()) for name in actions_in(label, protocol)}
    classes = tuple(classes or sorted(found))
    applies, known = np.sum([np.sum(encode(scene.labels, protocol, classes), 1) for scene in scenes], 0)
    x, y = positions.mean(0).tolist()
    schema = Schema(
        protocol=protocol,
        classes=classes,
        # The scales are divisors, and scenes in which nothing changes would make them zero.
        step_length=float(np.linalg.norm(np.concatenate(moves), axis=1).mean()) or 1.0,
        centre=(x, y),
        spread=float(np.sqrt(positions.var(0).mean())) or 1.0,
        frequencies=tuple((applies / known.clip(1)).tolist()),
    )
    if not (features := [scene.features for scene in scenes if scene.features is not None]):
        return schema
    mean = sum(part.sum(0, np.float64) for part in features) / np.float64(len(positions))
    variance = sum(np.square(part - mean).sum() for part in features) / (len(positions) * mean.size)
    return replace(
        schema,
        feature_width=mean.size,
        feature_mean=tuple(np.ravel(mean).tolist()),
        feature_spread=float(np.sqrt(variance)) or 1.0,
    )
