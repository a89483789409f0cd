import importlib
import io
import sys
import xml.etree.ElementTree as ET

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import ensemblekit as ek
from ensemblekit import plots
from tests.helpers import tree_regressor

ODD = [r"$\bad{$", "_hidden", "<b>&$x^2$"]
BOOK = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]


@pytest.fixture
def ax():
    return Figure(dpi=40).subplots()


@pytest.fixture(scope="module")
def odd():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({ODD[0]: rng.normal(size=200), ODD[2]: rng.choice(ODD, 200)})
    y = np.where((X[ODD[0]] > 0) & (X[ODD[2]] != ODD[1]), ODD[0], ODD[1])
    return ek.RandomForestClassifier(4, max_features=None, random_state=0).fit(X, y), X, y


def drawn_text(ax):
    """What a reader sees. A formula would be split into glyphs, or fail to parse."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    return "\n".join(text.text or "" for text in ET.fromstring(file.getvalue()).iterfind(".//{*}text"))


@pytest.mark.parametrize(
    ("draw", "names"),
    [
        (lambda model, X, y, ax: plots.learning_curve(model, X, y, label=ODD[1], ax=ax), [ODD[1]]),
        (lambda model, X, y, ax: plots.out_of_bag_curve(model, X, y, label=ODD[0], ax=ax), [ODD[0]]),
        (lambda model, X, y, ax: plots.row_weights(model, X, y, highlight=y == y[0], label=ODD[2], ax=ax), [ODD[2]]),
        (lambda model, X, y, ax: plots.calibration(model, X, y, for_class=ODD[0], label=ODD[2], ax=ax), ODD[::2]),
        (lambda model, X, y, ax: plots.decision_surface(model, X, y, ax=ax), ODD),
        (lambda model, X, y, ax: plots.importances(model, ax=ax), ODD[::2]),
        (lambda model, X, y, ax: plots.tree(model, ax=ax), ODD),
    ],
)
def test_names_stay_text(draw, names, odd, ax):
    assert draw(*odd, ax) is ax
    text = drawn_text(ax)
    assert [name for name in names if name not in text] == []


def test_a_new_figure_without_axes(odd):
    first, second = plots.lift(*odd), plots.tree(odd[0])
    assert first.figure is not second.figure
    pyplot.close("all")


def test_the_bound_of_the_worked_example(ax):
    plots.adaboost_bound(ek.EnsembleClassifier("adaboost").fit(*BOOK), *BOOK, ax=ax)
    errors = np.array([3 / 10, 3 / 14, 2 / 11])
    assert ax.lines[0].get_ydata()[:3] == pytest.approx([0.3, 0.3, 0])
    assert ax.lines[1].get_ydata()[:3] == pytest.approx(np.cumprod(2 * np.sqrt(errors * (1 - errors))))


def test_the_bound_is_on_the_error_under_class_weights(ax):
    model = ek.AdaBoostClassifier(n_estimators=3, class_weight={-1: 5}).fit(*BOOK)
    assert plots.adaboost_bound(model, *BOOK, ax=ax).lines[0].get_ydata()[0] == pytest.approx(
        model.estimator_errors_[0]
    )


@pytest.mark.parametrize(
    "recipe", ["bagging", "real_adaboost", ek.Stagewise(learner="stump", loss="logistic", output="label", init="zero")]
)
def test_the_bound_is_refused_where_it_does_not_hold(recipe, ax):
    with pytest.raises(ek.RecipeError, match="bound holds"):
        plots.adaboost_bound(ek.EnsembleClassifier(recipe).fit(*BOOK), *BOOK, ax=ax)


def test_the_recorded_losses_and_the_kept_round(two_classes, ax):
    model = ek.GradientBoostingClassifier(learning_rate=0.9, n_iter_no_change=2, random_state=0).fit(*two_classes)
    _, validation, kept = plots.learning_curve(model, ax=ax).lines
    assert kept.get_xdata()[0] == validation.get_xdata()[np.argmin(validation.get_ydata())]


def test_lift_by_exposure(ax):
    X, claims, years = [[0], [1]], [1.0, 2.0], [3, 1]
    plots.lift(tree_regressor().fit(X, claims), X, claims, exposure=years, ax=ax)
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([(1 / 3) / (3 / 4), 2 / (3 / 4)])
    assert ax.patches[0].get_width() == pytest.approx(3 * ax.patches[1].get_width())


@pytest.mark.parametrize("table", [np.asarray, sparse.csr_array])
def test_the_surface_is_the_prediction_with_other_columns_at_their_median(table, amounts, ax):
    X, y = amounts
    model = tree_regressor().fit(table(X), y)
    (image,) = plots.decision_surface(model, table(X), y, columns=[3, 0], ax=ax).images
    left, right, bottom, top = image.get_extent()
    rows = np.tile(np.median(X, axis=0), (200, 1))
    rows[:, 3], rows[:, 0] = left + (right - left) * (np.arange(200) + 0.5) / 200, bottom + (top - bottom) * 30.5 / 200
    assert np.array_equal(image.get_array()[30], model.predict(rows))


def test_importances_are_sorted_with_their_names(amounts, ax):
    plots.importances(tree_regressor().fit(*amounts), [1, 5, 2, 0, 9, 0, 0, 0], top=3, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x2", "x1", "x4"]
    assert [bar.get_width() for bar in ax.patches] == [2, 5, 9]


def test_a_trees_boxes_do_not_overlap(amounts):
    ax = plots.tree(tree_regressor().fit(*amounts), max_depth=4, ax=Figure((5, 4)).subplots())
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert len(boxes) == 31
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_bad_input_names_the_cause(amounts, odd, ax):
    model, frame = tree_regressor().fit(*amounts), odd[1]
    with pytest.raises(ek.DataError, match="Pass X and y"):
        plots.learning_curve(model, ax=ax)
    with pytest.raises(ek.DataError, match="two columns"):
        plots.decision_surface(model, amounts[0], ax=ax)
    with pytest.raises(ek.DataError, match="names the column 'age'"):
        plots.decision_surface(model, amounts[0], columns=[0, "age"], ax=ax)
    with pytest.raises(ek.DataError, match="must be positive"):
        plots.lift(model, amounts[0], -amounts[1], ax=ax)
    with pytest.raises(ek.RecipeError, match="Lower max_depth"):
        plots.tree(model, max_depth=99, ax=ax)
    reader = make_pipeline(make_column_transformer(("passthrough", [ODD[0]])), Ridge())
    with pytest.raises(ek.RecipeError, match="reads the dataframe"):
        plots.decision_surface(ek.VotingRegressor([("reader", reader)]).fit(frame, frame[ODD[0]]), frame, ax=ax)


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="extra `plot`"):
        importlib.reload(plots)
