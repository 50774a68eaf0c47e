"""The built-in data set, simulated afresh in a second or two."""

import numpy as np

from elma.data import social_force
from elma.data.module import SceneData
from elma.data.scene import Scene
from elma.schema import Protocol
from trainkit.data import Split
from trainkit.errors import UserError

# Each split has its own block of seeds, so that resizing one never changes or overlaps another.
SEEDS_PER_SPLIT = 1_000_000


class crowd(SceneData):
    """Simulated people who cross a square, avoid each other, turn, stop and run.

    Args:
        train_scenes: Scenes to train on, each with 4 to 8 people for 12 seconds.
        val_scenes: Scenes to validate on.
        test_scenes: Scenes to test on.
        batch_size: Windows in a batch.
        eval_windows: Validate and test on an even sample of about this many agent-windows.
    """

    name = "crowd"
    protocol = Protocol(
        "ground",
        "m",
        1 / social_force.STEP_S,
        frame_step=1,
        past_steps=8,
        future_steps=12,
        groups=("action",),
    )

    def __init__(
        self,
        train_scenes: int = 4000,
        val_scenes: int = 100,
        test_scenes: int = 100,
        batch_size: int = 32,
        eval_windows: int | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()

    def scene_names(self, split: Split) -> list[str]:
        return [f"seed-{seed}" for seed in self._seeds(split)]

    def read(self, split: Split) -> list[Scene]:
        runs = social_force.simulate(self._seeds(split))
        return [_scene(name, *run) for name, run in zip(self.scene_names(split), runs, strict=True)]

    def _seeds(self, split: Split) -> range:
        count = self.hparams[f"{split}_scenes"]
        if not 1 <= count <= SEEDS_PER_SPLIT:
            raise UserError(f"data.{split}_scenes is {count}. It must be from 1 to {SEEDS_PER_SPLIT:,}.")
        first = ("train", "val", "test").index(split) * SEEDS_PER_SPLIT
        return range(first, first + count)


def _scene(name: str, positions: np.ndarray, actions: np.ndarray) -> Scene:
    frame, agent = np.indices(actions.shape).reshape(2, -1)
    return Scene(
        name=name,
        frame=frame,
        agent=np.array([str(number) for number in range(actions.shape[1])])[agent],
        positions=positions.reshape(-1, 2),
        sizes=np.zeros((len(frame), 2), np.float32),
        cues=np.zeros((len(frame), 0), np.float32),
        labels=np.array(social_force.ACTIONS)[actions.reshape(-1, 1)],
    )
