"""Rows of the speed benchmark for every other loss and algorithm, each beside the peers that have it."""

from functools import partial
from importlib import import_module

import numpy as np
from scipy.special import huber
from sklearn import ensemble, metrics
from sklearn.linear_model import LogisticRegression

import ensemblekit as ek
from ensemblekit.losses import Huber
from tests.benchmarks import problems
from tests.benchmarks.peers import LIKE_LIGHTGBM, US, Contender, boosting, forest
from tests.benchmarks.problems import amounts, as_numbers, classes

DELTA = 20.0
ENDS = [0.05, 0.95]


def _loss(ours, lightgbm, xgboost, scikit_learn=None):
    libraries = {US: ours, "LightGBM": lightgbm, "XGBoost": xgboost, "scikit-learn": scikit_learn}
    return partial(boosting, loss={name: params for name, params in libraries.items() if params is not None})


def _pair(ours, name, theirs, convert=as_numbers):
    """`ours` and `theirs` make a model from the number of threads."""
    return lambda problem, threads: {
        US: Contender(partial(ours, threads)),
        name: Contender(partial(theirs, threads), convert),
    }


def _mixed(module, kind, threads, **params):
    booster = (
        ek.GradientBoostingClassifier(**LIKE_LIGHTGBM)
        if module is ek
        else ensemble.HistGradientBoostingClassifier(early_stopping=False)
    )
    members = [("forest", module.RandomForestClassifier(50)), ("booster", booster), ("linear", LogisticRegression())]
    return getattr(module, kind)(members, n_jobs=threads, **params)


class Asking:
    """A regressor whose `predict` is another question to it."""

    def __init__(self, model, ask):
        self.model, self.ask = model, ask

    def fit(self, X, y):
        self.model.fit(X, y)
        return self

    def predict(self, X):
        return self.ask(self.model, X)


class SplitConformal:
    """MAPIE around LightGBM, calibrated on a tenth of the rows, as ours is."""

    def __init__(self, threads):
        booster = import_module("lightgbm").LGBMRegressor(n_jobs=threads, verbose=-1)
        self.model = import_module("mapie.regression").SplitConformalRegressor(booster, 0.9, prefit=False)

    def fit(self, X, y):
        held = len(y) // 10
        self.model.fit(X[held:], y[held:]).conformalize(X[:held], y[:held])
        return self

    def predict(self, X):
        return self.model.predict_interval(X)[1][:, :, 0]


class Calibrated(SplitConformal):
    def __init__(self, threads):
        self.model = ek.GradientBoostingRegressor(**LIKE_LIGHTGBM, n_jobs=threads)

    def fit(self, X, y):
        held = len(y) // 10
        self.model.fit(X[held:], y[held:]).calibrate(X[:held], y[:held])
        return self

    def predict(self, X):
        return self.model.predict_interval(X, 0.9)


def _bounds_loss(y, bounds):
    """Pinball loss of the 5% and 95% quantiles."""
    return np.mean([metrics.mean_pinball_loss(y, own, alpha=q) for own, q in zip(bounds.T, ENDS, strict=True)])


def _scikit_learn_pair(kind, ours=None, **params):
    return _pair(
        lambda n: getattr(ek, kind)(**params, **(ours or {}), random_state=0, n_jobs=n),
        "scikit-learn",
        lambda n: getattr(ensemble, kind)(**params, random_state=0, **({} if "Ada" in kind else {"n_jobs": n})),
    )


def control_rows():
    halves = [list(range(10)), list(range(10, 20))]
    return [
        (
            "100k × 20, interaction constraints",
            lambda: amounts(100_000, 20),
            _loss({"interaction_cst": halves}, {"interaction_constraints": halves}, None, {"interaction_cst": halves}),
        ),
        (
            "100k × 20, L1 and L2 penalties",
            lambda: amounts(100_000, 20),
            _loss({"l1_regularization": 1.0, "l2_regularization": 5.0}, {"reg_alpha": 1.0, "reg_lambda": 5.0}, None),
        ),
        (
            "20k × 28, pruned forest",
            lambda: classes(20_000, 28),
            _scikit_learn_pair("RandomForestClassifier", ccp_alpha=2e-4),
        ),
        (
            "20k × 28, pasting",
            lambda: classes(20_000, 28),
            _scikit_learn_pair("BaggingClassifier", n_estimators=30, bootstrap=False, max_samples=0.3),
        ),
        (
            "10k × 28, random subspaces",
            lambda: classes(10_000, 28),
            _scikit_learn_pair("BaggingClassifier", n_estimators=30, bootstrap=False, max_features=0.5),
        ),
        (
            "20k × 28, AdaBoost by resampling",
            lambda: classes(20_000, 28),
            _scikit_learn_pair("AdaBoostClassifier", {"resample": True}, n_estimators=100),
        ),
        (
            "10k × 20, forest quantiles",
            lambda: amounts(10_000, 20)._replace(metric=_bounds_loss),
            _pair(
                lambda n: Asking(
                    ek.RandomForestRegressor(50, n_jobs=n), lambda model, X: model.predict_quantiles(X, ENDS)
                ),
                "quantile-forest",
                lambda n: Asking(
                    import_module("quantile_forest").RandomForestQuantileRegressor(50, n_jobs=n),
                    lambda model, X: model.predict(X, quantiles=ENDS),
                ),
            ),
        ),
        (
            "100k × 20, conformal intervals",
            lambda: amounts(100_000, 20)._replace(metric=_bounds_loss),
            _pair(Calibrated, "MAPIE on LightGBM", SplitConformal),
        ),
    ]


def loss_rows(folder):
    def scored(name, metric):
        return lambda seed=0: problems.public(folder, name, seed)._replace(metric=metric)

    return [
        (
            "set california_housing, absolute",
            scored("california_housing", metrics.mean_absolute_error),
            _loss(
                {"loss": "absolute_error"},
                {"objective": "l1"},
                {"objective": "reg:absoluteerror"},
                {"loss": "absolute_error"},
            ),
        ),
        (
            "set flights, Huber",
            scored("flights", lambda y, predicted: huber(DELTA, y - predicted).mean()),
            _loss({"loss": Huber(delta=DELTA)}, {"objective": "huber", "alpha": DELTA}, None),
        ),
        (
            "set diamonds, quantile 0.9",
            scored("diamonds", partial(metrics.mean_pinball_loss, alpha=0.9)),
            _loss(
                {"loss": "quantile", "quantile": 0.9},
                {"objective": "quantile", "alpha": 0.9},
                {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
                {"loss": "quantile", "quantile": 0.9},
            ),
        ),
        (
            "set bike_sharing, Poisson",
            scored("bike_sharing", metrics.mean_poisson_deviance),
            _loss({"loss": "poisson"}, {"objective": "poisson"}, {"objective": "count:poisson"}, {"loss": "poisson"}),
        ),
        (
            "set california_housing, gamma",
            scored("california_housing", metrics.mean_gamma_deviance),
            _loss({"loss": "gamma"}, {"objective": "gamma"}, {"objective": "reg:gamma"}, {"loss": "gamma"}),
        ),
        (
            "set insurance_claims, Tweedie",
            scored("insurance_claims", partial(metrics.mean_tweedie_deviance, power=1.5)),
            _loss({"loss": "tweedie", "max_step": "auto"}, {"objective": "tweedie"}, {"objective": "reg:tweedie"}),
        ),
    ]


def rows(folder):
    def several_targets():
        problem = amounts(5000, 20)
        return problem._replace(
            y=np.c_[problem.y, problem.X[:, :3] ** 2], y_test=np.c_[problem.y_test, problem.X_test[:, :3] ** 2]
        )

    monotone = [1] * 4 + [0] * 16
    options = [
        (
            "100k × 20, monotone",
            lambda: amounts(100_000, 20),
            _loss(
                {"monotonic_cst": monotone},
                {"monotone_constraints": monotone},
                {"monotone_constraints": tuple(monotone)},
            ),
        ),
        (
            "200k × 28, half the rows",
            lambda: classes(200_000, 28),
            _loss({"subsample": 0.5}, {"subsample": 0.5, "subsample_freq": 1}, {"subsample": 0.5}),
        ),
        (
            "200k × 28, GOSS",
            lambda: classes(200_000, 28),
            _pair(
                lambda n: ek.EnsembleClassifier("gbdt_classifier", n_jobs=n).set_params(
                    recipe__sampler=["reweight", "goss"],
                    recipe__step="newton",
                    recipe__learner__learner__criterion="squared_error",
                ),
                "LightGBM",
                lambda n: import_module("lightgbm").LGBMClassifier(data_sample_strategy="goss", n_jobs=n, verbose=-1),
            ),
        ),
        (
            "10k × 20, Friedman's, exact splits",
            lambda: classes(10_000, 20),
            _pair(
                lambda n: ek.GradientBoostingClassifier(
                    **LIKE_LIGHTGBM | {"min_samples_leaf": 1}, method="friedman", max_depth=3, max_bins=None, n_jobs=n
                ),
                "scikit-learn",
                lambda n: ensemble.GradientBoostingClassifier(),
            ),
        ),
        *[
            (
                f"20k × 28, {name}",
                lambda: classes(20_000, 28),
                _pair(
                    lambda n, name=name: ek.EnsembleClassifier(name, n_jobs=n),
                    "scikit-learn",
                    lambda n, loss=loss: ensemble.GradientBoostingClassifier(
                        loss=loss, learning_rate=1, max_depth=1, n_estimators=50
                    ),
                ),
            )
            for name, loss in (
                ("real_adaboost", "exponential"),
                ("gentle_adaboost", "exponential"),
                ("logitboost", "log_loss"),
            )
        ],
        (
            "100k × 28, Forest-RC",
            lambda: classes(100_000, 28),
            _pair(
                lambda n: ek.EnsembleClassifier("forest_rc", n_jobs=n),
                "our Forest-RI",
                lambda n: ek.EnsembleClassifier("forest_ri", n_jobs=n),
            ),
        ),
        ("20k × 28, entropy forest", lambda: classes(20_000, 28), partial(forest, criterion="entropy")),
        ("5k × 20, forest of 4 targets", several_targets, forest),
        (
            "20k × 28, random patches",
            lambda: classes(20_000, 28),
            _pair(
                lambda n: ek.EnsembleClassifier("random_patches", n_jobs=n),
                "scikit-learn",
                lambda n: ensemble.BaggingClassifier(
                    n_estimators=100, max_samples=0.5, max_features=0.5, bootstrap=False, n_jobs=n
                ),
            ),
        ),
        *[
            (
                f"20k × 28, {kind}",
                lambda: classes(20_000, 28),
                _pair(partial(_mixed, ek, kind, **own), "scikit-learn", partial(_mixed, ensemble, kind, **own)),
            )
            for kind, own in (("VotingClassifier", {"voting": "soft"}), ("StackingClassifier", {}))
        ],
    ]
    return [("loss", *row) for row in loss_rows(folder)] + [("other", *row) for row in options + control_rows()]
