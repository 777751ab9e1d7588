"""A change to what is read has the archive read again, and history pages nobody."""

import json
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager

import pytest

from footwatch import events
from footwatch.bus import MessageRefused, group_name
from footwatch.bus.kafka import KafkaBus
from footwatch.fhir import edition
from footwatch.runtime import metrics
from footwatch.site import Site
from footwatch_care.alerts.actions import Action
from footwatch_care.store.alerts import load_alerts
from footwatch_gateway.archive import rereading
from footwatch_gateway.archive.tables import archive
from footwatch_gateway.parsing.unpacking import unpack
from tests.fhir import bundle, condition, diabetic, observation, patient, ulcer
from tests.gateway.documents import binary, note
from tests.gateway.ehr_server import EhrServer
from tests.gateway.running import footwatch
from tests.parts.servers import eventually
from tests.stack import Receiver, live, stepped

MEANINGS = {"g": "gangrene", "u": "foot_ulcer", "d": "diabetes"}
MAPPED = {"codes": [{"system": "urn:own", "code": c, "means": m} for c, m in MEANINGS.items()]}


def local(code, days, **fields):
    """A diagnosis that only the mapped site can read."""
    found = condition("I96", days, **{"site": "left heel"} | fields)
    return found | {"code": {"coding": [{"system": "urn:own", "code": code}]}}


class Hospital:
    def __init__(self, folder, pager):
        self.folder, self.pager = folder, pager

    @contextmanager
    def start(self, site=None):
        with stepped(self.folder, site, webhook_url=self.pager.url) as self.run:
            yield self.run

    def alerts(self, kind):
        with self.run.services["care"].database.read() as connection:
            return [a for a in load_alerts(connection) if a.active and a.finding.kind == kind]

    def paged(self, kind):
        return [n["event"] for n in self.pager.notices() if n["kind"] == kind]

    def step(self, *left_out):
        for _ in range(8):
            for service in self.run.services.values():
                for worker in service.workers:
                    if not any(name in worker.name for name in (*left_out, "canary")):
                        worker.step()


@pytest.fixture
def hospital(tmp_path):
    with Receiver() as pager:
        yield Hospital(tmp_path, pager)


def take(run, *resources):
    run.services["gateway"].receive("ehr", [unpack(json.dumps(bundle(resources)).encode())], None)


def test_the_edition_changes_with_what_is_read_and_nothing_else(tmp_path):
    def of(**site):
        return edition.edition_of(Site.model_validate(site))

    (codes := tmp_path / "codes.csv").write_text("one")
    first = of(code_files=[codes])
    codes.write_text("two")
    changed = [first, of(code_files=[codes]), of(), of(**MAPPED), of(timezone="Europe/London")]
    assert len(set(changed)) == len(changed)
    assert of() == of(care={"silent": True}, sources={"ehr": {"token_env": "TOKEN"}})


def test_the_edition_covers_all_the_code_that_reading_imports():
    program = "import sys, footwatch.fhir.reader, footwatch.text.documents; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    parts = {name.split(".")[1] for name in loaded if name.startswith("footwatch.")}
    # These hold an exception, messages, and the splitting of a site's code files into rows.
    others = {"errors", "v1", "delimiters"}
    assert parts - others == {name.removesuffix(".py") for name in edition.SOURCES} - others


@pytest.mark.parametrize(
    ("code", "days", "kind", "pages"),
    [("g", 10, "limb_threat", []), ("g", 2, "limb_threat", ["raised"]), ("u", 1, "new_ulcer", [])],
)
def test_only_a_recent_emergency_pages(code, days, kind, pages, hospital):
    with hospital.start() as run:
        run.send(*diabetic(), local(code, days, id="missed"))
        assert not hospital.alerts(kind)
    for _ in range(2):
        with hospital.start(MAPPED) as run:
            run.settle()
            assert len(hospital.alerts(kind)) == 1 and hospital.paged(kind) == pages
            assert run.services["gateway"].archive.newest("ehr", "Condition/missed").subject


@pytest.mark.parametrize("seen", [False, True])
def test_live_evidence_of_a_quiet_alert_pages_unless_somebody_has_seen_it(seen, hospital):
    with hospital.start() as run:
        run.send(*diabetic(), local("g", 10))
    with hospital.start(MAPPED) as run:
        run.settle()
        run.send(observation("4548-4", 8, "%"))
        [alert] = hospital.alerts("limb_threat")
        assert hospital.paged("limb_threat") == []
        if seen:
            run.services["care"].manager.act(alert, Action("acknowledge", "nurse"))
        run.send(local("g", 0))
        assert hospital.paged("limb_threat") == ([] if seen else ["raised"])


def test_a_sign_that_a_replay_adds_to_an_old_alert_pages_only_when_it_is_seen_live(hospital):
    with hospital.start() as run:
        run.send(*diabetic(), condition("M86.172", 12, site="left heel"), local("g", 10))
    (site := hospital.folder / "site.yaml").write_text(json.dumps(MAPPED))
    with hospital.start(MAPPED) as run:
        assert footwatch("replay", "--data", hospital.folder, "--site", site).exit_code == 0
        hospital.step("reread")
        [alert] = hospital.alerts("limb_threat")
        assert len(alert.finding.signs) > 1 and hospital.paged("limb_threat") == ["raised"]
        run.send(local("g", 0))
        assert hospital.paged("limb_threat") == ["raised", "worsened"]


@pytest.mark.parametrize("order", ["live first", "re-reading first", "unassessed"])
def test_what_arrives_meanwhile_pages(order, hospital):
    with hospital.start() as run:
        run.send(patient(), local("d", 900), *diabetic("p2"), local("u", 1, patient="p2"))
    with hospital.start(MAPPED) as run:
        take(run, ulcer(1))
        hospital.step({"live first": "reread", "unassessed": "assess"}.get(order, events.LIVE))
        run.settle()
        assert len(hospital.alerts("new_ulcer")) == 2
        patients = {alert.id: alert.patient for alert in hospital.alerts("new_ulcer")}
        assert [patients[n["id"]] for n in hospital.pager.notices()] == ["ehr|Patient/p1"]


def test_an_event_that_no_service_had_read_before_the_upgrade_pages(hospital):
    with hospital.start() as run:
        run.send(*diabetic())
        take(run, ulcer(1))
    with hospital.start(MAPPED) as run:
        hospital.step(events.LIVE)
        run.settle()
        assert hospital.paged("new_ulcer") == ["raised"]


def test_an_old_note_and_a_history_that_must_be_fetched_page_nobody(hospital, tmp_path):
    with hospital.start() as run:
        run.send(*diabetic(), note({"url": "Binary/b1"}, days=5))
        run.send(observation("4548-4", 9, "%", patient="p2"))
        with run.services["gateway"].database.write() as connection:
            # As the release before links left it.
            connection.execute(archive.update().values(linked=None, revision=None))
    with EhrServer() as ehr:
        for resource in (binary(), *diabetic("p2"), ulcer(1, patient="p2")):
            ehr.save(resource, 5)
        with hospital.start(ehr.site(catch_up_minutes=0)) as run:
            run.settle()
            assert run.services["risk"].store.fact("ehr", "DocumentReference/n1").statements
            assert hospital.alerts("new_ulcer") and hospital.pager.notices() == []


def test_one_replica_reads_and_another_goes_on_from_its_place(tmp_path, monkeypatch):
    def reader(run):
        return next(w for w in run.services["gateway"].workers if w.name == "gateway.reread")

    def doctor():
        return " ".join(footwatch("doctor", "gateway", "--data", tmp_path).output.split())

    with stepped(tmp_path, services=["gateway"]) as run:
        run.send(*(local("g", 10) for _ in range(250)))
    sent = []
    with stepped(tmp_path, MAPPED, ["gateway"]) as second:
        second.context.bus.publish = sent.extend
        with stepped(tmp_path, MAPPED, ["gateway"]) as first:
            first.context.bus.publish = sent.extend
            assert reader(first).step() and reader(first).step()
            assert not reader(second).step()
            assert "100 of 250 events" in doctor() and metrics.REREADING._value.get() == 150
        second.settle()
    assert len(sent) == len(set(sent)) == 250
    assert "has been read" in doctor() and metrics.REREADING._value.get() == 0


@pytest.mark.kafka
@pytest.mark.postgres
def test_a_rolling_upgrade_waits_for_the_last_old_replica(kafka, postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(rereading, "CHECK_SECONDS", 0)
    prefix, services = f"{uuid.uuid4().hex}.", ["gateway", "survival", "care"]
    stores = {
        "kafka": kafka,
        "kafka_prefix": prefix,
        "kafka_partitions": 2,
        "database_url": postgres,
    }
    stores |= {"blobs": str(tmp_path / "blobs")}

    def threats(client):
        return {alert["patient"] for alert in client.alerts("limb_threat")}

    with Receiver() as pager:
        with live(tmp_path, None, services, webhook_url=pager.url, **stores) as client:
            for id, days in (("old", 10), ("recent", 1)):
                client.send(*diabetic(id), local("g", days, patient=id))
            client.send(*diabetic("noted"), note({"url": "Binary/b1"}, patient="noted", days=99))
            client.send(binary())
            store = client.services["survival"].store
            eventually(
                lambda: client.patient("recent") and store.fact("ehr", "DocumentReference/n1"), 90
            )
        # A replica of the released version, which names no edition.
        bus = KafkaBus({"bootstrap.servers": kafka}, prefix)
        old = bus.subscribe(events.BACKFILL, group := group_name("risk", events.BACKFILL))
        eventually(lambda: old.poll(1, 0.2) or bus.editions([group])[group], 60)
        with live(tmp_path, MAPPED, services, webhook_url=pager.url, **stores) as client:
            database = client.services["gateway"].database
            with closing(old):
                eventually(lambda: rereading.latest_rereading(database).waiting_for == "risk", 90)
                client.send(*diabetic("live"), local("g", 9, patient="live"))
                eventually(lambda: threats(client), 90)
                assert threats(client) == {"Patient/live"}
            eventually(lambda: rereading.latest_rereading(database).finished_at, 90)
            eventually(lambda: len(threats(client)) == 3 and len(pager.notices()) >= 2, 90)
            patients = {alert["id"]: alert["patient"] for alert in client.alerts()}
        assert {patients[notice["id"]] for notice in pager.notices()} == {
            "Patient/live",
            "Patient/recent",
        }


def test_a_replay_for_a_service_that_missed_events_can_page(hospital):
    with hospital.start() as run:
        run.send(*diabetic())
        publish, run.context.bus.publish = run.context.bus.publish, lambda lost: None
        run.send(ulcer(1))
        run.context.bus.publish = publish
        assert footwatch("replay", "--notify", "--data", hospital.folder).exit_code == 0
        run.settle()
        assert hospital.paged("new_ulcer") == ["raised"]


def test_an_event_that_cannot_be_published_holds_up_no_other(tmp_path):
    def publish(batch):
        if any(b"Condition/refused" in message.header for message in batch):
            raise MessageRefused("too large")
        sent.extend(batch)

    with stepped(tmp_path, services=["gateway"]) as run:
        run.send(local("g", 1), local("g", 1, id="refused"), local("g", 1))
    with stepped(tmp_path, MAPPED, ["gateway"]) as run:
        run.context.bus.publish, sent, gateway = publish, [], run.services["gateway"]
        run.settle()
        assert len(sent) == 2 and gateway.dead_letters.count() == 1
        assert rereading.latest_rereading(gateway.database).finished_at
