"""Laws for steps."""

import numpy as np
from attrs import evolve

from ensemblekit import registry
from ensemblekit.contracts import Floats
from ensemblekit.testing.case import Case, Law, is_close, require, require_close


def descent(case: Case) -> None:
    loss, problem = registry.resolve("loss", case.recipe.loss), case.problem
    if not loss.has_value or "scores" not in loss.gives:
        return
    ensemble = case.fit(case.model(recipe__learning_rate=0.1)).ensemble_
    context = problem.context()

    def total_loss(scores: Floats) -> float:
        return float((problem.weight @ loss.value(problem.loss_target, scores, context)).sum())

    before = total_loss(problem.zero_scores(loss) + ensemble.start)
    after = total_loss(ensemble.scores(problem.features()))
    require(after < before, f"the training loss goes from {before:.6g} to {after:.6g} instead of falling")


def learning_rate(case: Case) -> None:
    models = [case.fit(case.model(recipe__learning_rate=rate)) for rate in (0.1, 0.2)]
    slow, fast = (np.append(case.predict(model), model.estimator_weights_) for model in models)
    require(slow.shape != fast.shape or not is_close(slow, fast), "it ignores round.learning_rate")


def warm_start(case: Case) -> None:
    model = case.fit(case.model(recipe=evolve(case.recipe, n_estimators=1), warm_start=True))
    continued = case.fit(model.set_params(recipe=case.recipe))
    fault = "a warm start differs from one fit; take and advance may depend only on their arguments"
    require_close(case.predict(continued), case.predict(case.fit()), fault)


LAWS: list[Law] = [descent, learning_rate, warm_start]
