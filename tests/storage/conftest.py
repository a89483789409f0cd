import pytest

import ensemblekit


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ek"


@pytest.fixture
def reloaded(path):
    def save_and_load(model):
        ensemblekit.save(model, path)
        return ensemblekit.load(path)

    return save_and_load
