"""The range of numbers and sizes that swarmsim accepts."""

from numbers import Integral, Real
from typing import Any

import psutil

# Within this range no product or square in a kernel overflows.
SMALLEST, LARGEST = 1e-12, 1e12

_ALWAYS_FITS_BYTES = 2**26


def number(name: str, value: object, least: float = 0.0, most: float = LARGEST) -> float:
    """Return the value as a float, or raise a ValueError if it is not a number in the range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def whole(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    """Return the value as an int, or raise a ValueError if it is not a whole number in the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if most is not None and int(value) > most:
        raise ValueError(f"{name} must be at most {most:,}, not {int(value):,}")
    return int(value)


def flag(name: str, value: object) -> bool:
    """Return the value as a bool, or raise a ValueError for one such as "no", which Python takes as true."""
    if value not in (False, True):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Raise a TypeError that says what is wanted, unless the value is of some type or union of types."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def require_memory(size: int, what: str, remedy: str) -> None:
    """Raise a MemoryError at once if `size` bytes are not free, before the system starts to swap or kill."""
    if size > _ALWAYS_FITS_BYTES and size > (free := psutil.virtual_memory().available):
        raise MemoryError(
            f"{what} would take {size / 2**30:,.1f} GiB of memory and {free / 2**30:,.1f} GiB is free; "
            f"{remedy}"
        )
