"""Saving and loading models."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from ensemblekit import registry
from ensemblekit.contracts import Array
from ensemblekit.contracts.warning import warn
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.fitted import is_fitted_attribute
from ensemblekit.storage.archive import Archive, write_archive
from ensemblekit.storage.blocks import describe_block, from_planes, to_planes
from ensemblekit.storage.consistency import check_model
from ensemblekit.storage.decoder import Decoder
from ensemblekit.storage.encoder import Encoder
from ensemblekit.storage.errors import ModelFileError, require
from ensemblekit.storage.estimators import fitted_attributes
from ensemblekit.storage.migrations import FORMAT, check_format, migrate

DOCUMENT, BLOCK = "model.json", "arrays/{}"
# What loading counts against its memory cap.
COPIES_OF_TEXT, COPIES_OF_BLOCKS, BYTES_PER_JSON_VALUE = 6, 3, 150


def save(model: BaseEnsemble, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to one file of JSON and arrays. If this fails, an earlier file stays as it was.

    Callbacks, and a `cv`, `scoring` or `oob_score` that is code, are left out with a warning. A random generator
    given as `random_state` is stored as the seed that it gave.

    Raises:
        ModelFileError: If the model wraps a scikit-learn estimator, or has a part or member that is not registered.

    >>> from tempfile import TemporaryDirectory
    >>> from ensemblekit import BaggingRegressor
    >>> with TemporaryDirectory() as folder:
    ...     save(BaggingRegressor().fit([[1], [2]], [1.0, 2.0]), Path(folder, "model.ek"))
    """
    if not isinstance(model, BaseEnsemble):
        raise ModelFileError(
            f"save(model, path) takes an ensemblekit estimator, not {type(model).__name__}. Use pickle or joblib."
        )
    model._fitted()
    with _explained(f"This {type(model).__name__} can't be saved."):
        encoder = Encoder()
        is_seed_drawn = hasattr(model.random_state, "random")
        estimator = encoder.estimator(model, **{"random_state": model.ensemble_.seed} if is_seed_drawn else {})
        fitted = encoder.encode(fitted_attributes(model))
        blocks = encoder.arrays.blocks()
        document = {
            "format": FORMAT,
            "ensemblekit": import_module("ensemblekit").__version__,
            "plugins": dict(sorted(encoder.plugins.items())),
            "blocks": [describe_block(block) for block in blocks],
            "estimator": estimator,
            "fitted": fitted,
        }
        text = json.dumps(document, separators=(",", ":"), allow_nan=False)
        _model_from(json.loads(text), blocks)  # better to fail now than when the model is gone
    if encoder.left_out:
        warn(
            f"The model file can't hold code, so it lacks {' and '.join(sorted(encoder.left_out))}. Predictions are "
            "not affected. To train the loaded model, set these again."
        )
    write_archive(Path(path), _entries(text, blocks))


def load(path: str | PathLike[str], *, max_bytes: int | None = None) -> Any:
    """The estimator that `save` wrote. No code from the file is run, and no module that it names is imported.

    Args:
        path: The file.
        max_bytes: About the most memory that loading may take. None is 1 GiB plus 64 times the file's size.

    Raises:
        ModelFileError: If the file is damaged, edited, too large or of a newer format, or needs a missing plugin.

    >>> from tempfile import TemporaryDirectory
    >>> from ensemblekit import AdaBoostClassifier
    >>> with TemporaryDirectory() as folder:
    ...     save(AdaBoostClassifier().fit([[1], [9]], [0, 1]), Path(folder, "model.ek"))
    ...     load(Path(folder, "model.ek")).predict([[8]])
    array([1])
    """
    with Path(path).open("rb") as file, _explained(f"{path} can't be loaded."):
        archive = Archive(file, max_bytes)
        text = archive.read(DOCUMENT, COPIES_OF_TEXT)
        archive.reserve(BYTES_PER_JSON_VALUE * sum(map(text.count, b",[{")))
        document = json.loads(text)
        check_format(document)
        _check_plugins(document["plugins"])
        blocks = [
            from_planes(archive.read(BLOCK.format(number), COPIES_OF_BLOCKS), block["dtype"], block["shape"])
            for number, block in enumerate(document["blocks"])
        ]
        migrate(document, blocks)
        return _model_from(document, blocks)


def _entries(text: str, blocks: list[Array]) -> Iterator[tuple[str, bytes]]:
    yield DOCUMENT, text.encode()
    for number, block in enumerate(blocks):
        yield BLOCK.format(number), to_planes(block)


def _model_from(document: dict[str, Any], blocks: list[Array]) -> BaseEnsemble:
    decoder = Decoder(blocks)
    model: BaseEnsemble = decoder.decode(document["estimator"])
    require(isinstance(model, BaseEnsemble), "It holds no estimator.")
    for name, value in decoder.decode(document["fitted"]).items():
        require(is_fitted_attribute(name), f"{name!r} is not a fitted attribute.")
        setattr(model, name, value)
    check_model(model)
    return model


def _check_plugins(plugins: dict[str, str]) -> None:
    loaded = {entry.package for entry in registry.entries()}
    failures = registry.failures()
    missing = [
        f"{package} {version}".strip()
        + (f" (which failed to load: {failures[package]})" if package in failures else "")
        for package, version in plugins.items()
        if package not in loaded
    ]
    require(
        not missing,
        f"It needs the plugin {' and the plugin '.join(missing)}. Install it or register it, and check that "
        "ENSEMBLEKIT_PLUGINS, if set, lists it.",
    )


@contextmanager
def _explained(headline: str) -> Iterator[None]:
    """zipfile, json, NumPy and plugins' validators each have their own errors for malformed content."""
    try:
        yield
    except ModelFileError as error:
        raise ModelFileError(f"{headline} {error}") from error.__cause__
    except Exception as error:
        raise ModelFileError(f"{headline} Its content is invalid. {type(error).__name__}: {error}") from error
