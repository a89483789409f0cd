import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ensemblekit.contracts import Partition
from ensemblekit.kernels.exponential import exp_of
from ensemblekit.orchestration.reductions import LocalReductions


@given(st.integers(0, 2**31), st.integers(1, 300))
def test_sums_are_accurate_and_ignore_the_order(seed, n_rows):
    rng = np.random.default_rng(seed)
    values, weight, ids = (
        rng.normal(size=n_rows) * 10.0 ** rng.integers(-9, 9, n_rows),
        rng.random(n_rows),
        rng.integers(0, 4, n_rows),
    )
    sums, order = LocalReductions().sum(values, weight, Partition(ids, 5)), rng.permutation(n_rows)
    assert_allclose(sums, [math.fsum((values * weight)[ids == index]) for index in range(5)], rtol=1e-14)
    assert_array_equal(LocalReductions().sum(values[order], weight[order], Partition(ids[order], 5)), sums)


@given(st.integers(0, 2**31), st.sampled_from([0, 0.1, 0.25, 0.5, 0.9, 1]))
def test_a_weighted_quantile_is_that_of_repeated_rows(seed, share):
    rng = np.random.default_rng(seed)
    values, counts, ids = rng.normal(size=90).round(1), rng.integers(1, 4, 90), np.arange(90) % 3
    expected = [
        np.quantile(np.repeat(values[ids == index], counts[ids == index]), share, method="inverted_cdf")
        for index in range(3)
    ]
    assert_array_equal(LocalReductions().quantile(values, counts * 0.1, share, Partition(ids, 4)), [*expected, 0])


def test_the_vectorised_exponential_is_accurate():
    x = np.linspace(-700, 700, 100_001)
    assert_allclose(exp_of(x), np.exp(x), rtol=2e-15)
