import pytest

from tests.cluster.helpers import local_client


@pytest.fixture(scope="package")
def shared_client():
    with local_client(3) as client:
        yield client


@pytest.fixture
def client(shared_client):
    shared_client.wait_for_workers(3, 120)
    with shared_client.as_current():
        yield shared_client
