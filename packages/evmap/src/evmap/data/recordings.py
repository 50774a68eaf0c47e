"""A user's own folder of recordings, with a table of labels."""

import hashlib
import math
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

import eventsynth
from evmap.backlog import Backlog
from evmap.data.clip import Clip, Labels, T, cached, load_labels, load_offset, load_scale
from evmap.data.module import SwarmData
from evmap.data.simulated import CACHE_FORMAT, SPLITS
from evmap.data.stream import Stream
from evmap.recording import open_recording
from evmap.scale import Scale
from evmap.scale_search import SCALE_RANGES, ScaleSearch
from evmap.shipped import WEIGHTS, shipped_model
from trainkit import spreadsheet
from trainkit.data import Split
from trainkit.errors import UserError
from trainkit.files import cache_folder

# Each optional numeric column, with its lowest and highest value.
LABEL_RANGES = {
    "strength": (1e-6, 1e6),
    "convergence_ms": (1e-3, 1e7),
    "polarization": (0, 1),
    "interacting": (0, 1),
}

WORDS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}

MAX_TICKS = 20_000


class recordings(SwarmData):
    """Your own event files or videos.

    The table has a column `file` and any of `strength`, `convergence_ms`, `polarization` and `interacting`,
    whose cells may be empty. `split` (train, val or test), `agent_px` and `tick_ms` are optional.

    Args:
        root: The folder.
        labels: The table, within that folder.
        batch_size: Recordings in a batch.
    """

    def __init__(
        self, root: str = "data/recordings", labels: str = "labels.csv", batch_size: int = 4
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.root = Path(root).expanduser()

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows, indexed by a name made from each file's contents, which a copy or a rename keeps."""
        path = self.root / self.hparams["labels"]
        if not path.is_file():
            raise UserError(
                f"There is no table at {path}. Point --data.root at a folder of recordings that has a "
                f"labels.csv with the columns file and any of {', '.join(LABEL_RANGES)}."
            )
        ranges = LABEL_RANGES | SCALE_RANGES
        cells = spreadsheet.read_table(path, ["file"], optional=[*ranges, "split"])
        cells["interacting"] = cells["interacting"].str.lower().replace(WORDS)
        table = spreadsheet.numbers(path, cells[list(ranges)], allow_empty=True)
        for name, (low, high) in ranges.items():
            valid = table[name].between(low, high) | table[name].isna()
            spreadsheet.require(path, cells[name], valid, f"a number from {low:g} to {high:g}")
        if table[list(LABEL_RANGES)].isna().all(axis=None):
            raise UserError(f"{path} has no labels. Fill a column named one of {', '.join(LABEL_RANGES)}.")
        table["path"] = [self.root / name.replace("\\", "/") for name in cells["file"]]
        spreadsheet.require(path, cells["file"], table["path"].map(Path.is_file), f"a file in {self.root}")
        names = "recordings/" + table["path"].map(_digest)
        spreadsheet.require(path, cells["file"], ~names.duplicated(), "a recording that no earlier row has")
        table["split"] = _splits(path, cells["split"], names)
        return table.set_axis(names)

    def sources(self, split: Split) -> list[str]:
        names = self.table.index[self.table["split"] == split].tolist()
        if not names:
            raise UserError(f"No recording is in the {split} split. Give at least five, or a split column.")
        return names

    def clip(self, name: str) -> Clip:
        return replace(self._cached(name, Clip.load), labels=self._labels(name))

    def reference_labels(self) -> list[Labels]:
        return [self._labels(name) for name in self.sources("train")]

    def usual_scale(self) -> Scale:
        scales = [self._cached(name, load_scale) for name in self.sources("train")]
        return statistics.median_low([(scale.tick_ms, index, scale) for index, scale in enumerate(scales)])[2]

    def summary(self, split: Split) -> str:
        return f"{len(self.sources(split))} {split} recordings from {self.root}."

    def _labels(self, name: str) -> Labels:
        """Return a row's labels, on the clip's clock."""
        stored, row = self._cached(name, load_labels), self.table.loc[name, list(LABEL_RANGES)]
        convergence_ms = row["convergence_ms"] - self._cached(name, load_offset)
        return replace(stored, **dict(row, convergence_ms=convergence_ms))

    @cached_property
    def _weights(self) -> str:
        """The shipped weights' part in the cache's key, as they help to find each recording's scale."""
        return _digest(WEIGHTS)

    def _cached(self, name: str, load: Callable[[Path], T]) -> T:
        row = self.table.loc[name]
        hints = {key: None if math.isnan(row[key]) else float(row[key]) for key in SCALE_RANGES}
        folder = cache_folder("recordings", hints | {"format": CACHE_FORMAT, "weights": self._weights})
        try:
            return cached(folder / f"{Path(name).name}.npz", load, lambda: _read_clip(row["path"], **hints))
        except eventsynth.EventError as error:
            raise UserError(str(error)) from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _splits(path: Path, cells: pd.Series, names: pd.Series) -> pd.Series:
    """Return the table's splits, or else deal the files 3:1:1 in an order fixed by their contents."""
    if (cells == "").all():
        turns = ("train", "val", "test", "train", "train")
        return (names.rank().astype(int) - 1).map(lambda rank: turns[rank % len(turns)])
    splits = cells.str.lower().replace(SPLIT_WORDS)
    spreadsheet.require(path, cells, splits.isin(SPLITS), "train, val or test")
    return splits


def _read_clip(path: Path, agent_px: float | None, tick_ms: float | None) -> Clip:
    recording = open_recording(path)
    backlog = Backlog()
    for piece in recording.pieces:
        backlog.add(piece)
    usual = Scale(**shipped_model().facts["scale"])
    search = ScaleSearch(agent_px, tick_ms, recording.frame_ms, usual)
    if (start := search.poll(backlog)) is None:
        raise UserError(
            f"No moving agents were found in {path}. Fill in its agent_px and tick_ms, or remove it."
        )
    stream = Stream.of(backlog.events(), start.origin_us)
    duration_ms = stream.times_us[-1] / 1000
    if duration_ms / start.scale.tick_ms > MAX_TICKS:
        raise UserError(
            f"{path} lasts more than the {MAX_TICKS:,} ticks that training takes. Cut it into parts."
        )
    return Clip(stream, start.scale, Labels(duration_ms), start.offset_ms)
