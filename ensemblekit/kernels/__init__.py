"""How numba code is compiled and cached, and the few machine operations that numba lacks."""

from ensemblekit.kernels.compiling import helper, inlined, kernel, read_only, u

__all__ = ["helper", "inlined", "kernel", "read_only", "u"]
