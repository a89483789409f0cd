"""Recipes: immutable values that name their parts."""

from abc import abstractmethod
from collections.abc import Iterator
from time import monotonic
from typing import Any, Literal

import numpy as np
from attrs import evolve, field, frozen

from ensemblekit import registry
from ensemblekit.contracts import (
    Context,
    Features,
    Learner,
    Member,
    Part,
    RecipeError,
    Sample,
    integer,
    number,
    one_of,
    part_field,
)
from ensemblekit.contracts.validators import accepting
from ensemblekit.orchestration.compatibility import Setting, check_needs, task_setting
from ensemblekit.orchestration.ensemble import Ensemble
from ensemblekit.orchestration.members import draw
from ensemblekit.orchestration.parallel import ParallelPlan, run_parallel
from ensemblekit.orchestration.run import Outcome, Rowset, Run
from ensemblekit.orchestration.stagewise import StagewisePlan, run_stagewise
from ensemblekit.orchestration.stopping import EarlyStopping
from ensemblekit.orchestration.weighing import run_weighed

DEFAULT_SIZE = 100
MAX_NESTING = 16


class Recipe(Learner):
    """An ensemble, described by its parts. It is also a learner, so recipes nest."""

    __slots__ = ()

    @abstractmethod
    def run(self, data: Rowset, run: Run) -> Outcome:
        """Fit the ensemble to all these rows, after `prepare`."""

    @property
    def stops_early(self) -> bool:
        """Whether the fit watches validation rows."""
        return False

    def __attrs_post_init__(self) -> None:
        if _nesting(self) > MAX_NESTING:
            raise RecipeError(f"Recipes can be nested at most {MAX_NESTING} deep.")

    def validated_on(self, sample: Sample, context: Context) -> Learner:
        return _Validated(self, Rowset(sample, context)) if "validation" in self.gives else self

    def fit(self, sample: Sample, context: Context, validation: Rowset | None = None) -> Member:
        """As a member, fit the bag, with its counts as weights. Without `validation`, stop on the held-out rows."""
        whole, weight = Rowset(sample, context), np.zeros(len(sample.target))
        weight[sample.rows] = sample.bag_weight
        is_plain = (
            sample.counts is None and sample.curvature is None and sample.descent is None and sample.factor is None
        )
        bag = whole if is_plain else Rowset(evolve(sample, counts=None), context).take(np.flatnonzero(weight))
        if not is_plain:
            weight = weight[weight > 0]
            bag = Rowset(evolve(bag.sample, weight=weight[:, None]), evolve(bag.context, weight=weight))
        if not validation and self.stops_early and len(sample.held_out):
            validation = whole.take(sample.held_out)
        return self.run(bag, Run(validation=validation)).ensemble


@frozen(eq=False)
class _Validated(Learner):
    recipe: Recipe
    validation: Rowset

    def fit(self, sample: Sample, context: Context) -> Member:
        return self.recipe.fit(sample, context, self.validation)


@frozen(kw_only=True, repr=False)
class Stagewise(Recipe):
    """Members are fitted one after another, each to the negative gradient of a loss.

    A part is a registered name or an instance.

    Attributes:
        learner: What fits each member. It may be a recipe, or any scikit-learn estimator.
        loss: What is minimised.
        sampler: None, one sampler, or a list that is applied in order.
        step: What weighs each new member.
        combiner: What merges the members.
        n_estimators: The most members.
        learning_rate: What each member's weight is multiplied by.
        output: `"value"` for members that give real scores, `"label"` for members that each name a class.
        init: `"constant"` starts from the best constant, `"zero"` from zero.
        early_stopping: True, False, or an `EarlyStopping`.

    >>> Stagewise(learner="stump", loss="exponential", sampler="reweight", output="label", init="zero")
    Stagewise(learner='stump', loss='exponential', sampler='reweight', output='label', init='zero')
    """

    learner: Any = part_field("learner")
    loss: Any = part_field("loss")
    sampler: Any = part_field("sampler", None)
    step: Any = part_field("step", registry.DEFAULT_STEP)
    combiner: Any = part_field("combiner", registry.DEFAULT_STAGEWISE_COMBINER)
    n_estimators: int = field(default=DEFAULT_SIZE, validator=integer(1))
    learning_rate: float = field(default=1.0, validator=number(0, exclusive=True))
    output: Literal["value", "label"] = field(default="value", validator=one_of("value", "label"))
    init: Literal["constant", "zero"] = field(default="constant", validator=one_of("constant", "zero"))
    early_stopping: EarlyStopping | bool | None = field(
        default=False,
        validator=accepting(lambda value: isinstance(value, EarlyStopping), "an EarlyStopping", True, False, None),
    )

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"offset", "validation"} if self.stops_early else {"offset"})

    @property
    def stops_early(self) -> bool:
        return bool(self.early_stopping)

    def prepare(self, features: Features, context: Context) -> None:
        plan = self._plan()
        others = [plan.loss, *plan.samplers, plan.step, plan.combiner]
        settings = {"task": task_setting(context.task), "output": self._output_setting()}
        check_needs(others, [plan.learner, *others], settings, "Stagewise")
        if plan.is_label and not context.task.n_classes:
            raise RecipeError("output='label' needs classes to predict. For regression use output='value'.")
        if "fitted" in plan.combiner.gives:
            raise RecipeError(
                f"The combiner {plan.combiner!r} needs a Parallel recipe. Leave it out of a Stagewise one."
            )
        task = plan.learner_task(context.task)
        asked = self._output_setting()._replace(gives=task_setting(task).gives)
        asked = asked if context.task.n_classes else task_setting(task)
        check_needs([plan.learner], others, {**settings, "task": asked}, "Stagewise")
        plan.learner.prepare(features, evolve(context, task=task))

    def run(self, data: Rowset, run: Run) -> Outcome:
        return run_stagewise(self._plan(), data, run)

    def sized_like(self, member: Member) -> Learner:
        assert isinstance(member, Ensemble)
        return evolve(self, early_stopping=False, n_estimators=max(1, len(member.members)))

    def _plan(self) -> StagewisePlan:
        stopping = self.early_stopping
        return StagewisePlan(
            learner=registry.resolve("learner", self.learner),
            loss=registry.resolve("loss", self.loss),
            samplers=_resolve_all("sampler", self.sampler),
            step=registry.resolve("step", self.step),
            combiner=registry.resolve("combiner", self.combiner),
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            is_label=self.output == "label",
            from_zero=self.init == "zero",
            stopping=stopping if isinstance(stopping, EarlyStopping) else EarlyStopping() if stopping else None,
        )

    def _output_setting(self) -> Setting:
        other = "value" if self.output == "label" else "label"
        return Setting(f"Stagewise(output={self.output!r})", frozenset({self.output}), f"output={other!r}")


@frozen(kw_only=True, repr=False)
class Parallel(Recipe):
    """Members are fitted independently, each to its own sample of the target.

    A part is a registered name or an instance.

    Attributes:
        learner: What fits each member, or a list of unlike ones that the members take in turn. Each may be a recipe,
            or any scikit-learn estimator.
        sampler: None, one sampler, or a list that is applied in order.
        combiner: What merges the members.
        n_estimators: The number of members: by default 100, or one for each learner of a list. Under the `blend`
            combiner, it is one for each learner in each fold.
        time_budget: Under the `blend` combiner, the seconds after which training ends with the members that it has.

    >>> Parallel(learner="cart", sampler=["bootstrap", "subspace"], combiner="vote")
    Parallel(learner='cart', sampler=('bootstrap', 'subspace'), combiner='vote')
    """

    learner: Any = part_field("learner")
    sampler: Any = part_field("sampler", None)
    combiner: Any = part_field("combiner", registry.DEFAULT_PARALLEL_COMBINER)
    n_estimators: int | None = field(default=None, validator=integer(1, None))
    time_budget: float | None = field(default=None, validator=number(0, np.inf, None, exclusive=True))

    @property
    def gives(self) -> frozenset[str]:
        plan = self._plan()
        if "weighs" in plan.combiner.gives:  # the members' offsets would be scaled along with them
            return frozenset()
        given = [learner.gives for learner in plan.learners]
        return frozenset({"offset"}).intersection(*given) | (frozenset().union(*given) & {"validation"})

    def prepare(self, features: Features, context: Context) -> None:
        plan = self._plan()
        if "weighs" in plan.combiner.gives and not plan.samplers:
            raise RecipeError(f"The combiner {plan.combiner!r} needs held-out rows. Add a sampler, such as 'folds'.")
        if "weighs" not in plan.combiner.gives and self.time_budget:
            raise RecipeError("time_budget needs combiner='blend'. To end another fit early, use a callback.")
        output = Setting("Parallel", frozenset({"value", "shares"} if context.task.n_classes else {"value"}))
        for learner in plan.learners:
            parts = [learner, *plan.samplers, plan.combiner]
            check_needs(parts, parts, {"task": task_setting(context.task), "output": output}, "Parallel")
        for learner in plan.learners:
            learner.prepare(features, context)

    def run(self, data: Rowset, run: Run) -> Outcome:
        plan = self._plan()
        if "weighs" not in plan.combiner.gives:
            if run.validation:
                plan = plan._replace(learners=[learner.validated_on(*run.validation) for learner in plan.learners])
            return run_parallel(plan, data, run)
        if self.time_budget:
            deadline = min(monotonic() + self.time_budget, data.context.deadline or np.inf)
            data = Rowset(data.sample, evolve(data.context, deadline=deadline))
        return run_weighed(plan, data, run, self.n_estimators)

    def samples(self, data: Rowset, n_members: int) -> Iterator[Sample]:
        """Each member's sample, drawn again as the fit on these rows drew it."""
        samplers = self._plan().samplers
        return (draw(samplers, data.sample, evolve(data.context, round=index)) for index in range(n_members))

    def _plan(self) -> ParallelPlan:
        learners = _resolve_all("learner", self.learner)
        if not learners:
            raise RecipeError("Parallel needs at least one learner.")
        size = self.n_estimators or (len(learners) if isinstance(self.learner, tuple) else DEFAULT_SIZE)
        return ParallelPlan(
            learners, _resolve_all("sampler", self.sampler), registry.resolve("combiner", self.combiner), size
        )


def _nesting(part: Any) -> int:
    inner = part if isinstance(part, tuple) else part.get_params(deep=False).values() if isinstance(part, Part) else ()
    return isinstance(part, Recipe) + max(map(_nesting, inner), default=0)


def _resolve_all(kind: str, parts: Any) -> list[Any]:
    listed = parts if isinstance(parts, tuple) else () if parts is None else (parts,)
    return [registry.resolve(kind, part) for part in listed]
