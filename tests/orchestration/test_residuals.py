import numpy as np
from attrs import field, frozen
from numpy.testing import assert_allclose, assert_array_equal

import ensemblekit as ek
from ensemblekit.learners import Cart


@frozen(eq=False)
class Keeping(ek.Learner):
    """Keeps a view of every response, as a learner of neighbours would, beside a copy."""

    views: list = field(factory=list)
    copies: list = field(factory=list)

    def fit(self, sample, context):
        self.views.append(sample.weighted_response[::2, 0])
        self.copies.append(self.views[-1].copy())
        return Cart(max_depth=2).fit(sample, context)


def test_a_later_round_never_overwrites_a_response_that_a_part_has_kept(amounts):
    learner = Keeping()
    ek.EnsembleRegressor(ek.Stagewise(learner=learner, loss="squared", step="constant", n_estimators=4)).fit(*amounts)
    assert len({view.tobytes() for view in learner.views}) == 4
    assert_array_equal(learner.views, learner.copies)


@frozen
class Deepening(ek.Learner):
    """A new tree learner in each round, which Python may well put where the last one was."""

    def fit(self, sample, context):
        return Cart(max_depth=1 + context.path[-1]).fit(sample, context)


def test_learners_made_during_a_fit_keep_their_own_limits(amounts):
    recipe = ek.Parallel(learner=Deepening(), n_estimators=4)
    members = ek.EnsembleRegressor(recipe, n_jobs=1).fit(*amounts).members_
    assert [len(tree.values) for tree in members] == [2, 4, 8, 16]


def test_a_step_that_multiplies_leaf_numbers_is_not_hurt_by_their_compact_form(two_classes):
    """Real AdaBoost numbers each leaf's classes as 2 * leaf + class, which would overflow a byte."""
    X, y = two_classes[0], np.random.default_rng(0).integers(2, size=400)
    stagewise = {"loss": "exponential", "sampler": "reweight", "step": "per_leaf", "n_estimators": 1, "init": "zero"}
    model = ek.EnsembleClassifier(ek.Stagewise(learner=Cart(max_leaf_nodes=80), learning_rate=1, **stagewise)).fit(X, y)
    _, leaves = np.unique(model.apply(X).ravel(), return_inverse=True)
    shares = np.bincount(leaves, y) / np.bincount(leaves)
    assert leaves.max() == 79
    assert_allclose(model.predict_proba(X)[:, 1], shares[leaves], atol=1e-3)
