import base64
import shutil
import time

from footwatch.store.charts import StoredFacts
from footwatch_care.store import tables
from footwatch_gateway.archive.tables import archive
from tests import fhir
from tests.operations.people import MARKS, marked, photo, traces_of
from tests.stack import settings_for, stepped


def followed(running):
    with running.services["care"].database.read() as connection:
        rows = connection.execute(tables.patients.select().where(tables.patients.c.followed))
        return {row.reference.removeprefix("Patient/") for row in rows}


def test_an_erased_patient_is_nowhere_and_nothing_brings_them_back(site, tmp_path, footwatch):
    footwatch("backup", tmp_path / "backup", data=site)
    with stepped(site) as running:
        unreadable = f"PID|1||{MARKS['number']}^^^H||{MARKS['name']}".encode()
        running.services["gateway"].intake.keep_refused("ehr", unreadable, "no MSH")
        running.services["gateway"].intake.keep_refused("ehr", b"somebody else's", "no MSH")
        assert {"gateway.dead_letters", "care.alerts", "bus.sqlite"} < traces_of(settings_for(site))
        footwatch("erase", MARKS["id"], "--yes", data=site)
        assert not traces_of(settings_for(site))
        assert running.services["gateway"].dead_letters.count() == 1

        footwatch("replay", data=site)
        running.send(*marked())
        assert not traces_of(settings_for(site))
        assert followed(running) == {"other"}
    assert "Already erased" in footwatch("erase", MARKS["id"], data=site)

    footwatch("restore", tmp_path / "backup", data=tmp_path / "new")
    with stepped(tmp_path / "new") as running:
        running.send(*marked())
        assert followed(running) == {"other"}
    assert not traces_of(settings_for(tmp_path / "new"))


def test_a_restore_needs_the_list_of_erasures(site, tmp_path, footwatch):
    older, newer = tmp_path / "older", tmp_path / "newer"
    footwatch("backup", older, data=site)
    footwatch("erase", MARKS["id"], "--yes", data=site)
    footwatch("backup", newer, data=site)
    shutil.rmtree(site)
    assert "--erasures" in footwatch("restore", older, data=site, exits=2)
    footwatch("restore", older, "--erasures", newer, data=site)
    assert not traces_of(settings_for(site))


def test_a_database_put_back_by_other_means_is_noticed_and_mended(site, two_patients, footwatch):
    footwatch("erase", MARKS["id"], "--yes", data=site)
    footwatch("doctor", "gateway", data=site)
    shutil.rmtree(site / "db")
    shutil.copytree(two_patients / "db", site / "db")
    assert "erase --again" in footwatch("doctor", "gateway", data=site, exits=1)
    footwatch("erase", "--again", data=site)
    assert not traces_of(settings_for(site))


def test_merged_records_go_and_what_belongs_to_others_stays(site, footwatch):
    me, link = (
        MARKS["id"],
        {"type": "replaced-by", "other": {"reference": f"Patient/{MARKS['id']}"}},
    )
    same_picture = {"data": base64.b64encode(photo("other")).decode()}
    by_binary = base64.b64encode(f"a letter to {MARKS['name']}".encode()).decode()

    def result(id, patient, version):
        meta = {"versionId": version}
        return fhir.observation("4548-4", 12.5, "%", id=id, patient=patient, meta=meta)

    with stepped(site) as running:
        running.send(
            fhir.patient("old", name=[{"family": MARKS["name"]}], link=[link]),
            fhir.media(same_picture, patient=me),
            {"resourceType": "Binary", "id": "b1", "contentType": "text/plain", "data": by_binary},
            fhir.media({"url": "Binary/b1"}, patient="old"),
            result("moved-in", "other", "1"),
            result("moved-out", me, "1"),
        )
        running.send(result("moved-in", me, "2"), result("moved-out", "other", "2"))
        footwatch("erase", "old", "--yes", data=site)
        assert not traces_of(settings_for(site))
        footwatch("replay", data=site)
        running.settle()
        risk = running.services["risk"]
        with risk.database.read() as connection:
            kept = StoredFacts(connection).facts_of(["ehr|Patient/other"])["ehr|Patient/other"]
    assert [fact.resource for fact in kept if "moved" in fact.resource] == ["Observation/moved-out"]
    assert [path.read_bytes() for path in site.glob("blobs/??/*")] == [photo("other")]


def test_nothing_is_erased_for_a_wrong_id_or_without_a_yes(site, footwatch):
    assert "has sent nothing" in footwatch("erase", MARKS["id"][:-1], "--yes", data=site, exits=2)
    assert MARKS["name"] in footwatch("erase", MARKS["id"], data=site, typed="n\n", exits=1)
    assert "care.alerts" in traces_of(settings_for(site))


def test_retention_lets_go_of_the_long_inactive_who_may_return(site, footwatch):
    with stepped(site) as running:
        running.send(*fhir.diabetic("gone"), *fhir.diabetic("back"))
        with running.services["gateway"].database.write() as connection:
            connection.execute(archive.update().values(received_at=time.time() - 3 * 366 * 86_400))
        running.send({"resourceType": "Flag", "id": "f", "subject": {"reference": "Patient/back"}})
        assert footwatch("retention", "--years", 4, data=site).endswith(": 0\n")
        footwatch("retention", "--years", 3, "--yes", data=site)
        running.settle()
        # The first two have alerts.
        assert followed(running) == {MARKS["id"], "other", "back"}
        running.send(*fhir.diabetic("gone"))
        assert "gone" in followed(running)
