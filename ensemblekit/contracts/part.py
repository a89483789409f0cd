"""What all parts have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import attrs

Scope = Literal["row", "group", "global"]


class Part:
    """An immutable piece of a recipe. Subclass one kind of part; decorate it with `attrs.frozen` for parameters.

    Attributes:
        scope: Which rows one row's result depends on. The engine may hand a `"row"` part the rows in blocks, on
            several threads. The default is safe for any part.

    >>> from ensemblekit.samplers import Subspace
    >>> Subspace(3).kind, Subspace(3).get_params()
    ('sampler', {'max_features': 3})
    """

    __slots__ = ()
    kind: ClassVar[str]
    scope: ClassVar[Scope] = "global"

    @property
    def gives(self) -> frozenset[str]:
        """Traits that other parts may need."""
        return frozenset()

    @property
    def needs(self) -> Mapping[str, str]:
        """For a kind of part, or for `"task"`, the trait that it must give; such as `{"learner": "leaves"}`."""
        return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; with `deep`, also those of nested parts, as `outer__inner`."""
        params = {field.alias: getattr(self, field.name) for field in parameters_of(self)}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{inner}": setting for inner, setting in value.get_params().items()}
        return params

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        values = ((field, getattr(self, field.name)) for field in parameters_of(self))
        changed = (f"{field.alias}={value!r}" for field, value in values if repr(value) != repr(field.default))
        return f"{type(self).__name__}({', '.join(changed)})"


def parameters_of(part: Any) -> list[Any]:
    """The attrs fields that the constructor of a part, or of a part's class, takes."""
    kind = part if isinstance(part, type) else type(part)
    return [field for field in attrs.fields(kind) if field.init] if attrs.has(kind) else []


def part_field(kind: str, default: Any = attrs.NOTHING) -> Any:
    """A parameter that holds parts of one kind, each a registered name or an instance.

    >>> @attrs.frozen(repr=False)
    ... class Wrapper(Part):
    ...     learner = part_field("learner", "cart")
    >>> Wrapper(["stump", "cart"])
    Wrapper(learner=('stump', 'cart'))
    """
    return attrs.field(default=default, converter=as_tuple_if_list, metadata={"kind": kind})


def as_tuple_if_list(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
