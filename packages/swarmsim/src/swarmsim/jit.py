"""How every kernel is compiled.

Kernels release the GIL, so that plain threads run many simulations at once. They allocate nothing,
which lets Numba leave out reference counting, and they follow NumPy's error model, which leaves out
the zero-division branches. Either would keep the loops over neighbours from being vectorised.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

_OPTIONS: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy", "_nrt": False}


class _Deferred:
    """A function that goes to Numba at its first use, since `--help` should not wait for Numba to load."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._function, self._options = function, _OPTIONS | options

    @cached_property
    def _compiled(self) -> Any:
        from numba import njit

        try:
            return njit(**self._options)(self._function)
        except RuntimeError:  # no cache folder is writable, or the function has no source file
            self._options["cache"] = False
            return njit(**self._options)(self._function)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of an object that one kernel names, which lets it call another."""
        return self._compiled._numba_type_

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._compiled(*args, **kwargs)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use, and keep the machine code on disk where that is possible."""
    return _Deferred(function, cache=True)


def inline(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a small function into each kernel that calls it."""
    return _Deferred(function, forceinline=True, **options)
