import os

import pytest
from hypothesis import HealthCheck, settings

from tests.parts.hapi_server import hapi_server
from tests.parts.servers import LocalPgBouncer, empty_database, kafka_server, postgres_server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A developer's own installation must never be what a test talks to.
for name in [name for name in os.environ if name.startswith("FOOTWATCH_")]:
    if not name.startswith(("FOOTWATCH_DATASETS", "FOOTWATCH_TEST_")):
        del os.environ[name]
# Otherwise torch's threads spin while they wait for a core that the other test worker has.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session")
def kafka():
    """A broker's bootstrap address. Give each test a topic prefix of its own."""
    with kafka_server() as address:
        yield address


@pytest.fixture(scope="session")
def direct_cluster():
    with postgres_server() as address:
        yield address


@pytest.fixture(scope="session")
def postgres_cluster(direct_cluster):
    """Through PgBouncer in transaction mode: what works there works on a direct connection."""
    with LocalPgBouncer(direct_cluster) as pooler:
        yield pooler.address


@pytest.fixture
def postgres(postgres_cluster):
    """The URL of an empty database."""
    with empty_database(postgres_cluster) as url:
        yield url


@pytest.fixture(scope="session")
def hapi():
    """A real FHIR server's base URL. Use ids of your own, and delete your Subscriptions."""
    with hapi_server() as address:
        yield address


@pytest.fixture
def direct_postgres(direct_cluster):
    """The same, with no pooler."""
    with empty_database(direct_cluster) as url:
        yield url


def pytest_sessionfinish(session):
    """In CI, a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
