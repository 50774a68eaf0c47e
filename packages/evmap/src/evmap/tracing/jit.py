"""How the tracing kernels are compiled."""

from eventsynth import jit

kernel = jit.kernel(nogil=True, error_model="numpy")
