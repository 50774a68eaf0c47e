"""One recording, in the form that every data set's adapter produces."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from elma.schema import Protocol, Schema

log = logging.getLogger(__name__)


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
    """

    name: str
    frame: np.ndarray
    agent: np.ndarray
    positions: np.ndarray
    sizes: np.ndarray
    cues: np.ndarray
    labels: np.ndarray

    @classmethod
    def from_table(cls, name: str, table: pd.DataFrame, protocol: Protocol) -> "Scene":
        """Build a scene from the columns frame, agent, x, y, width, height and the protocol's own."""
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
        )

    def runs(self, steps: int, frame_step: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and last row of each stretch in which an agent is seen `steps` times running."""
        by_agent = np.argsort(self.agent, kind="stable")
        last = by_agent[steps - 1 :]
        first = by_agent[: len(last)]
        unbroken = self.frame[last] - self.frame[first] == (steps - 1) * frame_step
        unbroken &= self.agent[first] == self.agent[last]
        return first[unbroken], last[unbroken]


def measure(scenes: list[Scene], protocol: Protocol) -> Schema:
    """Take the vocabulary and the scales from training scenes."""
    positions = np.concatenate([scene.positions for scene in scenes]).astype(np.float64)
    moves, classes = [], set()
    for scene in scenes:
        before, after = scene.runs(2, protocol.frame_step)
        moves.append(scene.positions[after] - scene.positions[before])
        for group, labels in zip(protocol.groups, scene.labels.T, strict=True):
            classes |= {(group, action) for action in labels.tolist() if action}
    x, y = positions.mean(0).tolist()
    return Schema(
        protocol=protocol,
        classes=tuple(sorted(classes)),
        # Both scales are divisors, and scenes in which nobody moves would make them zero.
        step_length=float(np.linalg.norm(np.concatenate(moves), axis=1).mean()) or 1.0,
        centre=(x, y),
        spread=float(np.sqrt(positions.var(0).mean())) or 1.0,
    )
