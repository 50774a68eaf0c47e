"""Vectors for kernels: tuples of three floats, which stay in registers. In a flat world z is 0."""

import math

import numpy as np

from swarmsim.jit import inline

Vector = tuple[float, float, float]

ZERO: Vector = (0.0, 0.0, 0.0)

ALONG_X: Vector = (1.0, 0.0, 0.0)
"""The heading of an agent at rest."""

GRAIN = 2.0**36
"""The steps into which `tally` should divide a term of ordinary size."""


@inline
def plus(a: Vector, b: Vector, weight: float) -> Vector:
    """Return a + weight × b."""
    return a[0] + weight * b[0], a[1] + weight * b[1], a[2] + weight * b[2]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    """Return factor × a."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    """Return the scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def unit(a: Vector, fallback: Vector) -> Vector:
    """Return the vector at length 1, or `fallback` if it has no direction."""
    length = math.sqrt(dot(a, a))
    return (a[0] / length, a[1] / length, a[2] / length) if length > 0.0 else fallback


@inline
def rotated(a: Vector, cos: float, sin: float) -> Vector:
    """Return the vector turned about the z axis."""
    return a[0] * cos - a[1] * sin, a[0] * sin + a[1] * cos, a[2]


def _sum_in_any_order(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


_reorderable_sum = inline(_sum_in_any_order, fastmath={"reassoc", "nsz"})


@inline
def tally(total: Vector, term: Vector, scale: float, counts: bool) -> Vector:
    """Return the total plus, if it counts, scale × term rounded to whole numbers.

    Whole numbers add up exactly in any order. So the compiler may add many at once, and a run still
    depends neither on the processor's vector width nor on the order in which neighbours are found.
    """
    whole = np.rint(term[0] * scale), np.rint(term[1] * scale), np.rint(term[2] * scale)
    return _reorderable_sum(total, whole if counts else ZERO)
