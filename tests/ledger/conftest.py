import pytest

from ledger.jobs import Jobs
from tests.support.stores import empty_store


@pytest.fixture
def store(tmp_path):
    with empty_store(tmp_path) as store:
        yield store


@pytest.fixture
def jobs(store):
    jobs = Jobs(store)
    yield jobs
    jobs.stop(drain=0)
