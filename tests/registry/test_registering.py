from pathlib import Path
from types import SimpleNamespace

import pytest

from ensemblekit import PluginError, hookimpl, registry
from ensemblekit.losses import Huber
from ensemblekit.registry.hooks import Hooks
from ensemblekit.samplers import Bootstrap
from pytest_ensemblekit import isolated_registry

__all__ = ["isolated_registry"]


def plugin_of(provider):
    class Plugin:
        @hookimpl
        def ensemblekit_losses(self):
            return {"mine": provider}

    return Plugin()


@pytest.mark.parametrize("delta", [1.0, 2.0])
def test_the_fixture_starts_afresh(isolated_registry, delta):
    assert "mine" not in registry.names("loss")
    isolated_registry.register(plugin_of(Huber(delta=delta)))
    assert registry.resolve("loss", "mine").delta == delta


def test_registering_again_replaces_the_packages_own_names(isolated_registry):
    last = plugin_of(Huber(delta=2.0))
    for plugin in (plugin_of(Huber(delta=1.0)), last, last):
        registry.register(plugin, "notebook")
    assert registry.resolve("loss", "mine").delta == 2


def test_a_refused_plugin_can_be_mended(isolated_registry):
    plugin = SimpleNamespace(ensemblekit_losses=hookimpl(lambda: [Huber]))
    with pytest.raises(PluginError, match="must return a dict"):
        registry.register(plugin)
    plugin.ensemblekit_losses = hookimpl(lambda: {"mine": Huber})
    registry.register(plugin)
    assert registry.resolve("loss", "mine") == Huber()


def test_a_part_of_the_wrong_kind_is_refused(isolated_registry):
    registry.register(plugin_of(Bootstrap))
    with pytest.raises(PluginError, match=r"not an ensemblekit\.Loss"):
        registry.resolve("loss", "mine")


@pytest.mark.parametrize("hook", [name for name in vars(Hooks) if name.startswith("ensemblekit_")])
def test_every_hook_is_documented(hook):
    assert f"`{hook}`" in (Path(__file__).parents[2] / "docs" / "contracts.md").read_text("utf-8")
