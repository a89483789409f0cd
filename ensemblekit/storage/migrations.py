"""Bringing files of earlier formats up to the current one."""

from collections.abc import Callable
from typing import Any

from ensemblekit.contracts import Array
from ensemblekit.storage.errors import require

#: Item `n - 1` changes the document and blocks of format `n`, in place, to format `n + 1`. Add one whenever a stored
#: field, a parameter or a registered name is renamed, removed or changes its meaning, with new fixtures.
MIGRATIONS: list[Callable[[dict[str, Any], list[Array]], None]] = []
FORMAT = len(MIGRATIONS) + 1


def check_format(document: dict[str, Any]) -> None:
    found = document["format"]
    require(type(found) is int and found >= 1, "Its format number is invalid.")
    require(
        found <= FORMAT,
        f"It has the newer format {found}, from ensemblekit {document.get('ensemblekit')}, and this release reads "
        f"up to format {FORMAT}. Upgrade ensemblekit.",
    )


def migrate(document: dict[str, Any], blocks: list[Array]) -> None:
    for migration in MIGRATIONS[document["format"] - 1 :]:
        migration(document, blocks)
