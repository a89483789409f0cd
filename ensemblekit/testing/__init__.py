"""Conformance checks for parts, and the values that a part's own unit tests need. Nothing here needs pytest.

>>> from ensemblekit.losses import Squared
>>> check_part(Squared())
>>> [check.name for check in checks_for("squared", kind="loss")][:3]
['declaration', 'shapes', 'gradient']
"""

from ensemblekit.testing.case import ConformanceError
from ensemblekit.testing.checks import Check, check_part, checks_for
from ensemblekit.testing.problem import Problem, make_problem

__all__ = ["Check", "ConformanceError", "Problem", "check_part", "checks_for", "make_problem"]
