"""What saving and loading raise."""


class ModelFileError(ValueError):
    """A model can't be written to a file, or a file can't be read as a model.

    >>> from ensemblekit import save
    >>> try:
    ...     save("a model", "model.ek")
    ... except ModelFileError as error:
    ...     print(error)
    save(model, path) takes an ensemblekit estimator, not str. Use pickle or joblib.
    """


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ModelFileError(problem)
