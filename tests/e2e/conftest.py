import uuid

import pytest

from tests.care.browser import browser
from tests.parts.servers import empty_database
from tests.stack import Processes, Receiver

__all__ = ["browser"]


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture(scope="module")
def six(kafka, postgres_cluster, receiver, tmp_path_factory):
    with empty_database(postgres_cluster) as url:
        shared = {"kafka": kafka, "kafka_prefix": f"{uuid.uuid4().hex}.", "database_url": url}
        folder = tmp_path_factory.mktemp("six")
        with Processes(folder, split=True, webhook_url=receiver.url, **shared) as processes:
            yield processes
