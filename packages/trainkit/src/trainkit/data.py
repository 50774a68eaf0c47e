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
    """One process's share of an evaluation set, in whole batches.

    The stock sampler repeats items to even out the shares, which shifts every mean. Whole batches are the
    same for any number of processes, and so is whatever a model draws for them.
    """

    def __init__(self, dataset: Dataset, processes: int, rank: int, batch_size: int) -> None:
        super().__init__(dataset, processes, rank, shuffle=False)
        every = range(len(dataset))  # type: ignore[arg-type]
        self.indices = [index for index in every if index // batch_size % processes == rank]

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices)

    def __len__(self) -> int:
        # Lightning would let a process with no batch skip the evaluation, and the others wait for its scores.
        return max(len(self.indices), int(self.rank > 0))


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
        sampler: DistributedSampler = (
            DistributedSampler(dataset, processes, rank, seed=int(os.environ.get("PL_GLOBAL_SEED", 0)))
            if shuffle
            else ExactShard(dataset, processes, rank, batch_size)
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
