"""Setting nested parameters on immutable parts."""

from typing import Any, Self

import attrs
from sklearn.base import BaseEstimator, clone

from ensemblekit import registry
from ensemblekit.contracts import Part, RecipeError
from ensemblekit.contracts.part import parameters_of

#: The estimators' parameters that may hold a part, each with its kind.
PARAMETER_KINDS = {
    "recipe": "recipe",
    "estimator": "learner",
    "final_estimator": "learner",
    "loss": "loss",
    "criterion": "criterion",
}


class NestedParameters(BaseEstimator):
    """scikit-learn would set a nested parameter in place, and drop the changed copy of a part."""

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Nested ones, such as `recipe__learner__max_depth`, replace the immutable parts."""
        plain, nested = split_nested(params)
        super().set_params(**plain)
        for name, inner in nested.items():
            current = getattr(self, name, None)
            if isinstance(current, Part) or (isinstance(current, str) and name in PARAMETER_KINDS):
                setattr(self, name, with_params(current, PARAMETER_KINDS.get(name), inner))
            else:
                super().set_params(**{f"{name}__{key}": value for key, value in inner.items()})
        return self


def split_nested(params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Plain parameters, and for each name before a `__` the parameters after it."""
    plain: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for key, value in params.items():
        name, _, rest = key.partition("__")
        if rest:
            nested.setdefault(name, {})[rest] = value
        else:
            plain[name] = value
    return plain, nested


def with_params(value: Any, kind: str | None, params: dict[str, Any]) -> Any:
    """A changed copy of a part, a part's name, a list of parts, or a scikit-learn estimator."""
    if isinstance(value, str) and kind:
        value = registry.resolve(kind, value)
    plain, nested = split_nested(params)
    if isinstance(value, tuple):
        _refuse_unknown(value, [*plain, *nested], [str(index) for index in range(len(value))])
        items = [plain.get(str(index), item) for index, item in enumerate(value)]
        return tuple(
            with_params(item, kind, nested[str(i)]) if str(i) in nested else item for i, item in enumerate(items)
        )
    if not isinstance(value, Part):
        if not hasattr(value, "set_params"):
            raise RecipeError(f"{value!r} has no parameters, so {next(iter(params))!r} can't be set.")
        return clone(value).set_params(**params)
    fields = {field.alias: field for field in parameters_of(value)}
    _refuse_unknown(value, [*plain, *nested], list(fields))
    for name, inner in nested.items():
        plain[name] = with_params(
            plain.get(name, getattr(value, fields[name].name)), fields[name].metadata.get("kind"), inner
        )
    return attrs.evolve(value, **plain)  # type: ignore[misc]


def _refuse_unknown(owner: Any, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise RecipeError(f"Invalid parameter {name!r} for {owner!r}. It has: {', '.join(known) or 'none'}.")
