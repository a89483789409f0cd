import numpy as np
import pytest
from scipy import sparse

from ensemblekit.contracts import Workers
from ensemblekit.data.coder import Coder

EXTREMES = [-1e300, -3.5e38, -1.0, -1e-320, 0.0, 1e-50, 0.1, 2.0**24 + 1, 3.5e38, 1e300]


def coder_for(edges):
    starts = np.cumsum([0, *map(len, edges)])
    return Coder(len(edges), np.arange(len(edges)), np.concatenate(edges), starts, np.zeros(len(edges), bool))


def values_around(edges, dtype):
    with np.errstate(over="ignore"):
        near = np.concatenate([*edges, [np.nan, np.inf, -np.inf, -0.0]]).astype(dtype)
        column = np.concatenate([near, np.nextafter(near, dtype(np.inf)), np.nextafter(near, dtype(-np.inf))])
    return np.tile(column[:, None], len(edges))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sizes", [(0, 1, 6, 7, 8, 62, 63, 64, 254), (255, 510, 511, 512, 5000)])
def test_codes_are_ranks_among_the_edges(dtype, sizes, rng):
    edges = [np.array(EXTREMES), np.array([-np.inf]), *(np.sort(rng.normal(size=size)) for size in sizes)]
    values = values_around(edges, dtype)
    expected = [
        np.where(np.isnan(values[:, 0]), 0, 1 + np.searchsorted(own, values[:, 0].astype(float))) for own in edges
    ]
    coder = coder_for(edges)
    assert np.array_equal(coder.encode(values, Workers()), expected)
    padded = sparse.vstack([sparse.csr_array(values), sparse.csr_array((20 * len(values), len(edges)), dtype=dtype)])
    windows = [codes.copy() for _, codes in coder.windows(coder.encode(padded.tocsr(), Workers()))]
    assert np.array_equal(np.hstack(windows)[:, : len(values)], expected)


def test_a_narrowed_coder_makes_the_same_cuts(rng):
    edges = [np.sort(rng.normal(size=size)) for size in (3, 40, 0, 300, 9)]
    columns, cuts = np.array([1, 1, 1, 1, 2, 3, 3, 4]), np.array([0, 1, 17, 41, 1, 290, 290, 9])
    coder, values = coder_for(edges), values_around(edges, np.float64)
    narrow, new_columns, new_cuts = coder.narrowed(columns, cuts)
    assert (narrow.columns.tolist(), len(narrow.table), narrow.dtype) == ([1, 2, 3, 4], 4, np.uint8)
    fine, coarse = coder.encode(values, Workers()), narrow.encode(values, Workers())
    assert np.array_equal(fine[columns] > cuts[:, None], coarse[new_columns] > new_cuts[:, None])
