"""The law that a member's formula gives its outputs, which learners and combiners share."""

from contextlib import suppress

import numpy as np

from ensemblekit.contracts import Features, Floats, Formula, Member, NotTreesError, top_class
from ensemblekit.testing.case import require_close


def require_true_formula(member: Member, features: Features, n_outputs: int) -> None:
    with suppress(NotTreesError):
        stated = _evaluated(member.formula(), features)
        require_close(stated, member.outputs(features, n_outputs), "formula gives other outputs than the model does")


def _evaluated(formula: Formula, features: Features) -> Floats:
    if formula.combined_by:
        raise NotTreesError
    scores = np.tile(formula.constant.astype(float), (len(features), 1))
    if formula.tree is not None:
        scores += formula.tree.predict(features)
    if formula.waves is not None:
        scores += formula.waves.predict(features)
    if formula.has_offset and features.offset is not None:
        scores += features.offset[:, None]
    outputs = [_evaluated(term.formula, features) for term in formula.terms]
    if formula.quantile is None:
        for own, (_, weight, output) in zip(outputs, formula.terms, strict=True):
            scores[:, slice(None) if output is None else [output]] += weight * own
    else:
        weights = np.array([term.weight for term in formula.terms])
        scores += np.quantile(outputs, formula.quantile - 1e-12, axis=0, method="inverted_cdf", weights=weights)
    linked = formula.link(scores)
    return linked if formula.codes is None else formula.codes[top_class(linked)]
