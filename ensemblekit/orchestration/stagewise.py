"""Forward stagewise fitting: one member at a time, each fitted to what the earlier ones left."""

import math
from typing import NamedTuple

import numpy as np
from attrs import evolve

from ensemblekit.contracts import (
    Combiner,
    Context,
    Floats,
    Learner,
    Loss,
    Member,
    Move,
    PluginError,
    Round,
    Sample,
    Sampler,
    Step,
    Task,
    label_codes,
)
from ensemblekit.contracts.values import changed
from ensemblekit.kernels import read_only
from ensemblekit.orchestration.ensemble import Ensemble
from ensemblekit.orchestration.members import draw, fit_member
from ensemblekit.orchestration.residuals import Residuals, as_classes
from ensemblekit.orchestration.run import Outcome, Rowset, Run
from ensemblekit.orchestration.stopping import EarlyStopping, Monitor, loss_target

MAX_REJECTIONS = 1000  # in a row; a step should give up long before


class StagewisePlan(NamedTuple):
    """A stagewise recipe with its names looked up."""

    learner: Learner
    loss: Loss
    samplers: list[Sampler]
    step: Step
    combiner: Combiner
    n_estimators: int
    learning_rate: float
    is_label: bool
    from_zero: bool
    stopping: EarlyStopping | None

    def learner_task(self, task: Task) -> Task:
        return Task(task.n_classes) if self.is_label else Task(0, self.loss.n_scores(task))


def run_stagewise(plan: StagewisePlan, data: Rowset, run: Run) -> Outcome:
    fit = _Fit(plan, data, run)
    while not fit.stop and len(fit.members) < plan.n_estimators:
        _one_round(plan, fit)  # on its own, so that its arrays are freed before the next round makes new ones
    return fit.outcome()


def _one_round(plan: StagewisePlan, fit: _Fit) -> None:
    context = changed(fit.data.context, round=fit.rounds)
    residuals = fit.residuals.at(fit.scores, context)
    sample = draw(plan.samplers, residuals, context)
    member = fit.new_member(sample, context)
    move = fit.step(member, sample, residuals, context)
    fit.apply(move, context)


class _Fit:
    """The state of one stagewise fit."""

    def __init__(self, plan: StagewisePlan, data: Rowset, run: Run) -> None:
        self.plan, self.run, validation = plan, run, run.validation
        for rows in filter(None, (data, validation)):
            numbered = evolve(rows.context, row_numbers=rows.sample.features.row_numbers)
            plan.loss.check_target(loss_target(rows.sample), numbered)
        if plan.stopping and not validation:
            data, validation = plan.stopping.split(data)
        self.data, self.y = data, loss_target(data.sample)
        needs_curvature = any(
            part.needs.get("loss") == "curvature" for part in (plan.learner, plan.step, *plan.samplers)
        )
        self.residuals = Residuals(plan.loss, data.sample, self.y, needs_curvature, data.context)
        self.learner_task = plan.learner_task(data.context.task)
        self.begun = run.previous or self._empty_ensemble()
        self.scores = self._starting_scores(self.begun.start)
        self.monitor = Monitor(
            self.begun, plan.loss, plan.stopping, validation, run, plan.n_estimators, data.context.deadline
        )
        self.members: list[Member] = []
        self.weights: list[float] = []
        self.rounds, self.restart, self.rejections = self.begun.rounds, self.begun.restart, 0
        self.stop: str | None = None
        self.failed = False
        self._replay(self.begun)

    def new_member(self, sample: Sample, context: Context) -> Member:
        task = self.learner_task
        context = context.nested(task=task)
        if not self.plan.is_label:
            return fit_member(self.plan.learner, sample, context)
        member = fit_member(self.plan.learner, as_classes(sample), context)
        return member.as_label(label_codes(task.n_classes, self.scores.shape[1]))

    def step(self, member: Member, sample: Sample, unsampled: Sample, context: Context) -> Move:
        plan = self.plan
        round = Round(
            member=member,
            sample=sample,
            unsampled=unsampled,
            loss=plan.loss,
            y=self.y,
            scores=read_only(self.scores),
            learning_rate=plan.learning_rate,
            is_label=plan.is_label,
            weights=self.weights,
            rejections=self.rejections,
        )
        try:
            move = plan.step.take(round, context)
        except PluginError as error:
            raise PluginError(
                f"{error} The step was {plan.step!r}, the loss {plan.loss!r} and the learner {plan.learner!r}."
            ) from error
        if not isinstance(move, Move) or not math.isfinite(move.weight):
            raise PluginError(f"The step {plan.step!r} must return a Move with a finite weight.")
        return move

    def apply(self, move: Move, context: Context) -> None:
        self.rounds, self.failed = self.rounds + 1, move.failed and not self.members
        self.rejections = self.rejections + 1 if move.member is None else 0
        self.stop = move.stop or (
            f"{MAX_REJECTIONS} members in a row were rejected" if self.rejections == MAX_REJECTIONS else None
        )
        if move.member is not None:
            self.plan.step.advance(self.scores, move.member, move.weight, self.data.sample.features, self.y, context)
            reason = self._keep(move.member, move.weight, {**move.notes, **self._training_loss()})
            self.stop = self.stop or reason
        if move.restart:
            self.scores, self.restart = self._starting_scores(self.begun.start), len(self.members)

    def outcome(self) -> Outcome:
        size, monitor = self.monitor.best_size, self.monitor
        ensemble = evolve(
            self.begun,
            members=tuple(self.members[:size]),
            weights=np.array(self.weights[:size]),
            history=monitor.history,
            stop_reason=self.stop,
            failed=self.failed,
            rounds=self.rounds - (len(self.members) - size),
            restart=min(self.restart, size),
        )
        if not monitor.validation or not self.run.wants_held_out or self.run.n_stale:
            return Outcome(ensemble)
        return Outcome(ensemble, monitor.validation.sample, ensemble.predict(monitor.validation.sample.features))

    def _keep(self, member: Member, weight: float, notes: dict[str, float]) -> str | None:
        self.members.append(member.detached())
        self.weights.append(float(weight))
        return self.monitor.record(member, weight, notes)

    def _training_loss(self) -> dict[str, float]:
        """It costs a pass over the rows, so it is computed only if someone is watching."""
        is_watched = self.run.wants_training_loss and self.plan.loss.has_value and "scores" in self.plan.loss.gives
        return {"training_loss": self.monitor.mean_loss(self.data, self.scores)} if is_watched else {}

    def _replay(self, ensemble: Ensemble) -> None:
        features, context = self.data.sample.features, self.data.context
        for index, (member, weight) in enumerate(zip(ensemble.members, ensemble.weights, strict=True)):
            if index >= ensemble.restart:
                self.plan.step.advance(self.scores, member, weight, features, self.y, changed(context, round=index))
            self._keep(member, weight, {name: values[index] for name, values in ensemble.history.items()})

    def _empty_ensemble(self) -> Ensemble:
        loss, context = self.plan.loss, self.data.context
        start = np.zeros(loss.n_scores(context.task))
        if not self.plan.from_zero:
            best = np.asarray(loss.start(self.y, np.ascontiguousarray(self._starting_scores(start)), context), float)
            if best.size != len(start) or not np.isfinite(best).all():
                raise PluginError(f"The start of {loss!r} must be {len(start)} finite numbers, not {best}.")
            start = best.reshape(-1)
        return Ensemble(
            members=(),
            weights=np.empty(0),
            combiner=self.plan.combiner,
            start=start,
            link=loss.link(context.task),
            averages=False,
            has_offset=context.task.has_offset,
            seed=context.seed,
        )

    def _starting_scores(self, start: Floats) -> Floats:
        scores = np.full((len(self.y), len(start)), start, order="F")  # each score's rows together, for its own tree
        offset = self.data.sample.features.offset
        if self.data.context.task.has_offset and offset is not None:
            scores += offset[:, None]
        return scores
