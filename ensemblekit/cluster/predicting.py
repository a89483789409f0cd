"""Predicting on Dask collections."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from operator import call
from typing import Any, cast

import numpy as np

from ensemblekit.contracts import Array
from ensemblekit.data.lazy import is_dask


def partition_wise[Method: Callable[..., Any]](method: Method) -> Method:
    """Let an estimator's method of X take a Dask collection, for which it returns a lazy Dask array."""

    @wraps(method)
    def dispatch(self: Any, X: Any, *arguments: Any, **keywords: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *arguments, **keywords)
        model = copy(self._fitted())  # as it is now, whatever is fitted later
        model.callbacks, model.n_jobs = None, self.n_jobs or 1  # Dask gives a task one thread
        return _lazily(lambda rows: getattr(model, method.__name__)(rows, *arguments, **keywords), X)

    return cast(Method, dispatch)


def _lazily(predict: Callable[[Any], Array], X: Any) -> Any:
    from dask import array, delayed

    from ensemblekit.cluster.partitions import empty_like, known_lengths, partitions_of

    example, shared = predict(empty_like(X)), delayed(predict)
    partitions = partitions_of(X)
    lengths: list[Any] = known_lengths(X) or [np.nan] * len(partitions)
    parts = [
        array.from_delayed(delayed(call)(shared, partition), (length, *example.shape[1:]), meta=example)
        for partition, length in zip(partitions, lengths, strict=True)
    ]
    return array.concatenate(parts)
