import pytest
from ensemblekit_imbalance import BalancedBootstrap, Focal, Hellinger

from ensemblekit.testing import checks_for

CHECKS = checks_for(BalancedBootstrap(), BalancedBootstrap(ratio=2, replace=False), Focal(), Focal(0.5), Hellinger())


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check):
    check()
