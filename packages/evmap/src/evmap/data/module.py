"""The base of the swarm data modules: named clips, observed once and kept in memory."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from typing import Any

import pandas as pd
import torch
from cachetools import LRUCache
from torch.utils.data import Dataset

from evmap.data.batch import Batch, Example
from evmap.data.clip import Clip, Labels
from evmap.data.footage import Footage
from evmap.scale import Scale
from trainkit.data import DataModule, Split
from trainkit.errors import UserError

MEMORY_BYTES = 3 * 2**30


class Examples(Dataset):
    """Examples by index. A batch's missing ones are made side by side, as the kernels release the GIL."""

    def __init__(
        self, names: Callable[[], Sequence[str]], make: Callable[[str], Example], kept: LRUCache
    ) -> None:
        self.names, self.make, self.kept = names, make, kept

    def __len__(self) -> int:
        return len(self.names())

    def __getitem__(self, index: int) -> Example:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: list[int]) -> list[Example]:
        every = self.names()
        names = [every[index] for index in indices]
        found = {name: self.kept[name] for name in names if name in self.kept}
        if missing := [name for name in names if name not in found]:
            with ThreadPoolExecutor(torch.get_num_threads()) as pool:
                made = dict(zip(missing, pool.map(self.make, missing), strict=True))
            self.kept.update({name: item for name, item in made.items() if item.nbytes <= MEMORY_BYTES})
            found |= made
        return [found[name] for name in names]


class SwarmData(DataModule):
    """Clips that the model being run turns into its own input.

    Attributes:
        further_targets: What the clips can teach besides the labels in `reference_labels`.
        square: Whether every view is square, so that training may turn it by quarters.
        wraps: Whether every view's edges join, so that training may shift it.
    """

    further_targets: tuple[str, ...] = ()
    square = False
    wraps = False

    def __init__(self) -> None:
        super().__init__()
        self._kept: LRUCache = LRUCache(MEMORY_BYTES, attrgetter("nbytes"))

    @abstractmethod
    def clip(self, name: str) -> Clip:
        """Return the clip of one of the names that `names` gives."""

    @abstractmethod
    def reference_labels(self) -> list[Labels]:
        """Return the training labels that the trivial predictors are fitted to."""

    @abstractmethod
    def usual_scale(self) -> Scale:
        """Return the scale of a typical training clip."""

    def footage(self, name: str) -> Footage:
        """Return the frames of the same sequence as `clip`."""
        raise UserError(
            f"This model reads frames, and {type(self).__name__} data has only events. "
            "Use --data flocks or boids, or a model that reads events."
        )

    def names(self, split: Split) -> Sequence[str]:
        """Name the clips of a split."""
        return self.sources(split)

    def with_files(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Add to each row the file that its `sequence` came from, if there is one."""
        return predictions

    def setup(self, stage: str) -> None:
        self._kept.clear()  # another model may be running now

    def dataset(self, split: Split) -> Examples:
        assert self.trainer is not None
        model: Any = self.trainer.lightning_module
        return Examples(lambda: self.names(split), lambda name: model.read(self, name), self._kept)

    def collate(self, items: list[Example]) -> Batch:
        return Batch.of(items)
