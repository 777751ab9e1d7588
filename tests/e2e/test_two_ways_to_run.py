"""Embedded, and as six processes on Kafka and PostgreSQL: the same answers, and none lost."""

import base64
import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import httpx2
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from footwatch_cli.wiring import MODEL_SERVICES, SERVICES
from footwatch_wound.photo.scenes import draw_scene
from tests.fhir import area, bundle, condition, diabetic, media, observation, patient, ulcer
from tests.parts.servers import eventually, free_port
from tests.stack import Processes, bearer, live

hospital_scale = [pytest.mark.kafka, pytest.mark.postgres]
PHOTO = {"data": base64.b64encode(draw_scene(3.0, 1)).decode()}
FEVER = observation("8310-5", 39.1, "Cel", 0.1, id="fever", patient="wrong")
STORY = [
    *diabetic("septic"),
    *diabetic("stalled"),
    *diabetic("wrong"),
    *diabetic("old-record"),
    patient("survivor", link=[{"type": "replaces", "other": {"reference": "Patient/old-record"}}]),
    ulcer(3, id="u1", patient="septic"),
    ulcer(30, id="u2", patient="stalled"),
    area(4.0, 29, id="a1", patient="stalled", wound="u2"),
    area(3.2, 1, id="a2", patient="stalled", wound="u2"),
    media(PHOTO, 1, id="m1", patient="stalled", site="left heel"),
    observation("4548-4", 64, "mmol/mol", 9, id="h1", patient="old-record"),
    FEVER,
    FEVER | {"subject": {"reference": "Patient/septic"}},
    condition("372070002", 1, id="g1", patient="wrong", site="left foot"),
]


def tell_story(client):
    for resource in STORY:
        client.send(resource)
    assert client.ehr.delete("/fhir/Condition/g1").status_code == 200


def outcome(client):
    reports = {id: client.patient(id) for id in ("septic", "stalled", "wrong", "old-record")}
    for alert in (alert for report in reports.values() for alert in report["alerts"]):
        del alert["id"], alert["raised"], alert["due"]
    return reports


def as_told(reports):
    kinds = {id: sorted(a["kind"] for a in report["alerts"]) for id, report in reports.items()}
    assert kinds == {
        "septic": ["limb_threat", "new_ulcer"],
        "stalled": ["not_healing"],
        "wrong": [],
        "old-record": [],
    }
    assert all(set(report["models"]) == set(MODEL_SERVICES) for report in reports.values())
    assert reports["old-record"]["patient"] == "Patient/survivor"
    assert reports["old-record"]["inputs"]["hba1c"]["value"] == pytest.approx(8.0, abs=0.01)
    assert reports["stalled"]["wounds"][0]["area_reduction_4w"] == pytest.approx(0.2)
    assert reports["stalled"]["photos"][0]["wounds"][0]["area_cm2"] == pytest.approx(3, rel=0.15)
    return True


def test_the_story_gives_its_assessments_and_alerts_embedded(tmp_path):
    with live(tmp_path) as client:
        tell_story(client)
        assert eventually(lambda: as_told(outcome(client)))


@pytest.mark.kafka
@pytest.mark.postgres
def test_six_processes_give_the_same_as_embedded(tmp_path, six):
    with live(tmp_path) as embedded:
        for client in (embedded, six.client):
            tell_story(client)

        def agree():
            assert as_told(reports := outcome(embedded)) and reports == outcome(six.client)
            return True

        assert eventually(agree, 120)


@pytest.mark.kafka
@pytest.mark.postgres
@pytest.mark.parametrize("name", SERVICES)
def test_each_process_serves_health_reflection_and_metrics(six, name):
    class WithToken(grpc.StreamStreamClientInterceptor):
        def intercept_stream_stream(self, proceed, details, requests):
            token = [("authorization", bearer("grpc")["Authorization"])]
            return proceed(details._replace(metadata=token), requests)

    with grpc.insecure_channel(f"127.0.0.1:{six.grpc_ports[name]}") as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), 10)
        assert health.status == health.SERVING
        reflection = ProtoReflectionDescriptorDatabase(grpc.intercept_channel(channel, WithToken()))
        assert any(s.startswith("footwatch.v1.") for s in reflection.get_services())
    metrics = httpx2.get(f"http://127.0.0.1:{six.ports[name]}/metrics", headers=bearer("metrics"))
    assert f'footwatch_consumer_lag{{service="{name}"' in metrics.text


@pytest.mark.kafka
@pytest.mark.postgres
def test_two_replicas_share_the_partitions_and_agree_with_one_process(tmp_path, six):
    six.ports["risk.2"], six.grpc_ports["risk.2"] = free_port(), 0
    six.start("risk.2")
    ids, rounds = [f"twin{n}" for n in range(40)], itertools.count()

    def handled():
        sample = 'footwatch_messages_handled_total{service="risk",topic="fhir.events"} '
        urls = (f"http://127.0.0.1:{six.ports[name]}/metrics" for name in ("risk", "risk.2"))
        pages = (httpx2.get(url, headers=bearer("metrics")).text for url in urls)
        return [float(page.partition(sample)[2].split()[0]) for page in pages]

    def tell(client, round_):
        for n, id in enumerate(ids):
            value = 1 + (n + round_) % 30 / 10
            client.send(*diabetic(id), observation("2160-0", value, "mg/dL", id=id, patient=id))

    def shared():
        before = handled()
        tell(six.client, round_ := next(rounds))
        eventually(lambda: sum(handled()) >= sum(before) + 3 * len(ids))
        return all(now > then for now, then in zip(handled(), before, strict=True)) and [round_]

    try:
        (last,) = eventually(shared, 120)
        with live(tmp_path) as alone:
            tell(alone, last)
            eventually(lambda: all(len(alone.patient(id)["models"]) == 4 for id in ids))
            eventually(lambda: all(six.client.patient(id) == alone.patient(id) for id in ids))
    finally:
        six.running["risk.2"].terminate()
        six.running.pop("risk.2").wait()
        del six.ports["risk.2"]


@pytest.mark.parametrize("way", ["embedded", pytest.param("six", marks=hospital_scale)])
def test_kill_9_under_load_loses_no_accepted_event_and_doubles_no_alert(
    way, request, receiver, tmp_path
):
    accepted, numbers, loading = [], itertools.count(), threading.Event()

    def load(client):
        """Like an EHR that never retries: only what got a 2xx may be counted on."""
        while loading.is_set() and (number := next(numbers)) < 5_000:
            id = f"{way}-{number}"
            result = observation("4548-4", 6 + number % 50 / 10, "%", patient=id)
            try:
                resources = [*diabetic(id), ulcer(1, patient=id), result]
                if client.ehr.post("/fhir", json=bundle(resources, "transaction")).is_success:
                    accepted.append((id, result["valueQuantity"]["value"]))
            except httpx2.TransportError:
                time.sleep(0.3)
            time.sleep(0.03)

    with ExitStack() as stack:
        if way == "six":
            processes = request.getfixturevalue("six")
        else:
            processes = stack.enter_context(Processes(tmp_path, webhook_url=receiver.url))
        client, names = processes.client, list(processes.ports)
        loading.set()
        senders = stack.enter_context(ThreadPoolExecutor(3))
        stack.callback(loading.clear)
        sending = [senders.submit(load, client) for _ in range(3)]
        for victims in [names] if way == "six" else [names, names]:
            target = len(accepted) + 60
            eventually(lambda target=target: len(accepted) >= target)
            for name in victims:
                processes.kill(name)
            processes.start(*victims)
        loading.clear()
        for sender in sending:
            sender.result()

        def raised():
            pages = (client.api.get(f"/api/alerts?offset={n}").json() for n in range(0, 6000, 1000))
            return [a for page in pages for a in page if a["patient"].startswith(f"Patient/{way}-")]

        def reflected(id, hba1c):
            report = client.patient(id)
            assert set(report["models"]) == set(MODEL_SERVICES) and report["alerts"]
            return report["inputs"]["hba1c"]["value"] == pytest.approx(hba1c)

        for sent in accepted:
            eventually(lambda sent=sent: reflected(*sent), 120)
        alerts = raised()
        assert set(Counter(alert["patient"] for alert in alerts).values()) == {1}
        ids = {alert["id"] for alert in alerts}
        eventually(lambda: ids <= {notice["id"] for notice in receiver.notices("raised")})
        # A repeat after a kill is allowed, but only under the first one's id.
        sent_as = {h["webhook-id"] for h, _ in receiver.received if h["webhook-id"][:32] in ids}
        assert len(sent_as) == len(ids)
