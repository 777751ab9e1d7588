import re
import socket
import threading
from pathlib import Path

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client.metrics import MetricWrapperBase

from footwatch.runtime import metrics
from footwatch.runtime.settings import Settings
from tests.parts.servers import eventually, free_port
from tests.stack import Receiver, live

MANUAL = Path(__file__).parents[2] / "docs/operations.md"


def test_both_probes_notice_a_stuck_consumer(tmp_path):
    port, freed = free_port(), threading.Event()
    with (
        live(tmp_path, services=["risk"], health_port=port) as client,
        grpc.insecure_channel(f"127.0.0.1:{port}") as channel,
    ):

        def probes():
            status = HealthStub(channel).Check(HealthCheckRequest(), 30).status
            return status == HealthCheckResponse.SERVING, client.api.get("/healthz").is_success

        eventually(lambda: probes() == (True, True))
        consumer = next(w for w in client.services["risk"].workers if "fhir.events" in w.name)
        consumer._stuck_seconds = 2
        consumer._waiting_step = lambda _: not freed.wait()
        eventually(lambda: probes() == (False, False))
        freed.set()
        eventually(lambda: probes() == (True, True))


def test_doctor_passes_a_sound_site(site, footwatch):
    with Receiver() as pager:
        assert "ok      alert routes: webhook" in footwatch(
            "doctor", data=site, webhook_url=pager.url
        )
    assert not pager.received


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"databse_url": "x"}, "use FOOTWATCH_DATABASE_URL"),
        ({"api_token": "secret"}, "FOOTWATCH_API_TOKEN could be guessed"),
        ({"tls": "nowhere"}, "must hold ca.crt"),
        ({"blobs": "nosuch://bucket"}, "FOOTWATCH_BLOBS"),
        ({"webhook_url": "http://{closed}/hook"}, "takes no connection"),
        ({"peers__risk": "{closed}"}, "check that it runs at FOOTWATCH_PEERS__RISK"),
        ({"database_url": "postgresql://u:hunter2@{closed}/d"}, "check FOOTWATCH_DATABASE_URL"),
    ],
)
def test_doctor_says_how_to_mend(site, footwatch, settings, advice):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{held.getsockname()[1]}"
        given = {name: text.format(closed=closed) for name, text in settings.items()}
        said = footwatch("doctor", "care", data=site, exits=1, **given)
    assert re.search(f"FAILED.*{advice}", said)
    assert "hunter2" not in said


def test_a_kafka_password_is_never_sent_in_the_clear(site, footwatch):
    sasl = {"kafka_sasl": "PLAIN", "kafka_user": "u", "kafka_password": "p"}
    assert "needs FOOTWATCH_KAFKA_TLS" in footwatch("doctor", data=site, exits=2, **sasl)


def test_the_manual_lists_every_setting_and_metric():
    names = [f"FOOTWATCH_{name.upper()}" for name in Settings.model_fields]
    exported = [
        metric for metric in vars(metrics).values() if isinstance(metric, MetricWrapperBase)
    ]
    names += [family.name for metric in exported for family in metric.describe()]
    assert [name for name in names if f"`{name}" not in MANUAL.read_text()] == []
