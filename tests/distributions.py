"""Packages that look installed, in a temporary folder."""

import sys
from importlib import invalidate_caches, metadata
from types import SimpleNamespace

import pytest

from ensemblekit import registry


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A function that installs a plugin from its source. No other plugin is seen, and none is loaded yet."""
    site, modules = tmp_path / "site", []
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(registry, "_catalogues", [])
    monkeypatch.delenv("ENSEMBLEKIT_PLUGINS", raising=False)

    def entry_points(group):
        return [point for point in metadata.entry_points(group=group) if point.module in modules]

    monkeypatch.setattr(registry.discovery, "metadata", SimpleNamespace(entry_points=entry_points))

    def install(package, source, version="1.0"):
        module = package.lower().replace("-", "_")
        modules.append(module)
        (site / f"{module}.py").write_text(source)
        info = site / f"{module}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
        (info / "entry_points.txt").write_text(f"[ensemblekit]\n{module}_point = {module}\n")
        invalidate_caches()
        registry._catalogues.clear()
        return site

    yield install
    for module in modules:
        sys.modules.pop(module, None)


def loss_plugin(name="mine", hook="ensemblekit_losses", decorator="@hookimpl", summary="Scaled.", extra=""):
    return f'''
from attrs import frozen
from ensemblekit import Loss, hookimpl

@frozen(repr=False)
class Scaled(Loss):
    """{summary}"""

    scale: float = 1.0

    def gradient(self, y, scores, context):
        return self.scale * (scores - y)

{decorator}
def {hook}():
    return {{"{name}": Scaled}}

{extra}
'''
