"""How every kernel is compiled."""

from numba import njit

# Without the GIL, plain threads run many simulations at once. NumPy's error model drops the
# zero-division branches that keep loops from being vectorised.
kernel = njit(cache=True, nogil=True, error_model="numpy")
