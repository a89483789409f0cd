import pytest
from ensemblekit_linear import Linear, Spline, TrimmedMean

from ensemblekit.testing import checks_for

CHECKS = checks_for(Linear(), Spline(), TrimmedMean())


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check):
    check()
