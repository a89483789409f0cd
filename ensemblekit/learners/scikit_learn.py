"""Any scikit-learn estimator as a learner."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sklearn
from attrs import field, frozen
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ensemblekit.contracts import (
    Context,
    DataError,
    Features,
    Floats,
    Formula,
    Ints,
    Learner,
    Link,
    Member,
    NotTreesError,
    Sample,
    one_of,
)
from ensemblekit.learners.per_output import fit_each_output
from ensemblekit.learners.reader import Reader, reads_tables
from ensemblekit.learners.scikit_trees import as_tree, is_plain_tree


@frozen(repr=False)
class ScikitLearn(Learner):
    """Wraps an estimator. A recipe does this by itself when it is given one.

    One that takes no weights gets rows drawn by weight, and one that takes `groups` gets them.

    Attributes:
        estimator: It is cloned for each member.
        takes_tables: True gives it the user's table. False gives it numbers, with categories one-hot and dates
            standardised. None gives the table to estimators that are known to pick columns or read categories.
        soft_decisions: For a classifier without probabilities, use the softmax of its decision function
            instead of its label.

    >>> from sklearn.linear_model import Ridge
    >>> ScikitLearn(Ridge())
    ScikitLearn(estimator=Ridge())
    """

    estimator: Any
    takes_tables: bool | None = field(default=None, kw_only=True, validator=one_of(True, False, None))
    soft_decisions: bool = field(default=False, kw_only=True, validator=one_of(True, False))

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"} if is_classifier(self.estimator) else {}

    def fit(self, sample: Sample, context: Context) -> Member:
        fits_labels = is_classifier(self.estimator)
        fits_all_outputs = sample.weight.shape[1] == 1 and get_tags(self.estimator).target_tags.multi_output
        if not fits_labels and sample.n_outputs > 1 and not fits_all_outputs:
            return fit_each_output(self, sample, context)
        estimator = self._seeded_clone(sample, context)
        weight_parameter = _weight_parameter(estimator)
        rows, weight = _rows_and_weights(sample, weight_parameter is not None, context)
        y = sample.target[rows] if fits_labels else sample.response[rows]
        y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
        if fits_labels and y.min() == y.max():  # many classifiers refuse a bag of one class
            estimator, weight = sklearn.dummy.DummyClassifier(), None
        features = sample.features.take(rows)
        takes_tables = reads_tables(estimator) if self.takes_tables is None else self.takes_tables
        reader = Reader.learn(features, sample.allowed_columns, takes_tables)
        per_row = {} if weight is None else {str(weight_parameter): weight}
        if "groups" in context.side and has_fit_parameter(estimator, "groups"):
            per_row["groups"] = context.side["groups"][rows]
        estimator.fit(reader.read(features), y, **per_row)
        if not fits_labels:
            return Wrapped(estimator, reader, "predict", 0)
        methods = ["predict_proba", *["decision_function"] * self.soft_decisions, "predict"]
        return Wrapped(estimator, reader, next(name for name in methods if hasattr(estimator, name)), sample.n_classes)

    def _seeded_clone(self, sample: Sample, context: Context) -> Any:
        """Members of a bag or a boosted sequence must differ, even if the user fixed the estimator's seed."""
        estimator = clone(self.estimator)
        is_one_of_many = any(
            part is not None for part in (sample.counts, sample.allowed_columns, sample.descent, sample.curvature)
        )
        seeds = {
            name: int(context.rng.integers(2**31))
            for name, value in sorted(estimator.get_params().items())
            if name.rpartition("__")[2] == "random_state" and (value is None or is_one_of_many)
        }
        # The outer model has already judged new levels, by all the rows and by its own parameter.
        lenient = {"on_unknown": "missing"} if hasattr(estimator, "build_recipe") else {}
        return estimator.set_params(**seeds, **lenient, **_class_weights_by_number(estimator, context))


def _class_weights_by_number(estimator: Any, context: Context) -> dict[str, Any]:
    """The estimator is fitted to the classes' numbers, and its `class_weight` names the user's labels."""
    numbers = {
        label: number for number, label in enumerate(() if context.classes is None else context.classes.tolist())
    }
    translated = {}
    for name, weights in estimator.get_params().items():
        if numbers and name.rpartition("__")[2] == "class_weight" and isinstance(weights, Mapping):
            if (unknown := weights.keys() - numbers.keys()) and numbers.keys() - weights.keys():
                raise DataError(
                    f"The class_weight of {estimator!r} names {list(unknown)}, but the classes are {list(numbers)}."
                )
            translated[name] = {number: weights.get(label, 1.0) for label, number in numbers.items()}
    return translated


def _weight_parameter(estimator: Any) -> str | None:
    if isinstance(estimator, sklearn.pipeline.Pipeline):
        name, last = estimator.steps[-1]
        return (inner := _weight_parameter(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _rows_and_weights(sample: Sample, takes_weights: bool, context: Context) -> tuple[Ints, Floats | None]:
    rows, weight = sample.rows, sample.bag_weight
    if sample.is_reweighted:  # curvature has no natural scale, and an estimator's penalty depends on it
        weight = weight * (context.weight.sum() / weight.sum())
    if takes_weights:
        return rows[weight > 0], None if np.all(weight == 1) else weight[weight > 0]
    copies = sample.copies()
    if np.ptp(sample.row_weight[rows]) == 0:
        return copies, None
    return np.sort(context.rng.choice(rows, len(copies), p=weight / weight.sum())), None


@frozen(eq=False)
class Wrapped(Member):
    """A fitted estimator. A classifier has an output for every class, also for those that its bag lacked."""

    estimator: Any
    reader: Reader
    method: str
    n_classes: int
    codes: Floats | None = None

    def predict(self, features: Features) -> Floats:
        raw = np.asarray(getattr(self.estimator, self.method)(self.reader.read(features)))
        return self._as_outputs(raw)

    def formula(self) -> Formula:
        name, reader = type(self.estimator).__name__, self.reader
        if type(self.estimator) is sklearn.dummy.DummyClassifier and self.estimator.strategy == "prior":
            return Formula(self._as_outputs(getattr(self.estimator, self.method)([[0]]))[0])
        if not is_plain_tree(self.estimator):
            raise NotTreesError(f"its member {name} is neither a single tree nor a recipe of trees")
        if reader.encoder is not None or reader.takes_frames:
            raise NotTreesError(f"its member {name} reads recoded categories or dates, which learners.Cart would not")
        grown = self.estimator.tree_
        raw = grown.value.reshape(grown.node_count, -1)
        raw = self.estimator.classes_[raw.argmax(axis=1)] if self.n_classes and self.method == "predict" else raw
        columns = np.arange(reader.n_columns) if reader.columns is None else reader.columns
        return as_tree(grown, self._as_outputs(raw), columns, reader.n_columns).formula()

    def _as_outputs(self, raw: Floats) -> Floats:
        if not self.n_classes:
            return raw.reshape(len(raw), -1)
        if self.method == "predict":
            return (np.eye(self.n_classes) if self.codes is None else self.codes)[raw.astype(np.intp).ravel()]
        shares = np.zeros((len(raw), self.n_classes))
        shares[:, self.estimator.classes_] = (
            raw if self.method == "predict_proba" else Link("softmax")(raw.reshape(len(raw), -1))
        )
        return shares

    def as_label(self, codes: Floats) -> Member:
        return (
            Wrapped(self.estimator, self.reader, "predict", self.n_classes, codes)
            if self.n_classes
            else super().as_label(codes)
        )
