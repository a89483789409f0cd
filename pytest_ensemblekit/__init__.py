"""Fixtures for ensemblekit plugins.

pytest imports this in every run, related or not. So it stands outside ensemblekit, which takes a second to import.
"""

from collections.abc import Iterator
from types import ModuleType

import pytest


@pytest.fixture
def isolated_registry() -> Iterator[ModuleType]:
    """`ensemblekit.registry` with only the built-ins. What a test registers is gone afterwards."""
    from ensemblekit import registry

    with registry.isolated():
        yield registry
