"""Compiled code on disk."""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np

SOURCE = """
from ensemblekit.kernels import kernel

@kernel
def last(values):
    return values[-1]
"""
INTEGERS, FLOATS = np.arange(3), np.arange(3.0)


def new_kernel(path):
    spec = spec_from_file_location("ensemblekit.kernels", path)  # numba loads code only for a module that it can import
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.last


def test_code_is_loaded_unless_its_file_holds_that_of_other_types(tmp_path):
    path = tmp_path / "last.py"
    path.write_text(SOURCE)
    for n_loaded in (0, 2):
        last = new_kernel(path)
        assert (last(INTEGERS), last(FLOATS), len(last.stats.cache_hits)) == (2, 2, n_loaded)
    for_integers, for_floats = sorted(Path(last.stats.cache_path).glob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())  # as when two processes save at once
    last = new_kernel(path)
    assert (last(FLOATS), len(last.stats.cache_hits)) == (2, 0)
