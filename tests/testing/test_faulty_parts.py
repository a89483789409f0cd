"""Each check fails on a part that is wrong in its way, and says how."""

import itertools
import math
import statistics

import numpy as np
import pytest
from attrs import evolve, frozen

from ensemblekit import Combiner, Criterion, LeafMember, Learner, Link, Loss, Member, Move, Parallel, Sampler
from ensemblekit.combiners import Mean, Median
from ensemblekit.contracts import Formula
from ensemblekit.criteria import SquaredError
from ensemblekit.losses import FunctionLoss, Huber, Logistic, Squared
from ensemblekit.steps import Constant
from ensemblekit.testing import ConformanceError, checks_for, make_problem
from ensemblekit.testing.laws import OWN_LAWS, every_part


def variant(base, **attributes):
    return type("Faulty", (base,), attributes)()


@frozen(eq=False)
class Level(Member):
    value: np.ndarray

    def predict(self, features):
        return np.tile(self.value, (len(features), 1))


@frozen(eq=False)
class Plane(Member):
    slopes: np.ndarray

    def predict(self, features):
        return features.values @ self.slopes


class OneLeaf(LeafMember):
    def __init__(self, values):
        self.values = values

    def leaves(self, features):
        return np.zeros(len(features), int)

    def with_values(self, values):
        self.values = values
        return self


class Average(Learner):
    member = Level

    def fit(self, sample, context):
        return self.member(np.average(sample.bag().response, 0, sample.bag_weight))


def average_with(**methods):
    return variant(Average, member=type("FaultyMember", (Level,), methods))


def least_squares(weight_of):
    def fit(self, sample, context):
        root = np.sqrt(weight_of(sample))[:, None]
        return Plane(np.linalg.lstsq(sample.features.values * root, sample.response * root)[0])

    return variant(Learner, fit=fit)


def sampler(sample, **attributes):
    return variant(Sampler, sample=lambda self, given, context: sample(given, context), **attributes)


def criterion(gain):
    return variant(Criterion, gain=staticmethod(gain))


def shuffle_in_place(sample, context):
    context.rng.shuffle(sample.rows)
    return sample


def subtract_in_place(self, y, scores, context):
    scores -= y
    return scores


def uncompilable(left_weight, left, weight, total, settings):
    return statistics.mean(left)


class WithoutFields(Squared):
    def __init__(self):
        self.__dict__["scale"] = 2


class Forgetful(Mean):
    def __reduce__(self):
        return Largest, ()


class Largest(Combiner):
    def combine(self, outputs, weights):
        return outputs.max(axis=0)


CALLS = itertools.count(1)
UNSEEDED = sampler(lambda sample, _: sample.with_rows(np.random.default_rng(next(CALLS)).integers(100, size=100)))

FAULTS = [
    ("declaration", variant(Squared, scope="rows"), "scope must be one of"),
    ("declaration", WithoutFields(), "holds .'scale'."),
    ("declaration", variant(Squared, gives={"scores"}), "frozenset"),
    ("declaration", variant(Squared, needs={"learners": "leaves"}), "no recipe and problem meet its needs"),
    ("fitting", criterion(uncompilable), "numba can't compile"),
    ("determinism", UNSEEDED, "context.rng"),
    ("determinism", Parallel(learner="stump", sampler=UNSEEDED, n_estimators=2), "context.rng"),
    ("pickling", FunctionLoss(lambda y, scores: scores - y), "pickle"),
    ("pickling", Forgetful(), "unpickled model differs"),
    ("saving", Average(), "ensemblekit_members"),
    # Losses
    ("shapes", variant(Squared, gradient=lambda _, y, s, c: (s - y).T), "gradient .* has shape"),
    ("shapes", variant(Squared, value=lambda _, y, s, c: ((s - y) ** 2).sum()), "value has shape"),
    ("shapes", variant(Squared, curvature=lambda *_: np.nan), "curvature is NaN"),
    ("shapes", variant(Squared, gradient=subtract_in_place), "must not change its inputs"),
    ("shapes", variant(Logistic, link=lambda *_: Link()), "1 columns for 2 classes"),
    ("gradient", variant(Squared, gradient=lambda _, y, s, c: 1.01 * (s - y)), "not the derivative of its value"),
    ("curvature", variant(Squared, curvature=lambda *_: 2.0), "not the derivative of its gradient"),
    ("curvature", variant(Logistic, curvature=lambda _, y, s, c: s), "can't be negative"),
    ("curvature", FunctionLoss(lambda y, scores: np.sign(scores - y)), "nowhere positive"),
    ("fast_paths", variant(Squared, derivatives=lambda _, y, s, c: (y - s, 1.0)), "derivatives and gradient"),
    ("fast_paths", variant(Logistic, label_weight=lambda *_: 0.1), "label_weight and line_search"),
    ("weights", variant(Squared, gradient=lambda _, y, s, c: (s - y) * c.weight[:, None]), "applies again"),
    ("start", variant(Squared, start=lambda _, y, s, c: (y - s).mean(axis=0)), "weighted loss is least"),
    ("start", variant(Squared, start=lambda _, y, s, c: [c.mean(y[:, 0])]), "given an offset"),
    ("start", variant(Huber, start=lambda *_: [-9.0]), "raises the loss"),
    ("best_shift", variant(Squared, best_shift=lambda *_: np.zeros(3)), "weighted loss is least"),
    ("line_search", variant(Squared, line_search=lambda *_: 1.0), "weighted loss is least"),
    ("scope", variant(Huber, scope="row"), "depends on other rows"),
    ("scope", variant(Huber, scope="group"), "depends on other groups"),
    # Learners
    ("shapes", average_with(predict=lambda self, features: self.value), "returned shape"),
    ("shapes", average_with(predict=lambda _, f: f.values[:, 0] - f.values.mean()), "predicted with it"),
    ("rows", least_squares(lambda sample: sample.row_weight), "outside the bag"),
    ("columns", least_squares(lambda sample: sample.row_weight), "outside sample.columns"),
    ("weights", least_squares(lambda sample: np.ones(len(sample.target))), "ignores the sample's weights"),
    ("weights", least_squares(lambda sample: sample.row_weight), "ignores the sample's counts"),
    ("fast_paths", average_with(add_to=lambda *_: None), "add_to and predict"),
    ("fast_paths", average_with(detached=lambda self: Level(2 * self.value)), "detached"),
    ("fast_paths", average_with(bundle=classmethod(lambda _, members, weights: members[0])), "bundle"),
    ("fast_paths", average_with(formula=lambda self: Formula(2 * self.value)), "formula"),
    ("fast_paths", average_with(as_label=lambda self, codes: self), "as_label"),
    ("leaves", variant(Average, gives=frozenset({"leaves"})), "has no leaves"),
    (
        "leaves",
        variant(Average, gives=frozenset({"leaves"}), member=lambda _, value: OneLeaf(value[None])),
        "instead of copying",
    ),
    # Samplers
    ("shapes", sampler(lambda sample, _: sample.rows), "must return a Sample"),
    ("shapes", sampler(lambda sample, _: sample.with_rows([0, 1], held_out=[1])), "also in the bag"),
    ("shapes", sampler(lambda sample, _: evolve(sample, weight=-sample.weight)), "wrong shape or range"),
    ("shapes", sampler(shuffle_in_place), "must not change its inputs"),
    ("chaining", sampler(lambda sample, _: sample.with_rows(np.arange(9))), "brings back rows"),
    ("chaining", sampler(lambda sample, _: sample.with_columns([0, 1])), "brings back columns"),
    ("scope", sampler(lambda sample, _: sample.with_rows([0]), scope="row"), "depends on other rows"),
    # Steps
    ("descent", variant(Constant, take=lambda _, r, c: Move(r.member, -r.learning_rate)), "instead of falling"),
    ("learning_rate", variant(Constant, take=lambda _, r, c: Move(r.member, 0.1)), "ignores round.learning_rate"),
    ("warm_start", variant(Constant, take=lambda _, r, c: Move(r.member, 1 / next(CALLS))), "warm start differs"),
    # Combiners
    ("shapes", variant(Combiner, combine=lambda _, outputs, w: outputs.mean(axis=1)), "returned shape"),
    ("shapes", variant(Combiner, combine=lambda _, outputs, w: outputs[0] - outputs.mean()), "other rows"),
    ("weights", Largest(), "'unweighted'"),
    ("fast_paths", variant(Median, formula=lambda _, terms, n: Formula(np.zeros(n), terms)), "formula"),
    ("fast_paths", variant(Mean, divisor=lambda *_: 1.0), "not what combine gives"),
    # Criteria
    ("shapes", criterion(lambda *_: math.inf), "NaN or infinite"),
    ("shapes", variant(SquaredError, settings=(0.0,) * 5), "more than 4 settings"),
    ("symmetry", criterion(lambda left_weight, *_: left_weight), "left and right swap"),
    ("preference", criterion(lambda *sums: -SquaredError.gain(*sums)), "must be higher"),
]


@pytest.mark.parametrize(("name", "part", "message"), FAULTS, ids=[f"{p.kind}-{name}" for name, p, _ in FAULTS])
def test_check_finds_the_fault(name, part, message):
    [check] = [check for check in checks_for(part) if check.name == name]
    with pytest.raises(ConformanceError, match=message) as failure:
        check()
    assert str(failure.value).startswith(f"{part!r} fails the check {name!r}")


def test_every_law_has_a_fault():
    own = {(kind, law.__name__) for kind, laws in OWN_LAWS.items() for law in laws}
    assert own <= {(part.kind, name) for name, part, _ in FAULTS}
    assert {law.__name__ for law in every_part.IN_A_MODEL} <= {name for name, _, _ in FAULTS}


@pytest.mark.parametrize(
    ("name", "part", "trait"),
    [
        ("gradient", variant(Squared, gradient=lambda _, y, s, c: 2 * (s - y)), "pseudo_gradient"),
        ("curvature", variant(Squared, curvature=lambda *_: 2.0), "approximate_curvature"),
        ("start", variant(Squared, start=lambda *_: [1.0]), "approximate_minimum"),
        ("weights", Largest(), "unweighted"),
    ],
)
def test_a_trait_declares_a_departure(name, part, trait):
    def check_of(part):
        return next(check for check in checks_for(part, problems=make_problem()) if check.name == name)

    with pytest.raises(ConformanceError):
        check_of(part)()
    check_of(variant(type(part), gives=part.gives | {trait}))()


def test_default_curvature_is_refused_where_rows_interact():
    centred = variant(Loss, gradient=lambda _, y, s, c: s - y - (s - y).mean() / 2)
    [check] = [check for check in checks_for(centred, problems=make_problem()) if check.name == "curvature"]
    with pytest.raises(ConformanceError, match="not the derivative of its gradient"):
        check()
