"""Forecasts for a user's own tracks."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree

from elma.batch import Forecast, Tracks
from elma.data.progress import progress
from elma.data.tracks_recording import Recording, split_scenes
from elma.data.tracks_steps import as_scene, frames_a_step, history, respell
from elma.data.tracks_table import LENGTHS, METRES, Columns, check_tracks
from elma.data.windows import Cut, Windows, collate
from elma.forecast_limits import MOST_FUTURE_ROWS, check_options
from elma.schema import Schema
from elma.table import decimals, name_actions
from elma.task import ForecastTask
from trainkit.checkpoint import load_model
from trainkit.errors import UserError

log = logging.getLogger(__name__)

WEIGHTS = Path(__file__).parent / "weights" / "pedestrians.ckpt"

# In the training data's mean steps. For people they are a sprint, a shuffle, and less than a body's width.
FASTEST, STILL, CLOSEST = 15, 0.2, 0.5


class Forecaster:
    """A trained model that continues tables of tracks.

    Args:
        checkpoint: A model from `elma fit`. The default is the shipped one, for people on foot in metres.

    Attributes:
        schema: The model's rate, unit, window and actions.
    """

    def __init__(self, checkpoint: str | os.PathLike[str] | None = None) -> None:
        self.model = load_model(WEIGHTS if checkpoint is None else checkpoint, ForecastTask)
        self.schema = self.model.schema
        if self.schema.protocol.view != "ground" or self.schema.protocol.cues or self.schema.feature_width:
            raise UserError(
                f"{checkpoint} was trained on boxes in a camera's image, which a table of tracks lacks. Use "
                "it with `elma predict`, or train on your table with `elma fit --data tracks`."
            )

    def forecast(
        self,
        tracks: pd.DataFrame,
        fps: float | None = None,
        samples: int = 20,
        seed: int = 0,
        *,
        scale: float | None = None,
        columns: Columns | None = None,
    ) -> pd.DataFrame:
        """Continue every scene from its last frame, for everyone who is in that frame.

        Args:
            tracks: The columns frame or time, agent, x and y, and optionally action and scene.
            fps: Frame numbers a second, where no time column gives the rate.
            samples: Joint futures for each scene. ELMA gives its safest first. Beyond the number that it
                proposes, it combines the same paths in new ways.
            seed: Decides the random draws.
            scale: One unit of x and y in the model's unit, such as metres a pixel. With it, no scale is
                refused. The futures are in the table's own unit.
            columns: The heading of any column that is not found by itself, such as `{"agent": "tag"}`.

        Returns:
            The columns sample, weight, frame, agent, x and y; scene and time if they were given and used;
            and action if the model was trained on actions. A weight is one agent's own probability for that
            future, among those returned, so an agent's weights add up to 1.
        """
        table = check_tracks(tracks, columns or {})
        return self.continue_scenes(split_scenes(table, fps), samples, seed, scale)

    def continue_scenes(
        self, recordings: list[Recording], samples: int, seed: int, scale: float | None
    ) -> pd.DataFrame:
        """Do `forecast` for a table that has been checked and split."""
        check_options(samples, seed, scale)
        recordings = [respell(recording, self.schema.members("action")) for recording in recordings]
        factor = scale or _conversion(recordings[0], self.schema)
        observed = [self._observe(recording, factor) for recording in recordings]
        # Every scene is checked before any is forecast.
        if scale is None:
            for recording, (past, _) in zip(recordings, observed, strict=True):
                _check_scale(recording, past, self.schema)
        agents = sum(len(ends.agent) for _, ends in observed)
        if agents * samples * self.schema.protocol.future_steps > MOST_FUTURE_ROWS:
            raise UserError(
                f"{samples} futures of {agents:,} agents would fill more than {MOST_FUTURE_ROWS:,} rows. "
                "Ask for fewer samples, or give fewer scenes at a time."
            )
        self._remark(recordings, agents)
        tables = [
            self._table(recording, ends, self._draw(past, samples, seed), factor)
            for recording, (past, ends) in zip(
                progress(recordings, "Forecasting", "scene"), observed, strict=True
            )
        ]
        return pd.concat(tables, ignore_index=True)

    def _remark(self, recordings: list[Recording], agents: int) -> None:
        if gaps := sum(recording.gaps() for recording in recordings):
            log.warning("Gaps in tracks: %d. Only those within one of the model's steps are bridged.", gaps)
        if absent := sum(len(np.unique(recording.agent)) for recording in recordings) - agents:
            log.warning("Agents missing from their scene's last frame, and so not forecast: %d.", absent)
        labels = {label for recording in recordings for label in pd.unique(recording.actions)} - {""}
        if (known := set(self.schema.members("action"))) and (unknown := labels - known):
            log.warning("The model does not know these actions, and ignores them: %s.", sorted(unknown)[:10])
        if not self.schema.protocol.rate_hz and recordings[0].fps:
            log.warning("The model counts in frames, so it takes these to be as long as those it trained on.")

    def _observe(self, recording: Recording, scale: float) -> tuple[Tracks, Recording]:
        """Return a scene's past, measured from its first agent's last position, and each agent's last row."""
        protocol = self.schema.protocol
        row, step, positions = history(recording, protocol)
        last, labels = np.flatnonzero(step == 0), recording.actions[row]
        slot = np.searchsorted(last, np.arange(len(step)))
        # Each agent's random draws follow its place in the batch, which must not depend on its name.
        order = np.lexsort(positions[last].T)
        ends = replace(recording[row[last[order]]], positions=positions[last[order]])
        scene = as_scene(
            "",
            step * protocol.frame_step,
            np.argsort(order)[slot],
            (positions - ends.positions[0]) * scale,
            np.where(np.isin(labels, list(self.schema.members("action"))), labels, ""),
            protocol,
        )
        past = collate([Windows([scene], [Cut(0, 0, 0)], self.schema)[0]], protocol.past_steps).past
        return past, ends

    def _draw(self, past: Tracks, samples: int, seed: int) -> Forecast:
        """Take the first `samples` futures of as many of the model's draws as they need."""
        draws: list[Forecast] = []
        while sum(draw.weights.shape[1] for draw in draws) < samples:
            own_seed = int(np.random.SeedSequence([seed, len(draws)]).generate_state(1)[0])
            draws.append(self.model.sample(past, own_seed)[0])
        positions, actions, weights = (
            torch.cat([getattr(draw, name) for draw in draws], dim=1)[:, :samples]
            for name in ("positions", "actions", "weights")
        )
        if not (positions.isfinite().all() and weights.isfinite().all()):
            raise UserError("The model has no finite forecast for these tracks. Check their scale.")
        weights = weights.double().clamp(min=1e-12)
        if len(draws) > 1:
            weights /= _repeats(weights)
        return Forecast(positions, actions, weights / weights.sum(1, keepdim=True))

    def _table(self, recording: Recording, ends: Recording, forecast: Forecast, scale: float) -> pd.DataFrame:
        steps, frames = (
            np.arange(1, forecast.positions.shape[2] + 1),
            frames_a_step(recording, self.schema.protocol),
        )
        frame = recording.frame.max() + steps * frames
        ahead = steps.astype(float)
        if frames > 0.99:
            frame = frame.round().astype(np.int64)
            if recording.numbered:  # move each step to the nearest frame that exists
                ahead = (frame - recording.frame.max()) / frames
        paths = forecast.positions.double().numpy() / scale + ends.positions[0]
        paths = np.insert(paths, 0, ends.positions[:, None], axis=2)
        before = np.minimum(ahead.astype(int), len(steps) - 1)
        paths = paths[:, :, before] + (ahead - before)[:, None] * np.diff(paths, axis=2)[:, :, before]
        paths = paths.round(decimals(self.schema.step_length / scale))

        sample, agent, step = np.indices((paths.shape[1], len(paths), len(steps))).reshape(3, -1)
        agent = np.argsort(ends.agent)[agent]
        table: dict[str, Any] = {} if recording.name is None else {"scene": [recording.name] * len(agent)}
        table |= {"sample": sample, "weight": forecast.weights.numpy()[agent, sample], "frame": frame[step]}
        if (last := recording.last_time) is not None:
            seconds = (ahead * frames / recording.fps).round(6)
            times = last + pd.to_timedelta(seconds, "s") if isinstance(last, pd.Timestamp) else last + seconds
            table["time"] = (times if isinstance(last, pd.Timestamp) else times.round(6))[step]
        table["agent"] = recording.names[ends.agent[agent]]
        table["x"], table["y"] = paths[agent, sample, step].T
        actions = name_actions(
            forecast.actions, torch.ones_like(forecast.actions, dtype=torch.bool), self.schema
        )
        return pd.DataFrame(table | {group: names[agent, sample, step] for group, names in actions.items()})


def _repeats(weights: torch.Tensor) -> torch.Tensor:
    """Count how often each of an agent's futures was drawn, knowing it by its weight.

    Futures that come again in a part of a draw must share their probability, or they would count double.
    """
    ordered = weights.sort().values
    return torch.searchsorted(ordered, weights, right=True) - torch.searchsorted(ordered, weights)


def _conversion(recording: Recording, schema: Schema) -> float:
    """Return one unit of the table in the model's, taking them to be the same unless both are named."""
    ours, theirs = recording.unit, schema.protocol.unit
    if ours in METRES and theirs in METRES:
        return METRES[ours] / METRES[theirs]
    if ours not in (None, theirs) and theirs in LENGTHS.values():
        raise _misfit(recording, f"are in {ours}", schema)
    return 1.0


def _check_scale(recording: Recording, past: Tracks, schema: Schema) -> None:
    """Refuse agents that move far too fast, or that barely move and stand inside one another."""
    moves = past.displacements().norm(dim=-1)[past.present[:, 1:] & past.present[:, :-1]]
    brisk, usual = float(moves.quantile(0.75)) if len(moves) else 0, schema.step_length
    if not brisk <= FASTEST * usual:
        raise _misfit(recording, f"move {brisk:.3g} a step", schema)
    if brisk < STILL * usual:
        places = past.positions[:, -1].numpy()
        if (nearest := np.median(KDTree(places).query(places, k=[2])[0])) < CLOSEST * usual:
            raise _misfit(recording, f"barely move, and stand {nearest:.2g} apart", schema)


def _misfit(recording: Recording, fault: str, schema: Schema) -> UserError:
    return UserError(
        f"The agents of {recording} {fault}, but the model's moved {schema.step_length:.3g} a step "
        f"({schema.protocol}). If the unit differs, give its length as --scale (scale= in Python): 0.02 for "
        "pixels of 2 cm and a model in metres, or 1 to go on as they are. If the unit is right, check the "
        "frame rate, or train a model of your own with `elma fit --data tracks`."
    )
