"""Errors of forecasts, over the steps at which the truth is known."""

import torch
from torch import Tensor
from torch.nn import functional

from elma.batch import Tracks


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average `values` where `mask` is set. Where none is, the result is zero and still has a gradient."""
    return (values * mask).sum() / mask.sum().clamp(min=1)


def distances(positions: Tensor, future: Tracks, unit: float) -> Tensor:
    """Return the (N, S, T) errors of (N, S, T, 2) paths in a `unit`, zero where the agent was not seen."""
    return (positions - future.positions[:, None]).norm(dim=-1) * future.present[:, None] / unit


def best_path_loss(errors: Tensor, future: Tracks) -> tuple[Tensor, Tensor]:
    """Return the mean of the `distances` of each agent's nearest path, and those paths' (N,) indices."""
    least, nearest = errors.sum(2).min(1)
    return least.sum() / future.present.sum().clamp(min=1), nearest


def action_loss(logits: Tensor, future: Tracks) -> Tensor:
    """Return the cross-entropy of (N, T, C) logits, class by class, since actions may overlap."""
    mistakes = functional.binary_cross_entropy_with_logits(logits.float(), future.actions, reduction="none")
    return masked_mean(mistakes, future.labelled)


def uncertainty_weighted(errors: Tensor, log_variances: Tensor) -> Tensor:
    """Average error / s² + log s over tasks (Kendall et al., 2018).

    The floor keeps a task that is solved exactly from drowning out the others.
    """
    variances = 0.01 + torch.exp(log_variances)
    return (errors / variances + variances.log() / 2).mean()
