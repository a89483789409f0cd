import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ensemblekit as ek
from ensemblekit.contracts import Task
from ensemblekit.orchestration.reductions import LocalReductions
from ensemblekit.samplers import Balance, Bootstrap, ByGroup, Folds, Goss, Stratified, Subsample, Subspace


def draws(sampler, n_rows, n_members=200, seed=0, **fields):
    fields = {"target": (np.arange(n_rows) % 10 == 0).astype(int), "weight": np.ones((n_rows, 1)), **fields}
    sample = ek.Sample(features=ek.Features(np.zeros((n_rows, 10))), n_classes=2, **fields)
    context = ek.Context(
        task=Task(2),
        weight=np.ones(n_rows),
        reductions=LocalReductions(),
        seed=seed,
        side={"groups": np.arange(n_rows) // 5},
    )
    return [sampler.sample(sample, evolve(context, round=index)) for index in range(n_members)]


@given(st.integers(2, 400), st.integers(0, 2**31))
def test_a_bags_share_of_the_rows(n_rows, seed):
    shares = [len(bag.rows) / n_rows for bag in draws(Bootstrap(), n_rows, seed=seed)]
    assert np.mean(shares) == pytest.approx(1 - (1 - 1 / n_rows) ** n_rows, abs=4 * 0.36 / np.sqrt(200 * n_rows))


def test_drawing_by_weight_follows_the_weights_and_then_forgets_them():
    bags = draws(Bootstrap(by_weight=True), 4, 2000, weight=np.array([[1.0], [2], [5], [0]]))
    assert_allclose(np.mean([bag.counts for bag in bags], axis=0), [0.5, 1, 2.5, 0], atol=0.08)
    assert all(np.allclose(bag.row_weight[bag.rows], 1) for bag in bags)


def test_a_subsample_has_its_exact_size_and_favours_no_row():
    counts = np.array([bag.counts for bag in draws(Subsample(0.3), 20, 2000)])
    assert (set(counts.sum(axis=1)), counts.max()) == ({6}, 1)
    assert_allclose(counts.mean(axis=0), 0.3, atol=0.04)


def test_a_subspace_narrows_the_one_before():
    chosen = {tuple(bag.columns) for bag in draws(Subspace(2), 5, allowed_columns=np.array([1, 4, 7]))}
    assert chosen == {(1, 4), (1, 7), (4, 7)}


def test_stratified_bags_keep_the_classes_shares_and_balanced_ones_equalise_them():
    assert {tuple(np.bincount(bag.target, bag.counts)) for bag in draws(Stratified(0.5), 100)} == {(45, 5)}
    (bag,) = draws(Balance(), 100, 1)
    assert_allclose(np.bincount(bag.target, bag.row_weight), [50, 50])


def test_groups_are_drawn_whole():
    counts = np.array([bag.counts for bag in draws(ByGroup(), 50)]).reshape(200, 10, 5)
    assert (np.ptp(counts, axis=2).max(), set(counts.sum(axis=(1, 2)))) == (0, {50})


def test_folds_hold_out_each_row_once():
    bags = draws(Folds(4), 40, 4)
    assert_array_equal(np.sort(np.concatenate([bag.held_out for bag in bags])), np.arange(40))
    assert all(len(bag.rows) == 30 and not bag.counts[bag.held_out].any() for bag in bags)


def test_goss_keeps_the_large_gradients_and_is_unbiased():
    descent = np.arange(1.0, 101)[:, None]
    bags = draws(Goss(), 100, 1000, descent=descent)
    assert all(bag.counts[80:].all() for bag in bags)
    assert np.mean([len(bag.rows) for bag in bags]) == pytest.approx(30, abs=1.5)
    assert np.mean([bag.counts @ bag.descent for bag in bags]) == pytest.approx(descent.sum(), rel=0.03)
