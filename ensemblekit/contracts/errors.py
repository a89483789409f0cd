"""The errors that users can cause."""


class DataError(ValueError):
    """The data can't be used as given."""


class DataTypeError(DataError, TypeError):
    """A value is of a type that no column can hold."""


class RecipeError(ValueError):
    """A name, a parameter or a combination of parts is wrong."""


class PluginError(ValueError):
    """A plugin broke its contract."""


class NotTreesError(RecipeError):
    """Something that needs trees, or a sum of them, was asked of another kind of model."""


class ClusterError(RuntimeError):
    """A Dask cluster is missing, or can't finish a fit.

    >>> issubclass(ClusterError, RuntimeError)
    True
    """
