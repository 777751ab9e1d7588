import time

import pytest

from footwatch.store import charts
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store import tables
from tests.operations.people import story
from tests.stack import Receiver, stepped


def standing(running):
    """Care's assessments and alerts, whole."""
    running.settle()
    with running.services["care"].database.read() as connection:
        held = [connection.execute(table.select()) for table in (tables.assessments, tables.alerts)]
        return [sorted(map(tuple, rows)) for rows in held]


def test_a_restored_backup_gives_the_same_assessments_alerts_and_photos(site, tmp_path, footwatch):
    with stepped(site) as running:
        before = standing(running)
        footwatch("backup", tmp_path / "backup", data=site)
    assert len(before[0]) == 8 and len(before[1]) >= 4
    footwatch("restore", tmp_path / "backup", data=tmp_path / "new")
    with stepped(tmp_path / "new") as running:
        assert standing(running) == before
    old, new = ({p.name for p in f.glob("blobs/??/*")} for f in (site, tmp_path / "new"))
    assert len(old) == 2 and new == old


def test_what_was_on_the_bus_during_a_backup_still_raises_its_alert(site, tmp_path, footwatch):
    with stepped(site, services=["gateway"]) as gateway_alone:
        gateway_alone.send(*story("in-flight"))
        footwatch("backup", tmp_path / "backup", data=site)
    footwatch("restore", tmp_path / "backup", data=tmp_path / "new")
    with stepped(tmp_path / "new") as running:
        assessments, alerts = standing(running)
    assert any("ehr|Patient/in-flight" in row and "limb_threat" in row for row in alerts)
    (photos,) = [row[3] for row in assessments if row[:2] == ("ehr|Patient/in-flight", "wound")]
    assert Assessment.FromString(photos).photos.photos[0].wounds


def test_a_restore_keeps_queued_pages_and_everyone_due(site, tmp_path, footwatch):
    with Receiver() as pager:
        pager.answer = lambda: 503
        with stepped(site, webhook_url=pager.url) as running:
            running.send(*story("unheard"))
        footwatch("backup", tmp_path / "backup", data=site)
        footwatch("restore", tmp_path / "backup", data=tmp_path / "new")
        pager.answer = lambda: 200
        with stepped(tmp_path / "new", webhook_url=pager.url) as running:
            running.services["care"].manager.clock = lambda: time.time() + 120
            running.settle()
            with running.services["survival"].database.read() as connection:
                due = {row.patient for row in connection.execute(charts.due.select())}
    assert "limb_threat" in [notice["kind"] for notice in pager.notices("raised")]
    assert {"ehr|Patient/unheard", "ehr|Patient/other"} <= due


def test_a_restore_overwrites_nothing_and_takes_no_damaged_backup(site, tmp_path, footwatch):
    backup = tmp_path / "backup"
    footwatch("backup", backup, data=site)
    assert "not empty" in footwatch("backup", backup, data=site, exits=2)
    assert "holds data" in footwatch("restore", backup, data=site, exits=2)
    (backup / "care/alerts.msgpack.gz").write_bytes(b"")
    assert "damaged" in footwatch("restore", backup, data=tmp_path / "new", exits=2)
    (backup / "manifest.json").unlink()
    assert "not a finished backup" in footwatch("restore", backup, data=tmp_path / "new", exits=2)


@pytest.mark.postgres
def test_a_site_moves_to_postgresql_and_back(site, tmp_path, postgres, footwatch):
    target = {"database_url": postgres, "blobs": str(tmp_path / "photos")}
    with stepped(site) as running:
        before = standing(running)
        assert "is running" in footwatch("move", data=site, exits=2, **target)
    footwatch("move", data=site, **target)
    with stepped(tmp_path / "pod", **target) as running:
        assert standing(running) == before
        running.send(*story("newcomer"))
        after = standing(running)
    assert len(after[0]) == 12
    footwatch("backup", tmp_path / "backup", data=tmp_path / "pod", **target)
    footwatch("restore", tmp_path / "backup", data=tmp_path / "back")
    with stepped(tmp_path / "back") as running:
        assert standing(running) == after
