import pytest

from tests.care.browser import browser, shared_ward, ward
from tests.care.desk import bench
from tests.stack import Receiver

__all__ = ["browser", "shared_ward", "ward"]


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture
def care(tmp_path, receiver):
    with bench(tmp_path, webhook_url=receiver.url) as running:
        running.told = lambda: [notice["event"] for notice in receiver.notices()]
        yield running


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database(request):
    """The settings for each of the two databases."""
    in_postgres = request.param == "postgres"
    return {"database_url": request.getfixturevalue("postgres")} if in_postgres else {}
