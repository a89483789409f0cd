"""The errors that users can cause."""


class DataError(ValueError):
    """The data can't be used as given.

    >>> from ensemblekit import BaggingRegressor
    >>> try:
    ...     BaggingRegressor().fit([[1], [2]], [1.0, float("nan")])
    ... except DataError as error:
    ...     print(error)
    y is missing (NaN) in row 1. Drop such rows, or fill them in.
    """


class DataTypeError(DataError, TypeError):
    """A value is of a type that no column can hold."""


class RecipeError(ValueError):
    """A name, a parameter or a combination of parts is wrong.

    >>> from ensemblekit import Parallel
    >>> try:
    ...     Parallel(learner="cart", n_estimators=0)
    ... except RecipeError as error:
    ...     print(error)
    Parallel: n_estimators must be an integer of at least 1 or None, not 0.
    """


class PluginError(ValueError):
    """A plugin broke its contract.

    >>> from ensemblekit.testing import Problem
    >>> try:
    ...     Problem([[0], [1]], [0, 1]).sample().with_rows([5])
    ... except PluginError as error:
    ...     print(error)
    row numbers must be from 0 to 1, not 5 to 5
    """


class NotTreesError(RecipeError):
    """Something that needs trees, or a sum of them, was asked of another kind of model.

    >>> from sklearn.linear_model import Ridge
    >>> from ensemblekit import BaggingRegressor
    >>> try:
    ...     BaggingRegressor(Ridge()).fit([[1], [2]], [1.0, 2.0]).trees_to_text()
    ... except NotTreesError:
    ...     print("no trees")
    no trees
    """


class ClusterError(RuntimeError):
    """A Dask cluster is missing, or can't finish a fit.

    >>> issubclass(ClusterError, RuntimeError)
    True
    """
