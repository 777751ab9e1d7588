import pytest

from tests.care.desk import bench
from tests.stack import Receiver


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture
def care(tmp_path, receiver):
    with bench(tmp_path, webhook_url=receiver.url) as running:
        running.told = lambda: [notice["event"] for notice in receiver.notices()]
        yield running
