"""Simulated data sets: seeds, and a cache on disk that fills itself."""

from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import torch
from tqdm import tqdm

import swarmsim
from evmap.data.clip import Clip, Labels, T, cached, count_events, load_labels
from evmap.data.filming import fingerprint
from evmap.data.footage import Footage
from evmap.data.module import SwarmData
from trainkit.data import Split
from trainkit.errors import UserError
from trainkit.files import cache_folder

CACHE_FORMAT = 1
SPLITS: tuple[Split, ...] = ("train", "val", "test")

# A seed is composed of the data set's seed, the split, the sequence's index and the attempt, so that no
# choice of sizes can make two splits share one.
MAX_SEQUENCES = 100_000
MAX_ATTEMPTS = 100


class SimulatedData(SwarmData):
    """Sequences that are generated on first use. Each is its own file, so an interruption loses little.

    A subclass takes the arguments `train`, `val`, `test`, `noise`, `seed` and `batch_size`.
    """

    kind: str
    square = True

    @abstractmethod
    def generate(self, index: int, seed: int) -> Clip:
        """Simulate and film one sequence. It may use the `MAX_ATTEMPTS` seeds from `seed` on."""

    @abstractmethod
    def replay(self, index: int, seed: int, labels: Labels) -> swarmsim.Run:
        """Simulate again the run that `generate` filmed."""

    def check_settings(self) -> None:
        """Refuse sizes, noise and seeds that make no data set."""
        for split in SPLITS:
            if not 1 <= self.hparams[split] <= MAX_SEQUENCES:
                raise UserError(f"data.{split} must be from 1 to {MAX_SEQUENCES:,} sequences.")
        if not 0 <= self.hparams["noise"] <= 10 or self.hparams["seed"] < 0:
            raise UserError("data.noise must be from 0 to 10, and data.seed must not be negative.")

    @cached_property
    def folder(self) -> Path:
        """The cache. Its key leaves the sizes out, as a larger data set extends a smaller one."""
        settings = {
            name: value for name, value in self.hparams.items() if name not in (*SPLITS, "batch_size")
        }
        return cache_folder(self.kind, settings | {"format": CACHE_FORMAT, "fingerprint": fingerprint()})

    def sources(self, split: Split) -> list[str]:
        first = (self.hparams["seed"] * len(SPLITS) + SPLITS.index(split)) * MAX_SEQUENCES
        return [f"{self.kind}/{(first + index) * MAX_ATTEMPTS}" for index in range(self.hparams[split])]

    def prepare_data(self) -> None:
        stage = self.trainer.state.fn if self.trainer else None
        needed = {"fit": ["train", "val"], "validate": ["val"], "test": ["test"], "predict": ["test"]}
        for split in SPLITS:
            if stage is None or split in needed[stage]:
                self.prepare(split)

    def prepare(self, split: Split) -> None:
        """Generate what the cache lacks of a split."""
        missing = [name for name in self.sources(split) if not self._path(name).exists()]
        if not missing:
            return
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            # Leaving the loop early, as Ctrl-C does, cancels the sequences that have not begun.
            saved = pool.map(self._labels, missing)
            for _ in tqdm(saved, f"Simulating {self.kind} ({split})", len(missing), unit="sequence"):
                pass

    def clip(self, name: str) -> Clip:
        return self._cached(name, Clip.load)

    def footage(self, name: str) -> Footage:
        if self.hparams["noise"]:
            raise UserError("data.noise adds events, which a model of frames would not see. Leave it at 0.")
        labels = self._labels(name)
        return Footage(self.replay(*_index_and_seed(name), labels), self.usual_scale(), labels)

    def event_rate(self, split: Split) -> float:
        """Return a split's events a millisecond."""
        events = sum(self._cached(name, count_events) for name in self.sources(split))
        return events / sum(clip.duration_ms for clip in self.labels(split))

    def labels(self, split: Split) -> list[Labels]:
        """Return a split's labels."""
        return [self._labels(name) for name in self.sources(split)]

    def reference_labels(self) -> list[Labels]:
        return self.labels("train")

    def _labels(self, name: str) -> Labels:
        return self._cached(name, load_labels)

    def _path(self, name: str) -> Path:
        return self.folder / f"{seed_of(name)}.npz"

    def _cached(self, name: str, load: Callable[[Path], T]) -> T:
        return cached(self._path(name), load, lambda: self.generate(*_index_and_seed(name)))


def _index_and_seed(name: str) -> tuple[int, int]:
    return seed_of(name) // MAX_ATTEMPTS % MAX_SEQUENCES, seed_of(name)


def seed_of(name: str) -> int:
    """Return the first seed of a named sequence."""
    return int(name.rpartition("/")[2])
