"""Matching a column's levels in a graph, as `Column.encode` does."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
from onnx import TensorProto

from ensemblekit.contracts import Ints, NotTreesError
from ensemblekit.data.columns import Column
from ensemblekit.data.raw import Numbers
from ensemblekit.export.graph import ML, Graph

PATTERN_LENGTH = 50_000  # well within what RE2 compiles
PLANE_SIZE = 0x10000  # every space and every letter that folds to several is in Unicode's first plane


def holds_text(column: Column) -> bool:
    return any(isinstance(level, str) for level in column.levels)


def level_groups(graph: Graph, value: str, column: Column, groups: Ints) -> str:
    """For each row, the entry of `groups`, all above 0, for its level; 0 for a missing or unseen one."""
    if not holds_text(column):
        return _number_groups(graph, value, column, groups)
    is_text = np.array([isinstance(level, str) for level in column.levels])
    exact = _looked_up(graph, value, np.array(column.levels, object)[is_text], groups[is_text])
    unmatched = graph.op("Where", graph.op("Equal", exact, 0), value, np.array("", object))
    # ONNX can't trim text or portably change its case. So patterns find a loose match's group, one bit at a time.
    loose = {key: int(groups[number]) for key, number in column.loose_numbers.items() if number is not None}
    for bit in (1 << place for place in range(int(groups.max()).bit_length())):
        for pattern in _patterns([key for key, group in loose.items() if group & bit]):
            is_match = graph.op("RegexFullMatch", unmatched, pattern=pattern)
            exact = graph.op("Add", exact, graph.op("Mul", graph.op("Cast", is_match, to=TensorProto.INT64), bit))
    return exact


def _number_groups(graph: Graph, value: str, column: Column, groups: Ints) -> str:
    if inexact := [level for level in column.levels if float(level) != level]:
        raise NotTreesError(f"column {column.name!r} has the level {inexact[0]}, which float64 can't hold")
    levels = np.array(column.levels, float)
    with np.errstate(over="ignore"):  # a level may arrive in the other precision
        keys = np.unique([levels, levels.astype(np.float32), [float(f"{level:.7g}") for level in levels]])
    numbers = column.encode(Numbers(keys))
    is_known = ~np.isnan(numbers)
    return _looked_up(graph, value, keys[is_known], groups[numbers[is_known].astype(np.intp)])


def _looked_up(graph: Graph, value: str, keys: np.ndarray, groups: Ints) -> str:
    table = {"keys_tensor": keys, "values_tensor": groups.astype(np.int64), "default_tensor": np.zeros(1, np.int64)}
    return graph.op("LabelEncoder", value, domain=ML, **table)


def _patterns(keys: list[str]) -> Iterator[str]:
    """Patterns that between them match the text which is one of `keys` when stripped and case-folded."""
    spaces, folds, pieces = _unicode()
    spelled = [pieces.sub(lambda found: folds.get(found[0]) or _escaped(found[0]), key) for key in keys]
    chunks: dict[int, list[str]] = {}
    for end, text in zip(np.cumsum([len(text) + 1 for text in spelled]).tolist(), spelled, strict=True):
        chunks.setdefault(end // PATTERN_LENGTH, []).append(text)
    return (f"(?i){spaces}(?:{'|'.join(chunk)}){spaces}" for chunk in chunks.values())


@cache
def _unicode() -> tuple[str, dict[str, str], re.Pattern[str]]:
    """A pattern for spaces; one for each fold of several letters, such as ß's; and a finder of what to respell."""
    characters = list(map(chr, range(PLANE_SIZE)))
    sources: dict[str, str] = {}
    for character in characters:
        if len(fold := character.casefold()) > 1:
            sources[fold] = sources.get(fold, "") + character
    folds = {fold: f"(?:{_escaped(fold)}|[{_escaped(letters)}])" for fold, letters in sources.items()}
    pieces = re.compile("|".join([*map(re.escape, sorted(folds, key=len, reverse=True)), "[^a-z0-9]"]))
    return f"[{_escaped(''.join(filter(str.isspace, characters)))}]*", folds, pieces


def _escaped(text: str) -> str:
    return "".join(letter if letter.isascii() and letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in text)
