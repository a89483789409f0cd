"""What saving and loading raise."""


class ModelFileError(ValueError):
    """A model can't be written to a file, or a file can't be read as a model."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ModelFileError(problem)
