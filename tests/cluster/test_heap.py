import os
import platform
import subprocess
import sys

import pytest

SCRIPT = """
import resource
import numpy as np
from ensemblekit.cluster.heap import reusing_memory

def fresh_pages():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(100):
        np.ones(300_000)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

with reusing_memory():
    print(fresh_pages())
print(fresh_pages())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_temporary_arrays_are_reused_during_a_fit_and_no_longer():
    as_dask_sets_it = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    during, after = map(int, subprocess.check_output([sys.executable, "-c", SCRIPT], env=as_dask_sets_it).split())
    assert during < after / 10
