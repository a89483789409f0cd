"""Bins of tables that are too long to be sorted whole."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemblekit.contracts import Features, Workers
from ensemblekit.data.binning import Binning

N_ROWS = 700_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = np.zeros((N_ROWS, 8))
    X[:, 0] = rng.lognormal(size=N_ROWS)
    X[:, 1] = rng.integers(0, 3, N_ROWS) * 2
    X[[11, 500_001, 600_000], 1] = 1, 3, 9
    X[rng.choice(N_ROWS, 200, replace=False), 2] = rng.normal(size=200)
    X[:, 3] = np.nan
    X[[5, 70_000, 400_000], 3] = 1, 2, 4
    X[:, 4] = np.arange(N_ROWS) % 700
    X[:, 5] = rng.normal(size=N_ROWS) * (rng.random(N_ROWS) < 0.02)
    X[:, 6] = np.where(rng.random(N_ROWS) < 0.5, np.nan, rng.geometric(0.04, N_ROWS))
    return X, (X[:, 0] > np.quantile(X[:, 0], 0.9995)).astype(int)


def bins(X, y, weight=None, n_threads=1, n_levels=None):
    features = Features(X, n_levels, weight=weight)
    features.guide = y, 2
    with Workers(n_threads) as workers:
        return Binning.learn(features, 255, workers)


@pytest.mark.parametrize("column", [1, 2, 3, 7])
def test_a_column_of_few_values_keeps_even_those_of_one_row(table, column):
    distinct = np.unique(table[0][:, column])
    distinct = distinct[~np.isnan(distinct)]
    assert_array_equal(bins(*table).edges(column), distinct[:-1] / 2 + distinct[1:] / 2)


def test_a_rare_class_in_a_tail_is_cut_off_exactly(table):
    X, y = table
    edges = bins(X, y).edges(0)
    assert np.any((X[y == 0, 0].max() <= edges) & (edges < X[y == 1, 0].min()))


@pytest.mark.parametrize("column", [0, 4])
def test_bins_hold_like_shares_also_of_periodic_data(table, column):
    counts = np.bincount(np.searchsorted(bins(*table).edges(column), table[0][:, column]))
    assert len(counts) > 230
    assert counts.max() < 1.6 * N_ROWS / 255


@pytest.mark.parametrize("weighted", [False, True])
def test_threads_layout_and_sparsity_change_nothing(table, rng, weighted):
    (X, y), weight = table, rng.integers(1, 4, N_ROWS).astype(float) if weighted else None
    expected = bins(X, y, weight)
    for other in bins(np.asfortranarray(X), y, weight, 3), bins(sparse.csr_array(X), y, weight):
        assert_array_equal(other.starts, expected.starts)
        assert_array_equal(other.table, expected.table)


def test_levels_are_counted_in_all_rows(table, rng):
    levels = rng.integers(0, 20, (N_ROWS, 1)).astype(float)
    levels[:5], levels[5:9] = 20, 21
    codes = bins(levels, table[1], n_threads=2, n_levels=np.array([23])).table
    assert_array_equal(codes, [*range(1, 22), 22, 22])
