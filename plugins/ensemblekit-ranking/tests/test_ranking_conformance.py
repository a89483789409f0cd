import numpy as np
import pytest
from attrs import evolve
from ensemblekit_ranking import LAMBDAMART, LambdaRank, PerQuery

from ensemblekit.testing import checks_for, make_problem

GRADED = evolve(make_problem(), y=np.digitize(make_problem().y, [2.5, 4, 6]))
CHECKS = checks_for(
    LambdaRank(), PerQuery(), PerQuery(max_irrelevant=2), evolve(LAMBDAMART, n_estimators=4), problems=GRADED
)


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check):
    check()
