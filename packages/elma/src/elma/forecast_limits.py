"""The limits of a forecast's options, which are checked before anything slow is imported."""

import math

from trainkit.errors import UserError

MOST_SAMPLES = 1000
MOST_FUTURE_ROWS = 20_000_000


def check_options(samples: int, seed: int, scale: float | None) -> None:
    """Refuse what `Forecaster.forecast` cannot work with."""
    if samples not in range(1, MOST_SAMPLES + 1):
        raise UserError(f"samples is {samples}. It must be a whole number from 1 to {MOST_SAMPLES:,}.")
    if seed < 0:
        raise UserError(f"seed is {seed}. It must be 0 or more.")
    if scale is not None and not 0 < scale < math.inf:
        raise UserError(f"scale is {scale}. It must be above 0.")
