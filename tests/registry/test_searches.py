"""Plugin parts reach the worker processes of a search."""

from tests.distributions import loss_plugin
from tests.processes import run_python

SEARCH = """
from attrs import frozen
from sklearn.datasets import make_friedman1
from sklearn.model_selection import GridSearchCV
import ensemblekit as ek
from ensemblekit.losses import FunctionLoss

@frozen(repr=False)
class Unregistered(ek.Sampler):
    every: int = 1

    def sample(self, sample, context):
        return sample.with_rows(sample.rows[:: self.every])

recipe = ek.Stagewise(learner="stump", loss="searched:mine", sampler=Unregistered(), step="constant", n_estimators=10)
grid = [
    {"recipe__loss__scale": [0.01, 1.0], "recipe__sampler__every": [1, 30]},
    {"recipe__loss": ["searched:mine", FunctionLoss(lambda y, scores: scores - y)]},
]
X, y = make_friedman1(200, random_state=0)
scores = [
    GridSearchCV(ek.EnsembleRegressor(recipe), grid, cv=2, n_jobs=n_jobs, error_score="raise")
    .fit(X, y).cv_results_["mean_test_score"].tolist()
    for n_jobs in (1, 2)
]
assert scores[0] == scores[1], scores
print(len({round(score, 6) for score in scores[1]}))
"""


def test_named_and_unregistered_parts_in_a_parallel_search(install):
    n_distinct_scores = run_python("-c", SEARCH, path=install("searched", loss_plugin()))
    assert n_distinct_scores == "4"
