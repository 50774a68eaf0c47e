"""Checks of the arguments that callers pass."""

import math
import reprlib
from contextlib import suppress
from typing import Any

from eventsynth.errors import EventError


def number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """Return a number of any library's type as it is, or refuse what is none or lies outside a range."""
    with suppress(TypeError, ValueError):
        if low <= value <= high:
            return value
    raise EventError(f"{name} must be a number from {_range(low, high)}, not {reprlib.repr(value)}.")


def whole(name: str, value: Any, low: float, high: float = math.inf) -> int:
    """Return a whole number in a range as an int, even if it is written like 1e6, or refuse it."""
    with suppress(TypeError, ValueError, OverflowError):
        if low <= value <= high and value == int(value):
            return int(value)
    raise EventError(f"{name} must be a whole number from {_range(low, high)}, not {reprlib.repr(value)}.")


def _range(low: float, high: float) -> str:
    return f"{low:,.7g} up" if high == math.inf else f"{low:,.7g} to {high:,.7g}"


def check_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Raise a TypeError that says what is wanted, unless the value is of some type or union of types."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}.")
