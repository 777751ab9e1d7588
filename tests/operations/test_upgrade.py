"""What a released version stored opens whole, however it is brought to this one."""

import json
import os
import re
import tarfile
import time
from contextlib import closing
from datetime import UTC, datetime
from html import unescape
from pathlib import Path

import pytest

from footwatch.store import charts
from footwatch_care.store.alerts import load_alerts
from footwatch_gateway.archive.tables import archive
from tests import fhir, stack
from tests.care.web import Visitor
from tests.operations.people import whole_traces
from tests.stack import Receiver, live, settings_for, stepped

pytestmark = pytest.mark.datasets
# Some minutes after the sample was made, when its open emergencies are due to be repeated.
THAT_DAY = datetime(2027, 1, 2, 13, 30, tzinfo=UTC).timestamp()
NURSE = "nurse-a"


@pytest.fixture
def holds(tmp_path):
    """Unpacks the sample, and gives what must be in it."""
    release = Path(os.environ["FOOTWATCH_DATASETS"]).parent / "released/99a3f93"
    with tarfile.open(release / "site.tar.gz") as sample:
        sample.extractall(tmp_path, filter="data")
    return json.loads((release / "holds.json").read_text())


@pytest.fixture(autouse=True)
def on_that_day(monkeypatch):
    builder, began = stack.builder, time.monotonic()

    def now():
        return THAT_DAY + time.monotonic() - began

    def build(name, context):
        service = builder(name)(context)
        if name == "care":
            service.manager.clock = now
        elif name != "gateway":
            service.clock = lambda: datetime.fromtimestamp(now(), UTC)
            # Starting marks everyone due by the real clock, which may be years ahead.
            with service.database.write() as connection:
                connection.execute(charts.due.update().values(at=THAT_DAY))
        return service

    monkeypatch.setattr(stack, "builder", lambda name: lambda context: build(name, context))


@pytest.mark.parametrize(
    ("way", "database"),
    [
        ("folder", "sqlite"),
        ("backup", "sqlite"),
        pytest.param("backup", "postgres", marks=pytest.mark.postgres),
        pytest.param("move", "postgres", marks=pytest.mark.postgres),
    ],
)
def test_the_released_sample_opens_whole(way, database, holds, request, tmp_path, footwatch):
    data, backup, stores = (
        tmp_path / ("data" if way == "folder" else "new"),
        tmp_path / "backup",
        {},
    )
    if database == "postgres":
        stores = {"database_url": request.getfixturevalue(database), "blobs": str(tmp_path / "b")}
    if way == "backup":
        footwatch("restore", backup, "--erasures", backup, data=data, **stores)
    elif way == "move":
        footwatch("move", data=tmp_path / "data", **stores)

    with Receiver() as pager:
        with stepped(data, webhook_url=pager.url, **stores) as running:
            running.settle()
            # The ledger is the released version's, and so is what it bars.
            running.send(*fhir.diabetic(holds["erased"]))
            footwatch("replay", data=data, **stores)
            running.settle()
            with running.services["gateway"].database.read() as connection:
                archived = [row.resource for row in connection.execute(archive.select())]
        with (
            live(data, webhook_url=pager.url, **stores) as client,
            closing(Visitor(client, "clinician")) as nurse,
        ):
            assert client.api.get("/readyz").is_success
            check_patients(client, nurse, holds)
            check_alerts(client, nurse, holds)
        footwatch("doctor", "gateway", data=data, **stores)
    footwatch("erase", "03a-osteo", "--yes", data=data, **stores)
    assert not whole_traces(settings_for(data, **stores), b"03a-osteo", b"Admitted to ward 7")

    paged = {notice["id"] for notice in pager.notices()}
    assert paged, "the emergencies that nobody acknowledged are repeated"
    handled = {alert["id"] for alert in holds["alerts"]}
    assert paged.isdisjoint(handled)
    assert not [name for name in archived if holds["erased"] in name]
    for patient in holds["archived_and_unused"]:
        assert any(name.partition("/")[2].startswith(f"{patient}-") for name in archived)
    assert {
        "Condition/42a-uk-r02-2",
        "Observation/45a-rectal-temp-12",
        "DocumentReference/13a-note-only-2",
    } <= set(archived)


def check_patients(client, nurse, holds):
    for patient in holds["patients"]:
        assert client.patient(patient), patient
    for patient in set(holds["patients"]) - {"30-v2-ed"}:
        assert patient in nurse.get(f"/patients/{patient}").raise_for_status().text
    assert "30-v2-ed" in nurse.get("/").text
    assert client.patient(holds["erased"]) is None
    assert nurse.get(f"/patients/{holds['erased']}").status_code == 404

    page = nurse.get(f"/patients/{holds['photo_of']}").text
    photo = nurse.get(unescape(re.search(r'<img src="([^"]*/photo\?[^"]*)"', page)[1]))
    assert photo.content.startswith(b"\xff\xd8")
    examined, abi = holds["examined"]["patient"], str(holds["examined"]["left_abi"])
    assert abi in json.dumps(client.patient(examined))
    assert abi in nurse.get(f"/patients/{examined}").text


def check_alerts(client, nurse, holds):
    standing = client.alerts()
    for held in holds["alerts"]:
        alert = client.api.get(f"/api/alerts/{held['id']}").raise_for_status().json()
        wanted = (f"Patient/{held['patient']}", held["kind"], held["state"])
        assert (alert["patient"], alert["kind"], alert["state"]) == wanted
        # Nor has it been raised again under another id.
        alike = [a["id"] for a in standing if (a["patient"], a["kind"]) == wanted[:2]]
        assert alike == ([] if held["state"] in ("resolved", "dismissed") else [held["id"]])
        steps = [step for step in alert["history"] if step["user"] == NURSE]
        assert len(steps) == 1 and steps[0]["at"].startswith("2027-01-02")
        if held["note"]:
            assert [
                step for step in alert["history"] if held["note"] in (step["note"] or "")
            ] == steps
            assert held["note"] in nurse.get(f"/alerts/{held['id']}").text


@pytest.mark.parametrize("way", ["folder", "backup"])
@pytest.mark.parametrize("days_later", [0, 6])
def test_the_released_archive_is_read_again_and_only_a_recent_emergency_pages(
    days_later, way, holds, tmp_path, monkeypatch, footwatch
):
    data, backup = tmp_path / ("data" if way == "folder" else "new"), tmp_path / "backup"
    if way == "backup":
        footwatch("restore", backup, "--erasures", backup, data=data)
    monkeypatch.setitem(globals(), "THAT_DAY", THAT_DAY + days_later * 86_400)
    missed = {f"ehr|Patient/{id}" for id in ("13a-note-only", "42a-uk-r02")}
    with Receiver() as pager, stepped(data, webhook_url=pager.url) as running:
        gateway = running.services["gateway"]
        assert not gateway.archive.newest("ehr", "DocumentReference/13a-note-only-2").subject
        running.settle()
        assert gateway.archive.newest("ehr", "DocumentReference/13a-note-only-2").subject
        with running.services["care"].database.read() as connection:
            held = load_alerts(connection)
    alerts = [alert for alert in held if alert.patient in missed and alert.emergency]
    newly_followed = {a.id for a in held if "14-uncoded" in a.patient and not a.emergency}
    assert {alert.patient for alert in alerts if alert.active} == missed
    paged = {notice["id"] for notice in pager.notices()}
    assert {alert.id in paged for alert in alerts} == {not days_later}
    # Only now is this patient followed, on facts that were stored before.
    assert newly_followed and paged.isdisjoint(newly_followed)
