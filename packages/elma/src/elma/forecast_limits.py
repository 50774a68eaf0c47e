"""The limits of a forecast's options, which are checked before anything slow is imported."""

from numbers import Integral

from trainkit.errors import UserError

MOST_SAMPLES = 1000
MOST_FUTURE_ROWS = 20_000_000
# Of a rate and of a scale. Frame numbers may count nanoseconds.
LEAST, MOST = 1e-9, 1e9
# Ends the default name of the futures' file.
FUTURES_SUFFIX = ".futures.csv"


def check_options(samples: int, seed: int, scale: float | None) -> None:
    """Refuse what `Forecaster.forecast` cannot work with."""
    if not isinstance(samples, Integral) or not 1 <= samples <= MOST_SAMPLES:
        raise UserError(f"samples is {samples}. It must be a whole number from 1 to {MOST_SAMPLES:,}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise UserError(f"seed is {seed}. It must be a whole number, 0 or more.")
    check_factor("scale", scale)


def check_factor(name: str, value: float | None) -> None:
    """Refuse a rate or a scale that is given, but is not a usable positive number."""
    if value is not None and not LEAST <= value <= MOST:
        raise UserError(f"{name} is {value:g}. It must be from {LEAST:g} to {MOST:g}.")
