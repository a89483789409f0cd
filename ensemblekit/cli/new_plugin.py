"""The command `new-plugin`."""

import keyword
import os
import re
import sys
from enum import StrEnum
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from ensemblekit import registry
from ensemblekit.contracts import CONTRACT_VERSION
from ensemblekit.registry.hooks import PART_KINDS

Kind = StrEnum("Kind", PART_KINDS)  # type: ignore[misc]

#: For each kind, a recipe that uses a part by its name. It goes into the README and a test.
USES = {
    "learner": 'Stagewise(learner="{}", loss="squared")',
    "loss": 'Stagewise(learner="stump", loss="{}", step="per_leaf")',
    "sampler": 'Parallel(learner="cart", sampler="{}")',
    "combiner": 'Parallel(learner="cart", sampler="bootstrap", combiner="{}")',
    "step": 'Stagewise(learner="stump", loss="squared", step="{}")',
    "criterion": 'Parallel(learner=ek.learners.Cart(criterion="{}"), sampler="bootstrap")',
}


def new_plugin(
    name: Annotated[str, typer.Argument(help="The package's name, such as ensemblekit-robust.")],
    kind: Annotated[Kind, typer.Option(help="The kind of part to start with.")] = Kind["loss"],
) -> None:
    """Write the package NAME/ here, with a working part, its entry point, a README and tests."""
    module = name.lower().replace("-", "_")
    part = module.removeprefix("ensemblekit_")
    if fault := _fault(name, module, part, kind):
        raise typer.BadParameter(fault, param_hint="NAME")
    fields = {
        "name": name,
        "module": module,
        "part": part,
        "kind": kind,
        "contract": CONTRACT_VERSION,
        "recipe": f"ek.{USES[kind].format(part)}" if kind in USES else f'"{part}"',
    }
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"src/{module}/__init__.py": f"{kind}.py",
        f"tests/test_{module}.py": "test.py",
    }
    try:
        Path(name).mkdir()
        for path, template in templates.items():
            text = (files("ensemblekit.cli") / "templates" / f"{template}.tmpl").read_text("utf-8")
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_text(Template(text).substitute(fields), "utf-8")
    except OSError as error:
        raise typer.BadParameter(f"Can't write the package: {error}", param_hint="NAME") from error
    typer.echo(f"Wrote {name}/ with the {kind} {part!r}. Next:\n")
    typer.echo(
        f"  cd {name}\n  python -m pip install --no-deps -e .\n  python -m pip install pytest\n  python -m pytest"
    )


def _fault(name: str, module: str, part: str, kind: str) -> str | None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        return f"{name!r} is not a package name. Start with a letter, and join letters and digits with - or _."
    if os.path.lexists(name):
        return f"{name} exists already, and is never overwritten. Choose another name or folder."
    if keyword.iskeyword(module) or module in sys.stdlib_module_names or find_spec(module):
        return f"The name {module!r} is taken by Python or an installed package. Choose another."
    if part in registry.names(kind):
        return f"There is already a {kind} named {part!r}, which the new one would clash with. Choose another name."
    return None
