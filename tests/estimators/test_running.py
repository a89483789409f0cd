"""Threads, processes, interruptions and the kernel cache."""

import _thread
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ensemblekit as ek
from ensemblekit.estimators import options
from ensemblekit.trees import grower


@pytest.fixture(scope="module")
def large():
    X = np.random.default_rng(0).normal(size=(20_000, 6))
    return X, X[:, 0] * X[:, 1]


@pytest.fixture
def ctrl_c():
    """A shell starts background jobs with the signal ignored."""
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("Ctrl-C goes to the main thread")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def fit_and_predict(X, y):
    return ek.GradientBoostingRegressor(n_estimators=3, n_jobs=2).fit(X, y).predict(X)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fitting_after_a_fork_and_inside_joblib(large):
    expected = fit_and_predict(*large)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.starmap_async(fit_and_predict, [large] * 2).get(120), [expected] * 2)
    assert_array_equal(
        joblib.Parallel(4, "threading")(joblib.delayed(fit_and_predict)(*large) for _ in range(4)), [expected] * 4
    )


def test_many_threads_predict_with_one_model(large):
    X, y = large
    model = ek.RandomForestRegressor(4, random_state=0).fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(model.predict, np.split(X, 4) * 4))
    assert_array_equal(np.concatenate(found), np.tile(model.predict(X), 4))


def test_threads_follow_the_quota_and_a_process_pools_share(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(options, "_usable_cores", options._usable_cores.__wrapped__)
    assert [options.thread_count(n_jobs) for n_jobs in (None, -1, -2, 3, -20)] == [6, 6, 5, 3, 1]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert options.thread_count(None) == 2


class Failing(ek.Sampler):
    def __init__(self, fail):
        self.fail = fail

    def sample(self, sample, context):
        if context.round == 3:
            self.fail()
        return sample


@pytest.mark.parametrize(
    ("fail", "error"), [(_thread.interrupt_main, KeyboardInterrupt), (lambda: 1 / 0, ZeroDivisionError)]
)
@pytest.mark.parametrize("recipe", ["bagging", "gbdt_regressor"])
def test_a_failed_fit_leaves_no_thread_and_the_earlier_model_intact(ctrl_c, large, recipe, fail, error):
    X, y = large
    model = ek.EnsembleRegressor(recipe, n_jobs=2).set_params(recipe__n_estimators=2).fit(X, y)
    expected, threads = model.predict(X), threading.active_count()
    with pytest.raises(error):
        model.set_params(recipe__sampler=Failing(fail), recipe__n_estimators=1000).fit(X[:, :5], y)
    assert threading.active_count() == threads
    assert_array_equal(model.predict(X), expected)


def test_ctrl_c_stops_a_single_long_tree(ctrl_c, large, monkeypatch):
    """The kernel returns a cut-off tree, which must not become a model."""
    grow, usual, sizes = grower.grow, grower.for_types_of, []

    def interrupted(crew, ledger):
        time.sleep(0.1)  # until the caller waits
        _thread.interrupt_main()
        for _ in range(1000):
            time.sleep(0 if ledger.cancelled[0] else 0.01)
        typed = crew._replace(growth=crew.growth._replace(targets=grower.NO_TARGETS))
        sizes.append(usual(grow, typed, ledger)(crew, ledger))
        return sizes[0]

    monkeypatch.setattr(grower, "LONG_WORK", 0)
    monkeypatch.setattr(grower, "_KERNELS", {})
    monkeypatch.setattr(
        grower, "for_types_of", lambda kernel, *given: interrupted if kernel is grow else usual(kernel, *given)
    )
    with pytest.raises(KeyboardInterrupt):
        ek.RandomForestRegressor(1, n_jobs=1).fit(*large)
    assert sizes == [0]


def test_the_kernel_cache_follows_an_upgrade_and_may_be_unwritable(tmp_path):
    package = shutil.copytree(
        Path(ek.__file__).parent, tmp_path / "ensemblekit", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = (
        "from ensemblekit.orchestration.reductions import LocalReductions, Partition, np;"
        "print(LocalReductions().sum(np.ones(3), np.ones(3), Partition(np.zeros(3), 1))[0])"
    )

    def start(**environment):
        return subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            text=True,
        )

    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [process.communicate()[0] for process in (start(**cache), start(**cache))] == ["3.0\n"] * 2
    assert list((tmp_path / "cache").rglob("*.nbi"))
    callee = package / "kernels" / "grid.py"
    callee.write_text(callee.read_text().replace("return (value + rounder) - rounder", "return 0.0"))
    upgraded = start(**cache)
    # A file where each folder should be blocks even the superuser.
    for folder in [tmp_path / "blocked", *(path.parent / "__pycache__" for path in package.rglob("__init__.py"))]:
        shutil.rmtree(folder, ignore_errors=True)
        folder.touch(exist_ok=True)
    blocked = start(**dict.fromkeys(["NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"], str(tmp_path / "blocked")))
    assert [process.communicate()[0] for process in (upgraded, blocked)] == ["0.0\n"] * 2
