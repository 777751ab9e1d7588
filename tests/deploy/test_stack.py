"""The chart's six Deployments and its Job, on real Kafka and PostgreSQL, under Prometheus."""

import json
import math
import os
import re
import secrets
import socket
import sqlite3
import ssl
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import grpc
import httpx2
import pytest
import trustme
import yaml
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from footwatch.bus import BusUnavailable, Message
from footwatch.bus.kafka import KafkaBus
from footwatch.events import TOPICS
from footwatch.runtime.settings import Settings
from footwatch.runtime.topics import topics_at
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_cli.wiring import SERVICES
from tests import fhir
from tests.deploy.api_server import process
from tests.deploy.pods import ADDRESSES, Pod
from tests.deploy.secured import SecuredKafka, SecuredPostgres
from tests.deploy.tools import CHART, ROOT, program, rendered
from tests.operations.people import MARKS, marked, story, traces_of
from tests.parts.servers import eventually, free_port
from tests.stack import Receiver

pytestmark = [pytest.mark.deploy, pytest.mark.kafka, pytest.mark.postgres]
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
TOKENS = [f"{name}_token" for name in ("ingest", "api", "metrics", "grpc")]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Two patients have been sent. The marked one came in a traced request."""
    stack = SimpleNamespace(folder=tmp_path_factory.mktemp("stack"), authority=trustme.CA())
    with ExitStack() as opened:
        stack.kafka = opened.enter_context(SecuredKafka(stack.authority))
        stack.postgres = opened.enter_context(SecuredPostgres(stack.authority))
        stack.pager, stack.collector, stack.ehr = (
            opened.enter_context(Receiver()) for _ in range(3)
        )
        values = values_for(stack)
        stack.objects, stack.secrets = rendered(values), secrets_for(stack)
        stack.kafka.add_user("footwatch-kafka", stack.secrets["footwatch-kafka"]["password"])

        # Survival, which an emergency must pass through, logs in to Kafka with a certificate.
        values["kafka"] |= {"bootstrap": stack.kafka.mutual, "clientSecretName": "kafka-client"}
        values["kafka"] |= {"sasl": {"user": "", "secretName": ""}}
        survival = "Deployment", "fw-survival"
        stack.objects[survival] = rendered(values)[survival]

        def pod(kind, name):
            workload = stack.objects[kind, f"fw-{name}"]
            return opened.enter_context(Pod(workload, stack.objects, stack.secrets, stack.folder))

        stack.job = pod("Job", "migrate")
        migrated = stack.job.run()
        assert migrated.returncode == 0, migrated.stderr
        stack.pods = {name: pod("Deployment", name) for name in SERVICES}
        for each in stack.pods.values():
            each.start()
        for each in stack.pods.values():
            eventually(lambda p=each: p.process.poll() is not None or p.passes("startupProbe"), 240)
            assert each.process.poll() is None, each.log.read_text()

        def client(name, token):
            trust = ssl.create_default_context(cadata=stack.secrets["footwatch-tls"]["ca.crt"])
            url = f"https://{stack.pods[name].address}:{stack.pods[name].ports['http']}"
            bearer = {"Authorization": f"Bearer {stack.secrets['footwatch'][token]}"}
            made = httpx2.Client(base_url=url, headers=bearer, verify=trust, timeout=60)
            return opened.enter_context(made)

        stack.gateway, stack.api = client("gateway", "ingest_token"), client("care", "api_token")
        stack.scrapers = [client(name, "metrics_token") for name in SERVICES]
        stack.query = opened.enter_context(prometheus(stack))
        eventually(lambda: len(stack.query('up{job="footwatch"} == 1')) == 6, 120)
        send(stack, story("other"), "other")
        # A rate needs a sample from before the next patient.
        eventually(lambda: stack.query("footwatch_scores_given_total"))
        send(stack, marked(), MARKS["id"], traceparent=f"00-{TRACE}-00f067aa0ba902b7-01")
        yield stack


def values_for(stack):
    server = {"url": stack.ehr.url, "types": [], "history": False}
    feed = {"ports": [free_port()], "senders": ["127.0.0.0/8"]}
    teams = {"podiatry": {"webhook": stack.pager.url, "inside_hospital": True}}
    return {
        "kafka": {"bootstrap": stack.kafka.secured, "replication": 1, "partitions": 2},
        "blobs": {"url": "", "endpoint": "", "secretName": "", "claimName": "photos"},
        "ports": {name: free_port() for name in ("http", "grpc", "health")},
        "site": {
            "timezone": "UTC",
            "sources": {"ehr": {"fhir": server, "hl7v2": feed}},
            "care": {"teams": teams, "write_back": ["ehr"]},
        },
        "tracing": {"url": stack.collector.url},
        "autoscaling": {"kedaPrometheusUrl": "http://prometheus:9090"},
        "networkPolicy": {"enabled": False},
    }


def key_pair(issued):
    return {
        "tls.crt": issued.cert_chain_pems[0].bytes().decode(),
        "tls.key": issued.private_key_pem.bytes().decode(),
    }


def secrets_for(stack):
    issued = stack.authority.issue_cert(*ADDRESSES, *ADDRESSES.values())
    trust = {"ca.crt": stack.authority.cert_pem.bytes().decode()}
    names = [*TOKENS, "webhook_secret", "session_secret"]
    return {
        "footwatch": {name: secrets.token_hex() for name in names},
        "footwatch-tls": trust | key_pair(issued),
        "kafka-client": key_pair(stack.authority.issue_cert("footwatch")),
        "footwatch-kafka": {"password": secrets.token_hex()},
        "events-cluster-ca-cert": trust,
        "records-app": {"uri": stack.postgres.address},
        "records-ca": trust,
    }


@contextmanager
def prometheus(stack):
    """Scrapes as the rendered PodMonitor says, with the rendered rules. Gives a query function."""
    (endpoint,) = stack.objects["PodMonitor", "fw-services"]["spec"]["podMetricsEndpoints"]
    token, tls = endpoint["authorization"]["credentials"], endpoint["tlsConfig"]
    trusted = tls["ca"]["secret"]
    (stack.folder / "ca.crt").write_text(stack.secrets[trusted["name"]][trusted["key"]])
    targets = [f"{pod.address}:{pod.ports[endpoint['port']]}" for pod in stack.pods.values()]
    job = {
        "job_name": "footwatch",
        "scrape_interval": "2s",
        "scheme": endpoint["scheme"],
        "authorization": {"credentials": stack.secrets[token["name"]][token["key"]]},
        "tls_config": {"ca_file": "ca.crt", "server_name": tls["serverName"]},
        "static_configs": [{"targets": targets, "labels": {"namespace": "feet"}}],
    }
    config = {"scrape_configs": [job], "rule_files": ["rules.yml"]}
    (stack.folder / "prometheus.yml").write_text(yaml.dump(config))
    (stack.folder / "rules.yml").write_text(
        yaml.dump(stack.objects["PrometheusRule", "fw-rules"]["spec"])
    )
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus"), f"--web.listen-address={address}"]
    with (
        process(command, stack.folder / "prometheus.out", cwd=stack.folder),
        httpx2.Client(base_url=f"http://{address}/api/v1", timeout=30) as api,
    ):

        def query(text):
            found = api.get("/query", params={"query": text}).raise_for_status().json()
            return [r for r in found["data"]["result"] if math.isfinite(float(r["value"][1]))]

        yield query


def send(stack, resources, patient, **headers):
    bundle = fhir.bundle(resources, "transaction")
    stack.gateway.post("/fhir", json=bundle, headers=headers).raise_for_status()
    eventually(lambda: patient in "".join(n["patient"] for n in stack.pager.notices()), 120)

    def assessed():
        report = stack.api.get(f"/api/patients/{patient}").json()
        return len(report["models"]) == 4 and report["photos"][0]["status"] != "waiting"

    eventually(assessed, 120)


def spans(stack):
    """(service, name) of each span in the marked patient's trace."""
    return {
        (attribute.value.string_value, span.name)
        for _, body in stack.collector.received
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for attribute in resource.resource.attributes
        for scope in resource.scope_spans
        for span in scope.spans
        if attribute.key == "service.name" and span.trace_id.hex() == TRACE
    }


def kafka_messages(stack):
    from kafka import KafkaConsumer, TopicPartition

    partitions = [TopicPartition(f"footwatch.{t}", p) for t in TOPICS for p in range(2)]
    with closing(KafkaConsumer(bootstrap_servers=stack.kafka.address)) as consumer:
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        ends, records = consumer.end_offsets(partitions), []
        while any(consumer.position(p) < end for p, end in ends.items()):
            records += [r for batch in consumer.poll(1000).values() for r in batch]
    return [
        Message(r.topic, r.key.decode(), r.value, dict(r.headers).get("footwatch", b""))
        for r in records
    ]


def test_every_probe_passes_and_an_emergency_is_delivered(stack):
    for pod in stack.pods.values():
        assert all(pod.passes(f"{kind}Probe") for kind in ("startup", "readiness", "liveness"))
    told = {(n["patient"], n["kind"], n["urgency"]) for n in stack.pager.notices("raised")}
    assert (f"Patient/{MARKS['id']}", "limb_threat", "emergency") in told


def test_the_mllp_port_takes_a_message(stack):
    (port,) = stack.objects["Service", "fw-mllp"]["spec"]["ports"]
    message = "MSH|^~\\&|LAB|H|||20260101000000||ADT^A08|1|P|2.5\rPID|1||77^^^H^MR\r"
    with socket.create_connection((stack.pods["gateway"].address, port["port"]), 60) as line:
        line.sendall(b"\x0b" + message.encode() + b"\x1c\r")
        assert b"MSA|AA|1" in line.recv(4096)


def test_grpc_needs_a_certificate_from_the_authority(stack):
    pod = stack.pods["risk"]

    def answers(authority):
        issued = authority and authority.issue_cert("caller")
        own = (issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()) if issued else ()
        credentials = grpc.ssl_channel_credentials(stack.authority.cert_pem.bytes(), *own)
        with grpc.secure_channel(f"{pod.address}:{pod.ports['grpc']}", credentials) as channel:
            return not HealthStub(channel).Check.future(HealthCheckRequest(), 30).exception()

    assert [answers(authority) for authority in (stack.authority, trustme.CA(), None)] == [
        True,
        False,
        False,
    ]


def test_kafka_refuses_any_other_certificate_and_the_message_says_so(stack, tmp_path):
    survival = stack.pods["survival"]
    assert "FOOTWATCH_KAFKA_PASSWORD" not in survival.environment
    pem = tmp_path / "client.pem"
    client = {"bootstrap.servers": stack.kafka.mutual, "security.protocol": "SSL"}
    client["ssl.ca.location"] = survival.environment["FOOTWATCH_KAFKA_CA"]
    expired = stack.authority.issue_cert("footwatch", not_after=datetime(2020, 1, 1, tzinfo=UTC))
    expired.private_key_and_cert_chain_pem.write_to_path(pem)
    for own in ({}, {"ssl.certificate.location": str(pem), "ssl.key.location": str(pem)}):
        with pytest.raises(BusUnavailable, match="refused the client certificate"):
            topics_at(client | own, 3)

    trustme.CA().issue_cert("footwatch").private_key_and_cert_chain_pem.write_to_path(pem)
    stranger = {f"FOOTWATCH_KAFKA_{name}": str(pem) for name in ("CERTIFICATE", "KEY")}
    said = survival.run("footwatch", "doctor", "survival", **stranger).stdout
    assert re.findall("FAILED +(.*?: .*?):", said) == [
        "Kafka: Kafka refused the client certificate"
    ]


def test_one_trace_runs_from_the_request_through_kafka_and_grpc_to_the_alert(stack):
    wanted = {
        ("footwatch-gateway", "HTTP POST"),
        ("footwatch-gateway", "archive"),
        ("footwatch-survival", "assess"),
        ("footwatch-care", "receive"),
        ("footwatch-care", "deliver"),
        ("footwatch-gateway", "/footwatch.v1.GatewayService/CallEhr"),
    }
    eventually(lambda: wanted <= spans(stack))
    sent = [h for h, b in stack.pager.received if MARKS["id"].encode() in b and b"limb_threat" in b]
    assert TRACE in sent[0]["traceparent"]


def test_every_dashboard_and_scaling_query_returns_data(stack):
    boards = map(json.loads, stack.objects["ConfigMap", "fw-dashboards"]["data"].values())
    queries = [t["expr"] for board in boards for p in board["panels"] for t in p["targets"]]
    scalers = [
        scaler["spec"] for (kind, _), scaler in stack.objects.items() if kind == "ScaledObject"
    ]
    triggers = [
        t["metadata"] for scaler in scalers for t in scaler["triggers"] if t["type"] != "cpu"
    ]
    assert len(queries) > 15 and len(triggers) == 7
    for query in queries + [trigger["query"] for trigger in triggers]:
        filled = query.replace("$__rate_interval", "10m").replace("$namespace", "feet")
        eventually(lambda filled=filled: stack.query(filled), 30)


def test_every_metric_that_a_rule_reads_is_exported(stack):
    for name in set(re.findall(r"footwatch_\w+", (CHART / "files/rules.yaml").read_text())):
        assert stack.query(name), name


def test_no_log_metric_or_trace_names_the_patient(stack):
    # Also by the ways that fail: a bad resource, a refused path, and a search.
    broken = marked()[0] | {"name": MARKS["name"]}
    assert stack.gateway.put(f"/fhir/Patient/{MARKS['id']}", json=broken).is_client_error
    stack.api.get("/", params={"q": MARKS["name"]})
    assert MARKS["name"] in stack.api.get(f"/api/patients/{MARKS['id']}").text
    exported = len(stack.collector.received)
    eventually(lambda: len(stack.collector.received) > exported)
    seen = {
        "log": b"".join(pod.log.read_bytes() for pod in stack.pods.values()),
        "metric": b"".join(
            scraper.get("/metrics").raise_for_status().content for scraper in stack.scrapers
        ),
        "trace": b"".join(body for _, body in stack.collector.received),
    }
    for kind, content in seen.items():
        assert content
        assert not [mark for mark in MARKS.values() if mark.encode() in content], kind


def test_the_job_changes_the_topics_while_the_services_run_and_doctor_agrees(stack):
    care, longer = stack.pods["care"], {"FOOTWATCH_KAFKA_RETENTION_DAYS": "9"}
    before = care.run("footwatch", "doctor", "care", **longer)
    failed = [line for line in before.stdout.splitlines() if line.startswith("FAILED")]
    assert before.returncode == 1
    assert len(failed) == 1 and "retention.ms" in failed[0] and "footwatch migrate" in failed[0]
    assert stack.job.run(**longer).returncode == 0
    after = care.run("footwatch", "doctor", "care", **longer)
    assert after.returncode == 0, after.stdout
    assert "ok      risk service: serving" in after.stdout
    # This EHR takes write-backs and answers no GET.
    said = stack.pods["gateway"].run("footwatch", "doctor", "gateway", **longer).stdout
    assert re.findall("FAILED +(.*?):", said) == ["ehr FHIR server"]


def test_the_faust_example_loses_nothing_when_its_database_fails(stack):
    path = stack.folder / "not-yet" / "risk.sqlite"
    messages = [m for m in kafka_messages(stack) if m.topic.endswith("assessments")]
    risks = [(m.key, Assessment.FromString(m.value)) for m in messages]
    newest = {key: held.revision for key, held in risks if held.service == "risk"}
    assert len(newest) == 2
    environment = {
        "PATH": os.defpath,
        "PYTHONPATH": str(ROOT / "shared"),
        "BROKER": f"kafka://{stack.kafka.address}",
        "TOPIC": "footwatch.assessments",
        "DATABASE": str(path),
    }
    command = [ROOT / "build/faust/bin/python", ROOT / "docs/examples/faust/high_risk.py", "worker"]
    log = stack.folder / "faust.out"

    def stored():
        with closing(sqlite3.connect(path)) as database:
            return dict(database.execute("SELECT patient, revision FROM risk"))

    # It is stopped while failing, after long enough for Faust to commit whatever it would.
    with process(command, log, env=environment, cwd=stack.folder) as worker:
        eventually(lambda: log.read_text().count("trying again") > 4, 120)
        worker.terminate()
        worker.wait(60)
    path.parent.mkdir()
    with process(command, log, env=environment, cwd=stack.folder):
        eventually(lambda: stored() == newest, 120)


def test_an_erased_patient_does_not_come_back_from_kafka(stack):
    gateway = stack.pods["gateway"]
    settings = Settings(
        data=stack.folder / "nothing",
        database_url=stack.postgres.address,
        blobs=gateway.environment["FOOTWATCH_BLOBS"],
    )
    assert traces_of(settings)
    erased = gateway.run("footwatch", "erase", MARKS["id"], "--yes")
    assert erased.returncode == 0, erased.stderr
    assert not traces_of(settings)

    old = kafka_messages(stack)
    assert any(MARKS["name"].encode() in message.value for message in old)

    def handled():
        return float(stack.query("sum(footwatch_messages_handled_total)")[0]["value"][1])

    before = handled()
    with closing(KafkaBus({"bootstrap.servers": stack.kafka.address})) as bus:
        bus.publish(old)
    readers = {"footwatch.fhir.events": 4}
    eventually(lambda: handled() >= before + sum(readers.get(m.topic, 1) for m in old), 120)
    assert not traces_of(settings)
    assert stack.api.get("/api/patients/other").is_success


def test_each_pod_drains_within_its_grace_period(stack):
    for pod in stack.pods.values():
        pod.process.terminate()
    for pod in stack.pods.values():
        grace = stack.objects["Deployment", pod.name]["spec"]["template"]["spec"]
        assert pod.process.wait(grace["terminationGracePeriodSeconds"]) == 0
