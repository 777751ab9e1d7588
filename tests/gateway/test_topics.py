import json
import uuid

import pytest

from footwatch.bus import Message
from footwatch.errors import ConfigurationError
from footwatch.runtime import metrics
from footwatch.site import KafkaFeed
from footwatch_gateway.inbound.kafka_feed import TopicReader, accept_records
from tests.fhir import ago, bundle, observation
from tests.gateway.broker import PASSWORD, GuardedKafka, produce
from tests.gateway.running import gateway
from tests.parts.servers import eventually


def hba1c(id, value=8, version=1, **fields):
    return observation(
        "4548-4", value, "%", id=id, **{"meta": {"versionId": str(version)}} | fields
    )


def linux_for_health(name, version, operation, resource=None):
    location = f"Observation/{name}/_history/{version}"
    envelope = {"lastUpdated": ago(0), "location": location, "operationType": operation}
    return envelope | ({"resource": resource} if resource else {})


def aidbox(resource):
    event = {"eventNumber": 1, "focus": {"reference": f"Observation/{resource['id']}"}}
    status = {"resourceType": "AidboxSubscriptionStatus", "notificationEvent": [event]}
    request = {"method": "POST", "url": "/fhir/Observation"}
    return bundle([], "history") | {
        "entry": [{"resource": status}, {"request": request, "resource": resource}]
    }


CUT_DOWN = {"resourceType": "Observation", "id": "large", "meta": {"tag": [{"code": "SUBSETTED"}]}}
RECORDS = [
    ("p1", hba1c("bare")),
    (None, bundle([hba1c("bundled"), hba1c("faulty", status="bogus")])),
    (None, aidbox(hba1c("aidbox"))),
    (None, linux_for_health("wrapped", 1, "create", hba1c("wrapped"))),
    (None, linux_for_health("deleted", 2, "delete")),
    (None, linux_for_health("deleted", 1, "create", hba1c("deleted"))),
    (None, linux_for_health("large", 1, "create", CUT_DOWN)),
    (None, b"not JSON"),
    ("Observation/again", hba1c("again")),
    ("Observation/again", None),
    ("Observation/again", hba1c("again", version=3)),
    ("Observation/compacted", hba1c("compacted")),
    ("Observation/compacted", None),
]


def assert_all_read(served):
    eventually(
        lambda: served.service.dead_letters.count() == 2 and served.held("Observation/again")
    )
    standing = {row.resource[12:] for row in served.rows() if served.held(row.resource)}
    assert standing == {"bare", "bundled", "aidbox", "wrapped", "again"}
    assert served.service.intake.fetch_queue.waiting() == [("ehr", "read", 1, None)]


def test_every_envelope_is_read_and_a_faulty_record_is_a_dead_letter_that_can_be_replayed(served):
    def raw(value):
        return (
            value or b""
            if value is None or isinstance(value, bytes)
            else json.dumps(value).encode()
        )

    accept_records(
        served.service.intake, "ehr", [Message("t", k or "", raw(v)) for k, v in RECORDS]
    )
    assert_all_read(served)
    letters, archived = served.service.dead_letters, len(served.rows())
    assert "Observation/faulty: Invalid enum value 'bogus'" in " ".join(
        it.reason for it in letters.oldest(9)
    )
    assert letters.replay(served.context.bus) == 2
    assert_all_read(served)
    assert len(served.rows()) == archived


@pytest.mark.parametrize(
    ("client", "cause"),
    [
        ({"security.protocl": "SSL"}, "security.protocl"),
        ({"enable.auto.offset.store": "true"}, "enable.auto.offset.store"),
        ({"sasl.password": "x"}, "client_env"),
        ({"enable.ssl.certificate.verification": "perhaps"}, "enable.ssl.certificate.verification"),
    ],
)
def test_a_wrong_client_setting_is_named(client, cause):
    with pytest.raises(ConfigurationError, match=cause):
        TopicReader(
            "b", KafkaFeed(servers=["127.0.0.1:1"], topics=["b"], client=client), print, None
        )


@pytest.mark.kafka
@pytest.mark.java
def test_a_topic_behind_tls_and_sasl_is_read_once(tmp_path, monkeypatch):
    topic = uuid.uuid4().hex
    with GuardedKafka() as broker:
        client = {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(broker.certificate),
            "sasl.mechanism": "PLAIN",
            "sasl.username": "footwatch",
        }
        feed = {"servers": [broker.guarded], "topics": [topic], "client": client}
        site = {"sources": {"ehr": {"kafka": feed | {"client_env": {"sasl.password": "PASS"}}}}}
        produce(broker.address, topic, RECORDS)

        monkeypatch.setenv("PASS", "mistyped")
        with gateway(tmp_path, site) as served:
            eventually(
                lambda: any(
                    topic in s.labels["worker"] for s in metrics.FAULTS.collect()[0].samples
                )
            )
            assert served.http.get("/readyz").status_code == 200 and served.rows() == []

        monkeypatch.setenv("PASS", PASSWORD)
        with gateway(tmp_path, site) as served:
            eventually(lambda: served.held("Observation/again") and len(served.rows()) == 11)
            assert_all_read(served)
        produce(broker.address, topic, [(None, hba1c("later"))])
        with gateway(tmp_path, site) as served:
            eventually(lambda: served.held("Observation/later"))
            assert len(served.rows()) == 12
