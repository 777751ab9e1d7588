import pytest

from tests.gateway.ehr_server import EhrServer
from tests.gateway.messages import FEED
from tests.gateway.running import gateway


@pytest.fixture
def served(tmp_path):
    with gateway(tmp_path, {"sources": {"ehr": {"hl7v2": FEED}}}) as running:
        yield running


@pytest.fixture
def ehr():
    with EhrServer() as server:
        yield server


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    """Each gateway's start, pulls and stop would otherwise wait half a second."""
    monkeypatch.setattr("footwatch.runtime.worker.IDLE_SECONDS", 0.1)
    monkeypatch.setattr("footwatch_gateway.hl7v2.mllp.Listener.timeout", 0.05)
