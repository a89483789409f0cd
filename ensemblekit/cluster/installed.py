"""Making sure that the workers have the parts that the client has."""

from typing import Any

from attrs import evolve

from ensemblekit import registry
from ensemblekit.contracts import ClusterError, Part
from ensemblekit.contracts.part import parameters_of


def check_workers(client: Any) -> None:
    """Raise unless every worker has this version of ensemblekit, and the same plugins installed."""

    def installed() -> dict[str, str]:  # nested, so that it is sent as code to a worker that lacks this module
        try:
            from ensemblekit import registry
        except ImportError:
            return {}
        return {entry.package: entry.version for entry in registry.entries() if entry.version}

    ours = installed()
    for address, theirs in client.run(installed, on_error="ignore").items():
        for package in sorted(ours.keys() | theirs.keys(), key=lambda name: (name != "ensemblekit", name)):
            if ours.get(package) != theirs.get(package):
                here, there = (
                    f"{package} {own[package]}" if package in own else f"no {package}" for own in (ours, theirs)
                )
                raise ClusterError(f"The worker at {address} has {there}, and the client has {here}. Install the same.")


def with_names_resolved(part: Any, kind: str | None = None) -> Any:
    """A recipe that holds the parts themselves, so that one which only the client has registered is sent along."""
    if isinstance(part, tuple):
        return tuple(with_names_resolved(one, kind) for one in part)
    part = registry.resolve(kind, part) if kind and isinstance(part, str) else part
    fields = [field for field in parameters_of(part) if "kind" in field.metadata] if isinstance(part, Part) else []
    inner = {field.alias: with_names_resolved(getattr(part, field.name), field.metadata["kind"]) for field in fields}
    return evolve(part, **inner) if inner else part
