"""The forecast that needs no training."""

import torch

from elma.batch import Forecast, Tracks


def carry_on(past: Tracks, steps: int) -> Forecast:
    """Keep the last step's velocity, and repeat the last action."""
    ahead = torch.arange(1, steps + 1, device=past.positions.device)[:, None]
    positions = past.positions[:, -1:] + ahead * past.displacements()[:, -1:]
    actions = past.actions[:, -1:].expand(-1, steps, -1)
    return Forecast(positions[:, None], actions[:, None], positions.new_ones(len(positions), 1))
