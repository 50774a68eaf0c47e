"""A user's own folder of recordings, with a table of labels."""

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
from evmap.data.label_table import LABEL_RANGES, digest, read_labels
from evmap.data.module import SwarmData
from evmap.data.simulated import CACHE_FORMAT
from evmap.data.stream import Stream
from evmap.recording import open_recording
from evmap.scale import SCALE_RANGES, Scale
from evmap.scale_search import ScaleSearch
from evmap.shipped import WEIGHTS, shipped_model
from trainkit.data import Split
from trainkit.errors import UserError
from trainkit.files import cache_folder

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
        """What `read_labels` returns."""
        return read_labels(self.root / self.hparams["labels"], self.root)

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

    def with_files(self, predictions: pd.DataFrame) -> pd.DataFrame:
        return predictions.assign(file=self.table.loc[predictions["sequence"], "file"].to_numpy())

    def _labels(self, name: str) -> Labels:
        """Return a row's labels, on the clip's clock."""
        stored, row = self._cached(name, load_labels), self.table.loc[name, list(LABEL_RANGES)]
        convergence_ms = row["convergence_ms"] - self._cached(name, load_offset)
        return replace(stored, **dict(row, convergence_ms=convergence_ms))

    @cached_property
    def _weights(self) -> str:
        """The shipped weights' part in the cache's key, as they help to find each recording's scale."""
        return digest(WEIGHTS)

    def _cached(self, name: str, load: Callable[[Path], T]) -> T:
        row = self.table.loc[name]
        hints = {key: None if math.isnan(row[key]) else float(row[key]) for key in SCALE_RANGES}
        folder = cache_folder("recordings", hints | {"format": CACHE_FORMAT, "weights": self._weights})
        try:
            return cached(folder / f"{Path(name).name}.npz", load, lambda: _read_clip(row["path"], **hints))
        except eventsynth.EventError as error:
            raise UserError(str(error)) from None


def _read_clip(path: Path, agent_px: float | None, tick_ms: float | None) -> Clip:
    recording = open_recording(path)
    search = ScaleSearch(agent_px, tick_ms, recording.frame_ms, Scale(**shipped_model().facts["scale"]))
    backlog, start = Backlog(), None
    for piece in recording.pieces:
        backlog.add(piece)
        start = start or search.poll(backlog)
        if start and ((backlog.latest_us or 0) - start.origin_us) / 1000 > MAX_TICKS * start.scale.tick_ms:
            raise UserError(
                f"{path} lasts more than the {MAX_TICKS:,} ticks that training takes. Cut it into parts."
            )
    if start is None:
        raise UserError(
            f"No moving agents were found in {path}. Fill in its agent_px and tick_ms, or remove it."
        )
    stream = Stream.of(backlog.events(), start.origin_us)
    return Clip(stream, start.scale, Labels(stream.times_us[-1] / 1000), start.offset_ms)
