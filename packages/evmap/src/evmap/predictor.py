"""Timelines of recordings and live streams."""

import math
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch

import eventsynth
import evmap
from evmap.backlog import Backlog
from evmap.convergence import ConvergenceLatch
from evmap.estimator import Estimator
from evmap.opening import WINDOW_TICKS
from evmap.scale import Scale
from evmap.scale_search import ScaleSearch, Start
from evmap.shipped import shipped_model
from evmap.targets import FAMILIAR_ABOVE
from trainkit.checkpoint import load_model
from trainkit.errors import UserError

FLOCK_COLUMNS = [
    "strength",
    "strength_low",
    "strength_high",
    "strength_deg_per_s",
    "convergence_ms",
    "convergence_low_ms",
    "convergence_high_ms",
    "remaining_ms",
]
COLUMNS = ["t_ms", *FLOCK_COLUMNS, "polarization", "interacting"]

# After this many chunks in which nothing moved, the estimates are stale and are left empty.
STALE_CHUNKS = 3

# The allowance, as a logarithm, for error in a judged length, which moves the strength with it.
LENGTH_DOUBT = 0.15

# A silence longer than this gives no further rows, so that a long pause costs nothing.
SILENT_CHUNKS = 64

NO_EVENTS = "The recording has no events."
NO_AGENTS = (
    "No group of small moving agents was found, or the recording ends before they have moved five lengths. "
    "If there is one, give the agents' length in pixels and their tick in milliseconds, or check those given."
)
STILL = "Rows are left empty where no agent was seen to move."
UNFAMILIAR = (
    "Strength and convergence time are left empty where the motion is unlike the flocks that the model "
    "learned from, as they would mean nothing there."
)


class Predictor:
    """Say, as events arrive, how strongly a swarm's agents interact and when they will have aligned.

    Args:
        checkpoint: A trained model. By default, the shipped one.
        agent_px: An agent's length in pixels. By default it is found from the opening of the stream.
        tick_ms: The time in which an agent travels two thirds of its length. Likewise.
        frame_ms: The interval of the frames that the events were made from, if they were.

    Attributes:
        note: Why rows or values of the current stream are missing, if any are.
    """

    def __init__(
        self,
        checkpoint: str | os.PathLike[str] | None = None,
        *,
        agent_px: float | None = None,
        tick_ms: float | None = None,
        frame_ms: float | None = None,
    ) -> None:
        self.model: Estimator = (
            shipped_model() if checkpoint is None else load_model(checkpoint, evmap.SwarmTask)
        )
        if not self.model.reads_events:
            raise UserError(
                f"{self.model.title} reads the frames of simulated runs, and a recording is read as events. "
                "Score it with `evmap test`, or use a model that reads events."
            )
        self._hints = agent_px, tick_ms, frame_ms, Scale(**self.model.facts["scale"])
        self.reset()

    def reset(self) -> None:
        """Forget the current stream."""
        self.note: str | None = NO_EVENTS
        self._backlog = Backlog()
        self._search = ScaleSearch(*self._hints)
        self._start: Start | None = None
        self._chunks = 0
        self._state: tuple[torch.Tensor | None, ...] | None = None
        self._empty_chunks = STALE_CHUNKS
        self._latch = ConvergenceLatch()

    @property
    def scale(self) -> Scale | None:
        """The scale of the current stream, once it is known."""
        return self._start.scale if self._start else None

    def predict(self, events: eventsynth.Events | Iterable[eventsynth.Events]) -> pd.DataFrame:
        """Return the timeline of a whole recording, which may come in pieces. This starts a new stream.

        The result's `attrs` hold the `scale`, the `note`, and `zero_us`, the event time at which `t_ms` is 0.
        """
        self.reset()
        pieces: Any = events if isinstance(events, Iterable) else [events]
        return self._table([row for piece in pieces for row in self._rows(piece)])

    def update(self, events: eventsynth.Events) -> pd.DataFrame:
        """Take the next events of a live stream and return the rows that they complete."""
        return self._table(self._rows(events))

    def _table(self, rows: list[dict[str, float]]) -> pd.DataFrame:
        values = [[row.get(name, math.nan) for name in COLUMNS] for row in rows]
        table = pd.DataFrame(np.reshape(values, (-1, len(COLUMNS))), columns=COLUMNS)
        table.attrs = {
            "scale": self.scale and vars(self.scale),
            "zero_us": self._search.zero_us,
            "note": self.note,
        }
        return table

    def _rows(self, events: eventsynth.Events) -> list[dict[str, float]]:
        self._backlog.add(events)
        if not len(events):
            return []
        if self._start is None:
            self._start = self._search.poll(self._backlog)
            self.note = None if self._start else NO_AGENTS
        rows = self._advance(self._start) if self._start else []
        self._backlog.detach()
        return rows

    def _advance(self, start: Start) -> list[dict[str, float]]:
        """Read every chunk that is complete. One at a time, so that the cuts cannot change a result."""
        tick_us, ticks = start.scale.tick_ms * 1000, self.model.chunk_ticks
        latest_us = int(self._backlog.latest_us or 0) - start.origin_us
        known_us = start.known_us - start.origin_us
        rows = []
        while (end := (self._chunks + 1) * ticks) * tick_us <= latest_us:
            times = self._backlog.events().t
            following = int(np.searchsorted(times, start.origin_us + math.ceil(end * tick_us)))
            if (
                following
                and end * tick_us - (times[following - 1] - start.origin_us) > SILENT_CHUNKS * ticks * tick_us
            ):
                resumed = int((times[following] - start.origin_us) / tick_us / ticks)
                self._chunks = max(self._chunks + 1, resumed)
                continue
            window = self._backlog.window(
                start.origin_us, (end - self.model.history_ticks) * tick_us, end * tick_us
            )
            with torch.inference_mode():
                estimates, self._state = self.model.estimate(
                    window, start.scale, np.array([end]), self._state
                )
            self._chunks += 1
            self._empty_chunks = 0 if estimates["items"] else self._empty_chunks + 1
            # Of the opening's chunks only the last gives a row; sooner, the model has seen too little.
            if end >= WINDOW_TICKS and (end + ticks) * tick_us > known_us:
                row = {name: float(values) for name, values in estimates.items()}
                row["t_ms"] = max(end * tick_us, known_us) / 1000
                rows.append(self._finished(row, start))
            # The newest earlier event stays, to measure a silence from.
            needed_us = start.origin_us + math.floor((end - self.model.history_ticks) * tick_us)
            self._backlog.drop_before(min(needed_us, int(times[max(0, following - 1)])))
        return rows

    def _finished(self, row: dict[str, float], start: Start) -> dict[str, float]:
        """Put a row on the recording's clock, add the derived columns and blank what has no meaning."""
        row = {name: value + start.offset_ms * name.endswith("_ms") for name, value in row.items()}
        if self._empty_chunks >= STALE_CHUNKS:
            self.note = self.note or STILL
            return {"t_ms": row["t_ms"]}
        row = self._latch.settle(row)
        if row.get("familiar", 1) <= FAMILIAR_ABOVE:
            self.note = UNFAMILIAR
            return {name: value for name, value in row.items() if name not in FLOCK_COLUMNS}
        if "strength" in row:
            row["strength_deg_per_s"] = row["strength"] * 1000 / start.scale.tick_ms
        if "strength_low" in row and not start.sure:
            for name, side in (("strength_low", -1), ("strength_high", 1)):
                width = math.hypot(math.log(row[name] / row["strength"]), LENGTH_DOUBT)
                row[name] = row["strength"] * math.exp(side * width)
        if "convergence_ms" in row:
            row["remaining_ms"] = max(0, row["convergence_ms"] - row["t_ms"])
        return row
