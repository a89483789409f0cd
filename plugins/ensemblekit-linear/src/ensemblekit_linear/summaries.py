"""Reading a fitted model as coefficients by column name."""

from collections import Counter
from typing import Any

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Floats, RecipeError
from ensemblekit_linear.additive import Additive
from ensemblekit_linear.bases import Curve, Levels

Effect = float | Floats  # an array has one value for each score


@frozen(eq=False)
class Summary:
    """A model's scores, before the link, as a sum of effects. Columns that it never chose are left out.

    Attributes:
        intercept: The score where all other effects are 0.
        coefficients: A slope under a column's name. What a level adds, under `"name=level"`. What a missing value
            adds in place of the column's other effects, under `"name is missing"`, if training had any.
        curves: For each spline, its knots and what it adds at each.
        shares: For each column, the share of the members that chose it.
    """

    intercept: Effect
    coefficients: dict[str, Effect]
    curves: dict[str, tuple[Floats, Floats]]
    shares: dict[str, float]

    def __str__(self) -> str:
        rows = [(name, _text(effect)) for name, effect in [("intercept", self.intercept), *self.coefficients.items()]]
        for name, (_, effects) in self.curves.items():
            rows.append((name, f"a curve from {_text(effects.min(axis=0))} to {_text(effects.max(axis=0))}"))
        width = max(len(name) for name, _ in rows)
        return "\n".join(f"{name:{width}}  {text}" for name, text in rows)


def summary(model: Any) -> Summary:
    """Summarise a fitted estimator that adds up or averages `linear` or `spline` members."""
    whole, columns = _as_one_member(model), model.schema_.columns
    names = [str(column.name) if model.schema_.has_names else f"x{index}" for index, column in enumerate(columns)]
    intercept, curves = whole.intercept + model.ensemble_.start, {}
    coefficients: dict[str, Floats] = {}
    for term in sorted(whole.terms, key=lambda term: term.basis.column):
        basis, cells, name = term.basis, term.coefficients, names[term.basis.column]
        missing = cells[-1]
        if isinstance(basis, Levels):
            levels = zip(columns[basis.column].labels, cells[:-1], strict=True)
            coefficients |= {f"{name}={level}": effect for level, effect in levels}
        elif isinstance(basis, Curve):
            effects = term.at(np.array(basis.knots))
            curves[name] = np.array(basis.knots), effects[:, 0] if effects.shape[1] == 1 else effects
        else:
            at_zero = term.at(np.zeros(1))[0]
            intercept, missing, coefficients[name] = intercept + at_zero, missing - at_zero, cells[1] / basis.scale
        if basis.has_missing:
            coefficients[f"{name} is missing"] = missing
    chosen = Counter(names[term.basis.column] for member in model.members_ for term in member.terms)
    shares = {name: count / len(model.members_) for name, count in chosen.most_common()}
    return Summary(_plain(intercept), {name: _plain(effect) for name, effect in coefficients.items()}, curves, shares)


def _as_one_member(model: Any) -> Additive:
    members, ensemble = model.members_, model.ensemble_
    if not members:
        return Additive(np.zeros_like(ensemble.start), ())
    ballots = [ensemble.combiner.ballot(member, len(ensemble.start)) for member in members]
    if not ensemble.is_sum or not all(isinstance(ballot, Additive) for ballot in ballots):
        raise RecipeError("summary needs a model that adds up or averages the values of 'linear' or 'spline' members.")
    whole = Additive.bundle(ballots, ensemble.from_sum(ensemble.weights, ensemble.weights.sum()))
    if len({term.basis.column for term in whole.terms}) < len(whole.terms):
        raise RecipeError("summary needs one kind of term for each column, but this model mixes learners or datasets.")
    return whole


def _plain(effect: Floats) -> Effect:
    return float(effect[0]) if len(effect) == 1 else effect


def _text(effect: Effect) -> str:
    return " ".join(f"{value:+.3g}" for value in np.atleast_1d(effect))
