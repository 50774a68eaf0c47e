"""A model's rows as one value for every millisecond."""

import torch
from torch import Tensor


def held(t_ms: Tensor, values: Tensor, duration_ms: int, fallback: float) -> Tensor:
    """Return, for each whole millisecond t below the duration, the newest value known at t.

    Args:
        t_ms: The rising times from which each value is known.
        values: One value for each of those times.
        duration_ms: The number of milliseconds.
        fallback: What stands in before the first value.
    """
    every = torch.arange(duration_ms, dtype=t_ms.dtype, device=t_ms.device)
    return torch.cat([values.new_full((1,), fallback), values])[torch.searchsorted(t_ms, every, right=True)]
