"""Copying immutable values quickly."""

from functools import cache
from typing import Any

import attrs


def changed[Value](value: Value, **changes: Any) -> Value:
    """`attrs.evolve` for a class without slots or validators. A round makes several copies, and this is 5× as fast."""
    copy = object.__new__(type(value))
    state = copy.__dict__
    state.update(value.__dict__, **changes)
    names = _field_names(type(value))  # type: ignore[arg-type]
    if len(state) > len(names):
        for cached in state.keys() - names:
            del state[cached]
    return copy


@cache
def _field_names(kind: type) -> frozenset[str]:
    return frozenset(field.name for field in attrs.fields(kind))
