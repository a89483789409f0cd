import numpy as np
import pytest
from attrs import evolve
from ensemblekit_distributions import Gaussian, SurvivalTime

from ensemblekit.testing import checks_for, make_problem

CENSORED = evolve(make_problem(), y=np.column_stack([make_problem().y, np.arange(120) % 3 > 0]))
SURVIVAL = SurvivalTime(), SurvivalTime("weibull"), SurvivalTime("loglogistic"), SurvivalTime(scale=0.7)
CHECKS = checks_for(Gaussian()) + checks_for(*SURVIVAL, problems=CENSORED)


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check):
    check()
