"""Forecasts as a table with one row for each agent, sample and step."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from torch import Tensor

from elma.batch import Batch, Forecast
from elma.data.scene import AND
from elma.schema import Schema


@dataclass(kw_only=True)
class ShiftedBatch(Batch):
    """A batch whose positions are measured from an (N, 2) `origin`, which is in double precision."""

    origin: np.ndarray


def origins(batch: Batch) -> np.ndarray:
    """Return the (N, 2) points to add to a batch's positions, to get those of the data set."""
    return batch.origin if isinstance(batch, ShiftedBatch) else np.zeros((len(batch.key), 2))


def decimals(step_length: float) -> int:
    """Return the decimal places that resolve a hundredth of a step, and at least three."""
    return max(3, 2 - math.floor(math.log10(step_length)))


def name_actions(actions: Tensor, labelled: Tensor, schema: Schema) -> dict[str, np.ndarray]:
    """Name each group's most probable class in (..., C) `actions`; empty where it is not `labelled`.

    Where actions overlap, every other class that is more probable than not is named too.
    """
    names = {}
    for group in schema.protocol.groups:
        if members := schema.members(group):
            index, words = list(members.values()), np.array(list(members), dtype=object)
            shares = actions[..., index].float().cpu().numpy()
            choice = words[shares.argmax(-1)]
            if schema.protocol.overlapping:
                named = (shares > 0.5) | (np.arange(len(words)) == shares.argmax(-1)[..., None])
                mixes, mix = np.unique(named.reshape(-1, len(words)), axis=0, return_inverse=True)
                joined = np.array([AND.join(words[row]) for row in mixes], dtype=object)
                choice = joined[mix].reshape(shares.shape[:-1])
            names[group] = np.where(labelled[..., index[0]].cpu().numpy(), choice, "")
    return names


def futures_table(batch: Batch, forecast: Forecast, schema: Schema) -> pd.DataFrame:
    """List the futures of everyone in a batch. Agents without observed labels get no actions."""
    positions = forecast.positions.cpu().double().numpy() + origins(batch)[:, None, None]
    positions = positions.round(decimals(schema.step_length))
    agent, sample, step = np.indices(positions.shape[:3]).reshape(3, -1)
    actions = name_actions(forecast.actions, batch.past.labelled[:, None, -1:], schema)
    return pd.DataFrame(
        {
            "scene": batch.scene[agent],
            "last_observed": batch.frame[agent],
            "agent": batch.agent[agent],
            "sample": sample,
            "weight": forecast.weights.cpu().double().numpy().round(6)[agent, sample],
            "frame": batch.frame[agent] + (step + 1) * schema.protocol.frame_step,
            "x": positions[..., 0].ravel(),
            "y": positions[..., 1].ravel(),
            **{group: names.ravel() for group, names in actions.items()},
        }
    )
