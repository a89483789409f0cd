import threading

import pytest

from ensemblekit.contracts import Workers, workers


@pytest.mark.parametrize(
    ("tiny", "short"), [(1e9, 1e9), (-1, 1e9), (-1, -1)], ids=["by the caller", "in batches", "handed over"]
)
def test_a_stream_does_each_job_once_and_yields_in_order(monkeypatch, tiny, short):
    monkeypatch.setattr(workers, "TINY_JOB", tiny)
    monkeypatch.setattr(workers, "SHORT_JOB", short)
    done, threads = [], threading.active_count()

    def square(number):
        done.append(number)
        return number**2

    with Workers(3) as pool:
        assert list(pool.stream(square, iter(range(200)))) == [number**2 for number in range(200)]
    assert sorted(done) == list(range(200))
    assert threading.active_count() == threads
