import json

from typer.testing import CliRunner

from ensemblekit.cli import app
from tests.distributions import loss_plugin


def run(*options):
    result = CliRunner().invoke(app, ["plugins", *options], env={"COLUMNS": "300"})
    assert result.exit_code == 0, result.output
    return result


def test_json_describes_every_part(install):
    recipe = "@hookimpl\ndef ensemblekit_recipes():\n    return {'made': lambda depth, size=3: None}"
    install("pack-a", loss_plugin(summary="Two\n    lines.\n\n    More.", extra=f"print('loading')\n{recipe}"), "2.5")
    install("pack-b", "import absent_module")
    listing = json.loads(run("--json").stdout)
    parts = {(part.pop("kind"), part.pop("name")): part for part in listing["parts"]}
    expected = {"package": "pack-a", "version": "2.5", "parameters": {"scale": "1.0"}, "summary": "Two lines."}
    assert parts["loss", "mine"] == expected
    assert parts["recipe", "made"]["parameters"] == {"depth": None, "size": "3"}
    assert parts["recipe", "adaboost"]["parameters"]["output"] == "'label'"
    assert {kind for kind, _ in parts} == {"learner", "loss", "sampler", "combiner", "step", "criterion", "recipe"}
    assert listing["failures"] == {"pack-b": "ModuleNotFoundError: No module named 'absent_module'"}


def test_the_table_shows_a_plugins_text_as_it_is(install):
    install("pack-a", loss_plugin("[red]mine", summary="In [/0, 1] and [bold]x :smile:"))
    install("pack-b", "raise ValueError('[/odd]')")
    result = run()
    shown = " ".join(result.stdout.split())
    assert shown.startswith("ensemblekit ")
    assert "pack-a 1.0 kind name" in shown
    assert shown.endswith("loss [red]mine In [/0, 1] and [bold]x :smile: (scale)")
    assert result.stderr == "The plugin pack-b failed to load: ValueError: [/odd]\n"
