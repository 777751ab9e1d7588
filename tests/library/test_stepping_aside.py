"""One chart, row or message that cannot be handled, and a clock that was wrong."""

import errno
import random
import threading
import time
import uuid
from contextlib import suppress
from datetime import timedelta

import pytest

from footwatch import events
from footwatch.assessor import Assessor
from footwatch.bus import LARGEST_VALUE, Message
from footwatch.keys import to_key
from footwatch.store import charts
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store.alerts import load_alerts
from footwatch_survival.model import SurvivalModel
from tests.care.desk import found
from tests.fhir import NOW, condition, diabetic, observation, patient, ulcer
from tests.parts.servers import eventually
from tests.stack import live, stepped

SERVICES = ["gateway", "survival", "care"]
ON_KAFKA = [pytest.mark.kafka, pytest.mark.postgres]


def gangrene(id):
    return condition("E11.52", 0, id=f"{id}-gangrene", patient=id, site="left foot")


def ill(id):
    return [*diabetic(id), gangrene(id)]


def emergencies(stack):
    with stack.services["care"].database.read() as connection:
        alerts = load_alerts(connection)
    return {a.patient.rpartition("/")[2] for a in alerts if a.emergency and a.active}


def letters(service):
    return [(letter.message.topic, letter.message.key) for letter in service.dead_letters.oldest(9)]


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=ON_KAFKA)])
def where(request):
    if request.param == "embedded":
        return {}
    kafka, postgres = map(request.getfixturevalue, ("kafka", "postgres"))
    prefix = f"{uuid.uuid4().hex}."
    return {"kafka": kafka, "kafka_prefix": prefix, "kafka_partitions": 1, "database_url": postgres}


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def database(request):
    return (
        {"database_url": request.getfixturevalue("postgres")} if request.param != "sqlite" else {}
    )


def leave_in_outbox(service, id, body):
    row = {"patient": f"ehr|Patient/{id}", "revision": 1, "body": body, "published": False}
    with service.database.write() as connection:
        connection.execute(charts.assessments.insert(), row)


def test_an_oversized_row_in_the_outbox_gives_its_findings_and_a_broken_one_steps_aside(
    tmp_path, where
):
    large = Assessment(patient=to_key("ehr|Patient/large"), service="survival")
    large.findings.extend([found("active_foot_problem"), found("limb_threat")])
    for number in range(3_000):
        large.survival.wounds.add(id=str(number)).grounds["wifi"].missing.append(f"{number:0500}")
    with stepped(tmp_path, services=["survival"], **where) as stack:
        leave_in_outbox(stack.services["survival"], "large", large.SerializeToString())
        leave_in_outbox(stack.services["survival"], "broken", b"\xff" * 2_000_000)
    with live(tmp_path, services=SERVICES, **where) as client:
        client.send(*ill("other"))
        eventually(lambda: emergencies(client) == {"large", "other"}, 30)
        assert "too large" in client.patient("large")["set_aside"][0]["reason"]
        assert letters(client.services["survival"]) == [("unpublished", "ehr|Patient/broken")]


@pytest.mark.kafka
def test_an_event_that_kafka_refuses_steps_aside_and_goes_once_it_can(tmp_path, kafka):
    from confluent_kafka import admin

    def limit(size):
        change = admin.ConfigEntry(
            "max.message.bytes", str(size), incremental_operation=admin.AlterConfigOpType.SET
        )
        client = admin.AdminClient({"bootstrap.servers": kafka})
        for topic in (events.LIVE, events.ASSESSMENTS):
            resource = admin.ConfigResource("topic", prefix + topic, incremental_configs=[change])
            client.incremental_alter_configs([resource])[resource].result()

    prefix = f"{uuid.uuid4().hex}."
    where = {"kafka": kafka, "kafka_prefix": prefix, "kafka_partitions": 1}
    wordy = gangrene("wordy") | {"identifier": [{"value": "a" * 200_000}]}
    named = Assessment(patient=to_key("ehr|Patient/named"), service="survival")
    named.demographics.name = "a" * 200_000
    named.findings.append(found("limb_threat"))
    with live(tmp_path, services=SERVICES, **where) as client:
        limit(100_000)
        client.send(*diabetic("wordy"), *ill("first"))
        eventually(lambda: emergencies(client) == {"first"}, 30)
        leave_in_outbox(client.services["survival"], "named", named.SerializeToString())
        client.send(wordy, *ill("other"))
        eventually(lambda: emergencies(client) == {"first", "named", "other"}, 30)
        gateway = client.services["gateway"]
        assert letters(gateway) == [("unpublished", "ehr|Condition/wordy-gangrene")]
        limit(1_000_000)
    with live(tmp_path, services=SERVICES, **where) as client:
        eventually(lambda: "wordy" in emergencies(client), 30)
        assert letters(client.services["gateway"]) == []


@pytest.mark.parametrize("seed", range(8))
def test_a_shrunk_assessment_fits_and_keeps_its_emergencies(seed):
    from footwatch.runtime.oversized import shrunk

    rng = random.Random(seed)
    many = lambda: rng.choice([0, 5, 9_000])  # noqa: E731
    whole = Assessment(patient=to_key("ehr|Patient/p1"), service="healing", revision=7)
    whole.demographics.name = "é" * 500_000
    whole.findings.extend(found("new_ulcer", "e" * 200, wound=str(n)) for n in range(many()))
    whole.findings.append(found("limb_threat"))
    whole.findings[-1].evidence.extend(list(whole.findings[-1].evidence) * many() * 9)
    whole.also_known_as.extend(to_key(f"ehr|Patient/{n:0200}") for n in range(many()))
    whole.healing.wounds.add(id="open", status="open")
    for number in range(many()):
        whole.healing.wounds.add(id=f"{number:0200}", status="healed")
    body = shrunk(whole.SerializeToString(), LARGEST_VALUE)
    cut = Assessment.FromString(body)
    assert len(body) <= LARGEST_VALUE and (cut.patient, cut.revision) == (whole.patient, 7)
    assert "limb_threat" in {finding.kind for finding in cut.findings}
    lost = len(whole.findings) - len(cut.findings)
    assert (f"the {lost:,} least urgent" if lost else "too large") in cut.set_aside[-1].reason
    assert not cut.HasField("healing") or "open" in {wound.id for wound in cut.healing.wounds}


@pytest.fixture
def held_up(monkeypatch):
    """Survival's model stops at a long chart until `go` is set."""
    entered, go, assess = threading.Event(), threading.Event(), SurvivalModel.assess

    def slow(self, batch):
        if any(len(chart.record.facts) > 120 for chart in batch):
            entered.set()
            go.wait(60)
        return assess(self, batch)

    monkeypatch.setattr(SurvivalModel, "assess", slow)
    yield entered, go
    go.set()


HEAVY = [*diabetic("heavy"), *(ulcer(n, patient="heavy") for n in range(120))]


def test_a_heavy_chart_holds_up_no_other_and_misses_no_event(tmp_path, database, held_up):
    entered, go = held_up
    with live(tmp_path, services=SERVICES, **database) as client:
        client.send(*HEAVY)
        assert entered.wait(30)
        client.send(gangrene("heavy"), *ill("other"))
        eventually(lambda: emergencies(client) == {"other"}, 15)
        go.set()
        eventually(lambda: emergencies(client) == {"other", "heavy"})


def test_a_heavy_charts_late_result_does_not_replace_a_newer_one(tmp_path, database, held_up):
    entered, go = held_up
    with stepped(tmp_path, services=SERVICES, **database) as stack:
        survival = stack.services["survival"]
        heavy = [worker for worker in survival.workers if worker.name.endswith("heavy")]
        survival.workers = [worker for worker in survival.workers if worker not in heavy]
        stack.send(*HEAVY)
        (late := threading.Thread(target=heavy[0].step)).start()
        assert entered.wait(30)
        wrong = {"verificationStatus": {"coding": [{"code": "entered-in-error"}]}}
        stack.send(*(resource | wrong for resource in HEAVY[2:]), gangrene("heavy"))
        go.set()
        late.join()
        stack.settle()
        assert emergencies(stack) == {"heavy"}


def test_a_heavy_chart_is_assessed_after_a_restart(tmp_path, database):
    with stepped(tmp_path, services=SERVICES, **database) as stack:
        survival = stack.services["survival"]
        survival.workers = [w for w in survival.workers if not w.name.endswith("heavy")]
        stack.send(*HEAVY, gangrene("heavy"))
        assert emergencies(stack) == set()
    with stepped(tmp_path, services=SERVICES, **database) as stack:
        stack.settle()
        assert emergencies(stack) == {"heavy"}


def test_a_chart_that_cannot_be_gathered_holds_up_no_other(tmp_path, database):
    with stepped(tmp_path, services=SERVICES, **database) as stack:
        stack.send(*diabetic("bad"))
        survival = stack.services["survival"]
        with survival.database.write() as connection:
            connection.execute(charts.facts.update().values(body=b"\xc1"))
        stack.send(gangrene("bad"), *ill("other"))
        assert (emergencies(stack), letters(survival)) == (
            {"other"},
            [("unassessed", "ehr|Patient/bad")],
        )
        stack.send(*diabetic("bad"))
        assert (emergencies(stack), letters(survival)) == ({"other", "bad"}, [])


@pytest.mark.parametrize("error", [OverflowError, MemoryError, OSError])
@pytest.mark.parametrize("stage", ["uses", "_complete"])
def test_a_chart_that_cannot_be_built_holds_up_no_other(tmp_path, monkeypatch, stage, error):
    real = getattr(Assessor, stage)

    def fragile(self, first, *rest):
        storing = stage == "uses" and not stored
        if not storing and "/bad" in (rest[0].record if rest else first).patient:
            raise error
        return real(self, first, *rest)

    stored = False
    monkeypatch.setattr(Assessor, stage, fragile)
    with stepped(tmp_path, services=SERVICES) as stack:
        survival = stack.services["survival"]
        workers = survival.workers
        survival.workers = [worker for worker in workers if not worker.name.endswith("assess")]
        stack.send(*ill("bad"), *ill("other"))
        stored, survival.workers = True, workers
        stack.settle()
        assert emergencies(stack) == {"other"}
        assert letters(survival) == [("unassessed", "ehr|Patient/bad")]


def test_a_broken_forecast_hides_no_emergency(tmp_path, monkeypatch):
    monkeypatch.setattr(SurvivalModel, "_shipped", lambda *_: 1 / 0)
    with live(tmp_path, services=SERVICES) as client:
        client.send(*ill("p1"))
        eventually(lambda: emergencies(client) == {"p1"}, 15)
        assert "could not be worked out" in str(client.patient("p1")["set_aside"])


def feverish():
    """A fever that a monitor's later readings have pushed out of the newest 50."""
    later = (observation("8310-5", 36.8, "Cel", n / 1_000) for n in range(60))
    return [*diabetic(), ulcer(20), observation("8310-5", 39.4, "Cel", 0.5), *later]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("days", [9, 45 * 365])
def test_patients_are_assessed_again_when_the_clock_is_put_right(tmp_path, days, restart):
    with stepped(tmp_path, services=SERVICES) as stack:
        survival = stack.services["survival"]
        right, survival.clock = survival.clock, lambda: NOW + timedelta(days=days)
        stack.send(*feverish())
        assert emergencies(stack) == set()
        if not restart:
            survival.clock = right
            stack.settle()
            assert emergencies(stack) == {"p1"}
    with stepped(tmp_path, services=SERVICES) as stack:
        stack.settle()
        assert emergencies(stack) == {"p1"}


def test_a_clock_that_jumps_ahead_gives_no_revision_that_a_rebuild_cannot_pass(
    tmp_path, monkeypatch
):
    now = time.time_ns
    with stepped(tmp_path, services=SERVICES) as stack, monkeypatch.context() as patched:
        patched.setattr(time, "time_ns", lambda: now() + 10**18)
        stack.send(*diabetic())
    for file in (tmp_path / "db").glob("survival.sqlite*"):
        file.unlink()
    with stepped(tmp_path, services=SERVICES) as stack:
        stack.send(*ill("p1"))
        assert emergencies(stack) == {"p1"}


def test_a_dead_letter_from_a_clock_that_ran_ahead_can_be_replayed(tmp_path, monkeypatch):
    with stepped(tmp_path, services=["survival"]) as stack:
        survival = stack.services["survival"]
        with monkeypatch.context() as patched, survival.database.write() as connection:
            patched.setattr(time, "time", lambda: 4e9)
            survival.dead_letters.add(connection, Message(events.LIVE, "k"), ValueError())
        assert survival.dead_letters.replay(stack.context.bus) == 1


@pytest.mark.parametrize(
    "error",
    [MemoryError(), OSError(errno.ENAMETOOLONG, "too long"), ValueError("\ud800")],
    ids=repr,
)
def test_a_fault_that_is_one_messages_own_is_not_retried_for_ever(tmp_path, monkeypatch, error):
    store = charts.ChartStore.store

    def fragile(self, batch, at):
        if any(event.resource == "Patient/bad" for event, _ in batch):
            raise error
        store(self, batch, at)

    monkeypatch.setattr(charts.ChartStore, "store", fragile)
    with stepped(tmp_path, services=SERVICES) as stack:
        with suppress(Exception):
            stack.send(patient("bad"), *ill("other"))
        for _ in range(10):
            with suppress(Exception):
                stack.settle()
        assert emergencies(stack) == {"other"}
        assert letters(stack.services["survival"]) == [(events.LIVE, "ehr|Patient/bad")]


@pytest.mark.postgres
def test_a_key_that_is_too_long_for_postgresql_to_index_is_not_taken_for_an_outage(
    tmp_path, postgres
):
    with stepped(tmp_path, services=SERVICES, database_url=postgres) as stack:
        deleted = events.Envelope(
            "ehr", f"Condition/{random.Random(1).randbytes(4_000).hex()}", b""
        )
        stack.context.bus.publish([Message(events.LIVE, "k", b"", events.encode_envelope(deleted))])
        stack.send(*ill("other"))
        assert emergencies(stack) == {"other"}
        assert letters(stack.services["survival"]) == [(events.LIVE, "k")]
