import base64
import json
import subprocess
from pathlib import Path

import pytest

from footwatch_gateway.archive.tables import archive
from footwatch_wound.photo.scenes import draw_scene
from tests.care.web import Hospital, Visitor, today
from tests.fhir import bundle, diabetic, media, observation, ulcer
from tests.parts.servers import classpath, eventually
from tests.stack import live

SCENE = draw_scene(3.0, 1)


@pytest.fixture(scope="module")
def ehr():
    with Hospital() as running:
        yield running


@pytest.fixture(scope="module")
def client(tmp_path_factory, ehr):
    server = {"url": f"{ehr.url}/fhir", "types": [], "history": False}
    site = {"sources": {"ehr": {"fhir": server}}, "care": {"write_back": "ehr"}}
    with live(tmp_path_factory.mktemp("write-back"), site) as running:
        photo = media({"data": base64.b64encode(SCENE).decode()}, id="m", site="left heel")
        running.send(*diabetic(), ulcer(1, id="u"), photo, observation("4548-4", 8, "%"))
        running.send(*diabetic("p2"), ulcer(1, id="u2", patient="p2"))
        eventually(lambda: {"Observation", "RiskAssessment", "Flag"} <= set(written(ehr, "p1")))
        yield running


def written(ehr, patient):
    def about(resource):
        return (resource.get("subject") or resource.get("for") or {}).get("reference")

    return {
        resource["resourceType"]: resource
        for resource in ehr.stored()
        if about(resource) == f"Patient/{patient}"
    }


def archived(client):
    with client.services["gateway"].database.read() as connection:
        return connection.execute(archive.select()).all()


def test_results_and_alerts_are_written_by_put_with_provenance_and_no_mortality(client, ehr):
    mine = written(ehr, "p1")
    assert mine["Observation"]["valueQuantity"]["value"] == pytest.approx(3, rel=0.15)
    assert mine["Observation"]["focus"] == [{"reference": "Condition/u"}]
    assert (mine["Flag"]["status"], mine["Task"]["priority"]) == ("active", "urgent")
    assert "amputation" in str(mine["RiskAssessment"]) and "Death" not in str(ehr.bundles)
    for sent in ehr.bundles:
        device, *changed, provenance = sent["entry"]
        assert {entry["request"]["method"] for entry in sent["entry"]} == {"PUT"}
        assert provenance["resource"]["agent"][0]["who"]["reference"] == device["request"]["url"]
        targets = [target["reference"] for target in provenance["resource"]["target"]]
        assert targets == [entry["request"]["url"] for entry in changed]


def test_an_echo_of_our_own_writes_starts_nothing(client, ehr):
    before = len(archived(client))
    client.send(*ehr.stored())
    assert len(archived(client)) == before


def test_the_ehr_follows_an_alert_under_the_same_ids(client, ehr):
    first = eventually(lambda: written(ehr, "p2")["Task"])
    (alert,) = client.patient("p2")["alerts"]
    Visitor(client, "clinician").submit(f"/alerts/{alert['id']}", action="acknowledge")
    eventually(lambda: written(ehr, "p2")["Task"]["status"] == "accepted")
    client.ehr.delete("/fhir/Condition/u2")
    eventually(lambda: written(ehr, "p2")["Flag"]["status"] == "entered-in-error")
    assert written(ehr, "p2")["Task"]["id"] == first["id"]


def enter_the_other_kinds(client, nurse):
    def enter(kind, subject="", **typed):
        path = f"/patients/p3/entries/{kind}"
        nurse.submit(path, date=today(), **typed, **{"entry.subject": subject}).raise_for_status()

    client.send(*diabetic("p3"))
    eventually(lambda: client.patient("p3"))
    seen = {"wound_length": "2", "wound_width": "1", "slough": "30", "probe_to_bone": "positive"}
    days = {"onset": today(), "presented": today()}
    enter("wound", place="left sole.toe_1", team="treating", signs="pus", grade="3", **seen, **days)
    (wound,) = eventually(lambda: client.patient("p3")["wounds"])
    eventually(lambda: client.patient("p3")["alerts"])
    enter("known-problem", "limb_threat:left", note="Antibiotics")
    enter("in-cast", foot="right")
    enter("referral", urgency="stat", to="Vascular", reason="Bone", contact="4711")
    enter("wound-amputated", wound["id"], foot="left", level="ray", toes="1")


@pytest.mark.java
def test_every_resource_that_we_emit_passes_hapis_r4_validator(client, ehr, tmp_path):
    nurse = Visitor(client, "clinician")
    found = {
        "left.monofilament": "felt",
        "left.abi": "1",
        "left.toe_pressure": "80",
        "left.deformity": "yes",
        "date": today(),
    }
    nurse.submit("/patients/p1/entries/examination", **found)
    enter_the_other_kinds(client, nurse)
    nurse.submit("/patients/p1/review?resource=Media/m", **{"1.wound": "Condition/u"})
    nurse.submit("/patients/p1/camera", {"photo": SCENE}, of="Condition/u")
    link = nurse.submit("/patients/p1/home-link").text.split('readonly value="')[1].split('"')[0]
    (at_home := Visitor(client)).arrive(link)
    for answer in ("yes", "no"):
        at_home.submit(link, {"photo": SCENE}, side="left", flag0=answer)
    eventually(lambda: [p["status"] for p in client.patient()["photos"]] == ["read"] * 4)
    entered = [json.loads(row.body) for row in archived(client) if "/footwatch-" in row.resource]
    assert {resource["resourceType"] for resource in entered} == {
        "Observation",
        "Condition",
        "Media",
        "Procedure",
        "ServiceRequest",
    }

    odd = [observation("4548-4", 8, "furlong"), observation("4548-4", 8, "%", status="bogus")]
    requests = [bundle(odd, "batch"), bundle(odd[:1], "transaction"), odd[0], odd[1], {}]
    replies = [client.ehr.post("/fhir", json=request).json() for request in requests]
    replies.append(client.ehr.get("/fhir/metadata").json())
    invalid = {"resourceType": "Flag", "status": "bogus"}
    emitted = [invalid, *ehr.bundles, *entered, *replies]
    (lines := tmp_path / "emitted.ndjson").write_text("\n".join(map(json.dumps, emitted)))

    java = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-cp",
        classpath("validator-pom.xml"),
    ]
    validate = [*java, Path(__file__).with_name("Validate.java"), lines]
    errors = subprocess.run(
        validate, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert errors and errors[0].startswith("0 ")
    ours = {error.partition(" ")[2] for error in errors if not error.startswith("0 ")}
    assert not ours, "\n".join(sorted(ours))
