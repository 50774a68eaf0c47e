"""How every kernel is compiled.

Kernels release the GIL, so that plain threads run many simulations at once. They allocate nothing,
which lets Numba leave out reference counting, and they follow NumPy's error model, which leaves out
the zero-division branches. Either would keep the loops over neighbours from being vectorised.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use, and keep the machine code on disk where that is possible."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no cache folder is writable, or the function has no source file
        return njit(**_OPTIONS)(function)


def inline(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a small function into each kernel that calls it."""
    return njit(forceinline=True, **_OPTIONS, **options)(function)
