"""Lightning wrappers over the same kernels and readers; they need the ``lightning`` extra."""

from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule, LightningModule
from torch.utils.data import DataLoader, Dataset

from eventsynth.conversion import convert
from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.files.reading import read, summarize
from eventsynth.files.summary import Summary
from eventsynth.files.writing import SUFFIXES
from eventsynth.representations import voxel_grid
from eventsynth.sensor import Sensor


class EventCamera(LightningModule):
    """Converts batches of clips to events. It has nothing to learn.

    Args:
        fps: Frames a second.
        white: The value of white, such as 1 for images scaled to [0, 1].
        seed: With a clip's rank, batch and place in the batch, it fixes that clip's noise.
        sensor: Settings for `Sensor`, as plain values so that a checkpoint can hold them.
    """

    def __init__(
        self, fps: float, white: float | None = None, seed: int = 0, sensor: dict[str, Any] | None = None
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.fps, self.white, self.seed, self.sensor = fps, white, seed, Sensor(**sensor or {})

    def forward(self, clips: torch.Tensor, batch_number: int = 0) -> list[Events]:
        """Convert (clips, frames, height, width), or (clips, frames, channels, height, width)."""
        clips = clips.detach().cpu()
        clips = clips.float() if clips.is_floating_point() else clips
        clips = clips.movedim(2, -1) if clips.ndim == 5 else clips
        seeds = np.random.SeedSequence([self.seed, self.global_rank, batch_number]).generate_state(len(clips))
        return [
            convert(clip, fps=self.fps, white=self.white, sensor=self.sensor, seed=int(seed))
            for clip, seed in zip(clips.numpy(), seeds, strict=True)
        ]

    def predict_step(self, batch: torch.Tensor | list[torch.Tensor], batch_idx: int) -> list[Events]:
        return self(batch if isinstance(batch, torch.Tensor) else batch[0], batch_idx)


class Windows(Dataset[dict[str, Any]]):
    """The successive windows of some recordings, as voxel grids, read when asked for."""

    def __init__(
        self, recordings: dict[Path, Summary], classes: list[str], window_us: int, bins: int
    ) -> None:
        self._recordings, self._classes = list(recordings.items()), classes
        self._window_us, self._bins = window_us, bins
        counts = (
            ((s.last_us or 0) - (s.first_us or 0)) // window_us + 1 if s.count else 0
            for s in recordings.values()
        )
        self._starts = list(accumulate(counts, initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        number = bisect_right(self._starts, range(len(self))[index]) - 1
        path, summary = self._recordings[number]
        start_us = (summary.first_us or 0) + (index % len(self) - self._starts[number]) * self._window_us
        stop_us = start_us + self._window_us
        events = read(path, size=(summary.width, summary.height), start_us=start_us, stop_us=stop_us)
        voxels = torch.from_numpy(voxel_grid(events, self._bins, start_us, stop_us))
        return {
            "voxels": voxels,
            "label": self._classes.index(path.parent.name),
            "path": str(path),
            "start_us": start_us,
        }


class RecordingsDataModule(LightningDataModule):
    """Windows from a folder of recordings, split by recording so that no recording is on both sides.

    A batch has ``voxels`` (windows, bins, height, width), ``label`` (the place in ``classes`` of the
    recording's own folder name), ``path`` and ``start_us``.

    Args:
        root: The folder, which is searched to any depth.
        window_us: The length of a window.
        bins: The voxel grid's number of times.
        size: The sensor's (width, height), where the files do not all tell the same.
        val_fraction: The share of recordings kept for validation.
        test_fraction: The share kept for testing.
        batch_size: Windows in a batch.
        num_workers: Processes that read.
        seed: Fixes the split.
    """

    def __init__(
        self,
        root: str,
        window_us: int = 50_000,
        bins: int = 5,
        size: tuple[int, int] | None = None,
        val_fraction: float = 0.1,
        test_fraction: float = 0.1,
        batch_size: int = 32,
        num_workers: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if window_us < 1 or min(val_fraction, test_fraction) < 0 or val_fraction + test_fraction >= 1:
            raise EventError("window_us must be at least 1, and the fractions at least 0 with a sum below 1.")
        root = str(root)  # a Path would make checkpoints unloadable with weights_only
        self.save_hyperparameters()
        self.classes: list[str] = []
        self._windows: dict[str, Windows] = {}

    def setup(self, stage: str) -> None:
        if self._windows:
            return
        root = Path(self.hparams["root"])
        suffixes = {*SUFFIXES, ".raw", ".dat"}
        paths = sorted(p for p in root.rglob("[!.]*") if p.suffix.lower() in suffixes and p.is_file())
        if not paths:
            raise EventError(f"{root} holds no event files ({', '.join(sorted(suffixes))}).")
        summaries = {path: summarize(path, size=self.hparams["size"]) for path in paths}
        if len({(s.width, s.height) for s in summaries.values()}) > 1 or not all(
            s.size_known for s in summaries.values()
        ):
            raise EventError(
                f"The files in {root} do not all store one sensor size; pass size=(width, height)."
            )
        self.classes = sorted({path.parent.name for path in paths})
        shuffled = [paths[n] for n in np.random.default_rng(self.hparams["seed"]).permutation(len(paths))]
        val, test = (
            int(np.ceil(len(paths) * self.hparams[f"{name}_fraction"] - 1e-9)) for name in ("val", "test")
        )
        if val + test >= len(paths) and stage != "predict":
            raise EventError(
                f"{len(paths)} recordings leave none for training; lower val_fraction and test_fraction."
            )
        splits = {
            "val": shuffled[:val],
            "test": shuffled[val : val + test],
            "train": shuffled[val + test :],
            "all": paths,
        }
        for name, chosen in splits.items():
            recordings = {path: summaries[path] for path in sorted(chosen)}
            self._windows[name] = Windows(
                recordings, self.classes, self.hparams["window_us"], self.hparams["bins"]
            )

    def _loader(self, split: str) -> DataLoader[dict[str, Any]]:
        return DataLoader(
            self._windows[split],
            self.hparams["batch_size"],
            shuffle=split == "train",
            num_workers=self.hparams["num_workers"],
        )

    def train_dataloader(self) -> DataLoader[dict[str, Any]]:
        return self._loader("train")

    def val_dataloader(self) -> DataLoader[dict[str, Any]]:
        return self._loader("val")

    def test_dataloader(self) -> DataLoader[dict[str, Any]]:
        return self._loader("test")

    def predict_dataloader(self) -> DataLoader[dict[str, Any]]:
        return self._loader("all")
