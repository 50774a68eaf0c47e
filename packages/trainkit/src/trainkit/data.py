"""The base of every data module."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal

from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from trainkit.errors import UserError

Split = Literal["train", "val", "test"]


class ExactShard(DistributedSampler):
    """One process's share of an evaluation set.

    The stock sampler repeats items to even out the shares, which shifts every mean.
    """

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices())

    def __len__(self) -> int:
        return len(self._indices())

    def _indices(self) -> range:
        return range(self.rank, len(self.dataset), self.num_replicas)  # type: ignore[arg-type]


class DataModule(LightningDataModule, ABC):
    """Three splits and the names of what they hold.

    A subclass takes plain values as arguments, `batch_size` among them, and calls `save_hyperparameters()`.
    """

    @abstractmethod
    def dataset(self, split: Split) -> Dataset:
        """Return the items of a split."""

    @abstractmethod
    def collate(self, items: list[Any]) -> Any:
        """Join items into a batch."""

    @abstractmethod
    def sources(self, split: Split) -> list[str]:
        """Name the seeds or scenes of a split, so that nothing is scored on what it was trained on."""

    def summary(self, split: Split) -> str:
        """Describe a split and its protocol, for printing beside the scores."""
        return f"{len(self.sources(split))} sources"

    def loader(self, dataset: Dataset, shuffle: bool) -> DataLoader:
        """Batch this process's share of a data set. The seed and the epoch decide the shuffle."""
        batch_size = self.hparams["batch_size"]
        if batch_size < 1:
            raise UserError(f"data.batch_size is {batch_size}. It must be at least 1.")
        processes, rank = (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)
        if 1 < processes > len(dataset):  # type: ignore[arg-type]
            raise UserError(
                f"A split has fewer items than the {processes} processes. Lower --trainer.devices."
            )
        sampler: DistributedSampler = (DistributedSampler if shuffle else ExactShard)(
            dataset, processes, rank, shuffle=shuffle, seed=int(os.environ.get("PL_GLOBAL_SEED", 0))
        )
        return DataLoader(dataset, batch_size=batch_size, sampler=sampler, collate_fn=self.collate)

    def train_dataloader(self) -> DataLoader:
        return self.loader(self.dataset("train"), shuffle=True)

    def val_dataloader(self) -> DataLoader:
        return self.loader(self.dataset("val"), shuffle=False)

    def test_dataloader(self) -> DataLoader:
        return self.loader(self.dataset("test"), shuffle=False)

    def predict_dataloader(self) -> DataLoader:
        return self.test_dataloader()
