"""How a classifier's members vote: margins, strength and correlation, and what independence would give."""

from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts import DataError, Floats, Ints
from ensemblekit.diagnostics.members import judged_rows, member_votes, require_classifier
from ensemblekit.orchestration import Stagewise


class Strength(NamedTuple):
    """Breiman's measures of a vote.

    Attributes:
        strength: The mean margin of the members' votes, *s*.
        correlation: The mean correlation between two members' own margins.
        bound: `correlation * (1 - s²) / s²`, which the error can't exceed; infinite unless *s* is positive.
        error: The share of rows on which the true class doesn't win the vote outright.

    >>> Strength(strength=0.5, correlation=0.1, bound=0.3, error=0.04).bound
    0.3
    """

    strength: float
    correlation: float
    bound: float
    error: float


class VoteError(NamedTuple):
    """The error of an equal vote among the first 1, 2, … members. Ties are shared out evenly.

    Attributes:
        real: (members,): as they do vote.
        independent: (members,): if each kept its error rate, but erred independently of the others. With more than
            two classes this is an upper bound, since wrong votes may be split.

    >>> VoteError(real=np.array([0.3, 0.28]), independent=np.array([0.3, 0.3])).real[-1].item()
    0.28
    """

    real: Floats
    independent: Floats


def margins(model: Any, X: Any, y: Any) -> Floats:
    """(rows,): the true class's share less the largest other share, from -1 to 1. Below 0 the model is wrong.

    The shares are the weighted votes where members output labels, as in AdaBoost, and otherwise the probabilities.

    >>> from ensemblekit import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> margins(AdaBoostClassifier(n_estimators=3).fit(X, y), X, y)[[0, 3, 6]].round(3)
    array([0.176, 0.288, 0.536])
    """
    features, truth = judged_rows(model, X, y, None)
    require_classifier(model)
    recipe, ensemble = model.recipe_, model.ensemble_
    has_labels = isinstance(recipe, Stagewise) and recipe.output == "label"
    if has_labels and ensemble.is_sum and not (ensemble.start.any() or ensemble.has_offset):
        shares = _vote_shares(member_votes(model, features), _influence(model), model.n_classes_)
    else:
        shares = ensemble.predict(features)
    return _margins_and_rivals(shares, truth.y)[0]


def strength(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Strength:
    """The strength and correlation of a classifier's members, and Breiman's bound on the error of their vote.

    Pass rows that the model was not fitted to. Each member casts one hard vote, with its weight in the model.

    >>> from sklearn.datasets import load_breast_cancer
    >>> from ensemblekit import RandomForestClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> found = strength(RandomForestClassifier(random_state=0).fit(X[::2], y[::2]), X[1::2], y[1::2])
    >>> found.error < found.bound < 0.5 < found.strength
    True
    """
    features, truth = judged_rows(model, X, y, sample_weight)
    votes, influence = member_votes(model, features), _influence(model)
    margin, rival = _margins_and_rivals(_vote_shares(votes, influence, model.n_classes_), truth.y)
    mean = truth.mean(margin)
    own_margins = ((own == truth.y).astype(float) - (own == rival) for own in votes)
    spread = float(influence @ [np.sqrt(truth.mean((own - truth.mean(own)) ** 2)) for own in own_margins])
    # Margins that never vary have no correlation to speak of.
    correlation = truth.mean((margin - mean) ** 2) / spread**2 if spread > 1e-12 else 0.0
    bound = correlation * max(1 - mean**2, 0) / mean**2 if mean > 0 else np.inf
    return Strength(mean, correlation, bound, truth.mean(margin <= 1e-12))


def vote_error(model: Any, X: Any, y: Any, sample_weight: Any = None) -> VoteError:
    """The error of the members' vote as it grows, beside the error that independent members would have.

    >>> from sklearn.datasets import load_breast_cancer
    >>> from ensemblekit import BaggingClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = BaggingClassifier(n_estimators=25, random_state=0).fit(X[::2], y[::2])
    >>> real, independent = vote_error(model, X[1::2], y[1::2])
    >>> bool(independent[-1] < 0.001 < real[-1])
    True
    """
    features, truth = judged_rows(model, X, y, sample_weight)
    votes, rows = member_votes(model, features), np.arange(len(features))
    counts, real = np.zeros((model.n_classes_, len(rows)), np.int32), []
    for own in votes:
        counts[own, rows] += 1
        is_top = counts == counts.max(axis=0)
        real.append(truth.mean(1 - is_top[truth.y, rows] / is_top.sum(axis=0)))
    errors = np.minimum([truth.mean(own != truth.y) for own in votes], 1)
    return VoteError(np.array(real), independent_vote_error(errors))


def independent_vote_error(errors: Any) -> Floats:
    """(members,): the chance that most of the first 1, 2, … independent members are wrong. A tie counts half.

    Args:
        errors: Each member's error rate. If they are equal, the result is a binomial tail.

    >>> independent_vote_error([0.3, 0.3, 0.3]).round(3)
    array([0.3  , 0.3  , 0.216])
    """
    rates = np.asarray(errors, float)
    if rates.ndim != 1 or not np.all((rates >= 0) & (rates <= 1)):
        raise DataError("errors must be a list with one error rate from 0 to 1 for each member.")
    chances, result = np.ones(1), np.empty(len(rates))  # the chance of each number of wrong votes
    for size, rate in enumerate(rates, 1):
        chances = np.convolve(chances, [1 - rate, rate])
        result[size - 1] = np.sum(chances * np.heaviside(np.arange(size + 1) - size / 2, 0.5))
    return result


def _influence(model: Any) -> Floats:
    weights = np.abs(model.estimator_weights_)
    shares: Floats = weights / weights.sum()
    return shares


def _vote_shares(votes: Ints, influence: Floats, n_classes: int) -> Floats:
    shares = np.zeros((votes.shape[1], n_classes))
    rows = np.arange(votes.shape[1])
    for own, weight in zip(votes, influence, strict=True):
        shares[rows, own] += weight
    return shares


def _margins_and_rivals(shares: Floats, y: Ints) -> tuple[Floats, Ints]:
    rows = np.arange(len(y))
    rivals = np.where(np.arange(shares.shape[1]) == y[:, None], -np.inf, shares).argmax(axis=1)
    return np.clip(shares[rows, y] - shares[rows, rivals], -1, 1), rivals
