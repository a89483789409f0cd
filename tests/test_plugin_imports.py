"""The packages under plugins/ prove that the public names are enough, so they may import no others."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[1] / "plugins"
SUBMODULES = "contracts", "learners", "losses", "samplers", "combiners", "steps", "criteria", "registry", "testing"
PUBLIC_MODULES = {"ensemblekit", *(f"ensemblekit.{name}" for name in SUBMODULES)}


def names_used(tree):
    """The dotted name of everything imported, and of every attribute taken from it."""
    bound = {}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            local = alias.asname or alias.name.partition(".")[0]
            bound[local] = name if alias.asname or isinstance(node, ast.ImportFrom) else local
            yield name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            root, _, rest = ast.unparse(node).partition(".")
            if root in bound and rest.replace(".", "_").isidentifier():
                yield f"{bound[root]}.{rest}"


def is_public(name):
    module, *rest = name.split(".")
    while rest and f"{module}.{rest[0]}" in PUBLIC_MODULES:
        module += f".{rest.pop(0)}"
    return not rest or (rest[0] in import_module(module).__all__ and not any(part.startswith("_") for part in rest))


def private_names(source):
    ours = {name for name in names_used(ast.parse(source)) if name.partition(".")[0] == "ensemblekit"}
    return sorted(name for name in ours if not is_public(name))


@pytest.mark.parametrize("package", sorted(PLUGINS.glob("ensemblekit-*")), ids=lambda path: path.name)
def test_a_package_uses_public_names_only(package):
    files = [*package.glob("src/**/*.py"), *package.glob("tests/**/*.py")]
    assert files
    assert {path.name: names for path in files if (names := private_names(path.read_text("utf-8")))} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from ensemblekit.trees import Tree",
        "from ensemblekit import kernels",
        "from ensemblekit.contracts.validators import number",
        "from ensemblekit.losses import *",
        "import ensemblekit.kernels",
        "import ensemblekit as kit; kit.trees.Tree",
        "from ensemblekit import registry; registry.built_in_first",
        "from ensemblekit.learners import Cart; Cart._limits",
    ],
)
def test_private_names_are_caught(source):
    assert private_names(source)


def test_public_names_pass():
    assert not private_names("import ensemblekit.losses; from ensemblekit import registry; registry.resolve")
