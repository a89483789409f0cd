import sys

import pytest

from ensemblekit import GradientBoostingRegressor, RecipeError, registry
from tests.distributions import loss_plugin
from tests.processes import run_python


def packages():
    return list(dict.fromkeys(entry.package for entry in registry.entries()))


def test_plugins_load_at_the_first_look_up(install):
    site = install("lazy-one", loss_plugin())
    script = """
import sys, ensemblekit as ek
ek.EnsembleRegressor(ek.Stagewise(learner="stump", loss="mine"))
print("lazy_one" in sys.modules, ek.registry.resolve("loss", "lazy-one:mine"), "lazy_one" in sys.modules)
"""
    assert run_python("-c", script, path=site) == "False Scaled() True"


@pytest.mark.parametrize("first", ["import early_one", "pass"])
def test_a_plugin_may_look_a_name_up_as_it_loads(install, first):
    site = install(
        "early-one", 'import ensemblekit\nensemblekit.registry.resolve("recipe", "adaboost")' + loss_plugin()
    )
    script = f"{first}; from ensemblekit import registry; print(registry.failures(), registry.resolve('loss', 'mine'))"
    assert run_python("-c", script, path=site) == "{} Scaled()"


def test_order_is_by_package_name(install):
    for package in ("pack-m", "Pack_Z", "pack-a"):
        install(package, loss_plugin(package))
    assert packages() == ["ensemblekit", "pack-a", "pack-m", "pack-z"]


def test_an_entry_knows_its_package(install):
    install("pack-a", loss_plugin(), version="2.5")
    entry = registry.find("loss", "mine")
    assert (entry.full_name, entry.version) == ("pack-a:mine", "2.5")


def second_hook(signature, body):
    return loss_plugin(extra=f"@hookimpl\ndef ensemblekit_steps({signature}):\n    {body}")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import absent_module", "No module named 'absent_module'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit('no licence')", "no licence"),
        ("", "no function with the decorator"),
        (loss_plugin(hook="ensemblekit_loses"), "unknown hook ensemblekit_loses. Did you mean ensemblekit_losses?"),
        (loss_plugin(decorator=""), "lacks the decorator"),
        (loss_plugin(extra="ensemblekit_contract = 99"), "needs contract version 99, and this ensemblekit has 1"),
        (second_hook("", "return []"), "must return a dict"),
        (second_hook("", "return {'slow': 3}"), "must be a part, a class or a function"),
        (second_hook("", "raise OSError('no file')"), "no file"),
        (second_hook("extra", "return {}"), "extra"),
    ],
    ids=lambda value: value[:20] if "\n" not in value else "plugin",
)
def test_a_broken_plugin_is_reported_and_the_rest_load(install, source, reason):
    install("a-broken", source)
    install("b-sound", loss_plugin("sound"))
    with pytest.warns(UserWarning, match="a-broken failed to load"):
        assert packages() == ["ensemblekit", "b-sound"]
    assert reason in registry.failures()["a-broken"]
    with pytest.raises(RecipeError, match="a-broken failed to load") as error:
        registry.find("loss", "mine")
    assert reason in str(error.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pinbal", "Did you mean 'pinball'"),
        ("bootstrap", "'bootstrap' is a sampler"),
        ("absent:loss", "package absent, which is not installed"),
    ],
)
def test_an_unknown_name_is_explained(install, name, message):
    install("pack-a", loss_plugin("pinball"))
    with pytest.raises(RecipeError, match=message):
        registry.find("loss", name)


def test_a_clash_names_both_packages_and_how_to_choose(install):
    install("pack-a", loss_plugin())
    install("pack-b", loss_plugin())
    with pytest.raises(RecipeError, match=r"pack-a and pack-b\. Choose one as 'pack-a:mine' or 'pack-b:mine'"):
        registry.resolve("loss", "mine")
    assert type(registry.resolve("loss", "pack-b:mine")).__module__ == "pack_b"


def test_a_plugin_cannot_change_a_preset(install, amounts):
    install("pack-a", loss_plugin("squared_error"))
    model = GradientBoostingRegressor(loss="squared_error", n_estimators=1).fit(*amounts)
    assert repr(registry.resolve("loss", model.recipe_.loss)) == "Squared()"


@pytest.mark.parametrize(
    ("chosen", "loaded"),
    [("", []), ("Pack_B", ["pack-b"]), ("pack_b_point", ["pack-b"]), ("pack-b, pack-a", ["pack-a", "pack-b"])],
)
def test_the_environment_limits_what_loads(install, monkeypatch, chosen, loaded):
    for package in ("pack-a", "pack-b", "pack-c"):
        install(package, loss_plugin(package))
    monkeypatch.setenv("ENSEMBLEKIT_PLUGINS", chosen)
    assert packages() == ["ensemblekit", *loaded]
    assert "pack_c" not in sys.modules
    with pytest.raises(RecipeError, match=r"ENSEMBLEKIT_PLUGINS leaves out .*pack-c"):
        registry.find("loss", "pack-c")


def test_a_plugin_may_look_up_a_built_in_as_it_loads(install):
    install("pack-a", loss_plugin(extra="from ensemblekit import registry\nregistry.find('learner', 'cart')"))
    assert packages() == ["ensemblekit", "pack-a"]


def test_isolation_hides_installed_plugins_unless_asked(install):
    install("pack-a", loss_plugin())
    with registry.isolated():
        assert packages() == ["ensemblekit"]
    with registry.isolated(installed=True):
        assert packages() == ["ensemblekit", "pack-a"]
