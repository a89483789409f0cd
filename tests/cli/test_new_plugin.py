import re
import runpy
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ensemblekit.cli import app
from ensemblekit.registry.hooks import PART_KINDS
from tests.processes import run_python


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def new_plugin(*arguments):
    return CliRunner().invoke(app, ["new-plugin", *arguments])


def words(result):
    return " ".join(re.sub(r"\x1b\[[\d;]*m|│", "", result.output).split())


def test_scaffold_install_test_and_use(tmp_path):
    assert new_plugin("ensemblekit-gentle").exit_code == 0
    site = tmp_path / "installed"
    offline = "--no-index", "--no-build-isolation", "--no-deps", "--disable-pip-version-check"
    run_python("-m", "pip", "install", *offline, "--target", site, "./ensemblekit-gentle")
    assert re.search(r"\b\d\d passed", run_python("-m", "pytest", path=site, cwd="ensemblekit-gentle"))
    [example] = re.findall(r"```python\n(.*?)```", Path("ensemblekit-gentle/README.md").read_text(), re.DOTALL)
    assert 'loss="gentle"' in example
    assert float(run_python("-c", example, path=site)) > 0.5


@pytest.mark.parametrize("kind", PART_KINDS)
def test_every_kind_passes_its_own_tests(install, kind):
    assert new_plugin("My-part", "--kind", kind).exit_code == 0
    install("My-part", Path("My-part/src/my_part/__init__.py").read_text())
    tests = runpy.run_path("My-part/tests/test_my_part.py")
    [parametrize] = tests["test_keeps_the_contract"].pytestmark
    assert len(parametrize.args[1]) >= 4
    for check in parametrize.args[1]:
        tests["test_keeps_the_contract"](check)
    tests["test_learns"]()


def test_it_never_overwrites():
    Path("mine").mkdir()
    Path("mine/README.md").write_text("precious")
    result = new_plugin("mine")
    assert result.exit_code == 2
    assert "exists already" in words(result)
    assert [path.read_text() for path in Path("mine").iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(([name], "not a package name") for name in ("", "../up", "a b", "1st", "a.b", "ends-", "né")),
        *(([name], "is taken") for name in ("class", "json", "numpy", "ensemblekit")),
        (["ensemblekit-huber"], "already a loss named 'huber'"),
        (["mine", "--kind", "tree"], "'learner', 'loss'"),
        (["x" * 300], "Can't write"),
    ],
)
def test_bad_arguments_write_nothing(arguments, message):
    result = new_plugin(*arguments)
    assert result.exit_code == 2
    assert message in words(result)
    assert not list(Path().iterdir())
