"""Forecasts as a table with one row for each agent, sample and step."""

import numpy as np
import pandas as pd
from torch import Tensor

from elma.batch import Batch, Forecast
from elma.schema import Schema


def name_actions(actions: Tensor, labelled: Tensor, schema: Schema) -> dict[str, np.ndarray]:
    """Name each group's most probable class in (..., C) `actions`; empty where it is not `labelled`."""
    names = {}
    for group in schema.protocol.groups:
        if members := schema.members(group):
            index = list(members.values())
            choice = np.array(list(members), dtype=object)[actions[..., index].argmax(-1).cpu().numpy()]
            names[group] = np.where(labelled[..., index[0]].cpu().numpy(), choice, "")
    return names


def futures_table(batch: Batch, forecast: Forecast, schema: Schema) -> pd.DataFrame:
    """List the futures of everyone in a batch. Agents without observed labels get no actions."""
    positions = forecast.positions.cpu().double().numpy().round(3)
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
