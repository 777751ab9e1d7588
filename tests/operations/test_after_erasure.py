"""An erasure removes all of one patient, and costs nobody else an alert."""

import base64
import json
import shutil

import pytest

from footwatch.bus import Message, embedded
from footwatch.learning.registry import Registry
from footwatch.runtime.rpc import InvalidRequest
from footwatch.site import Hl7Feed
from footwatch.v1.gateway_pb2 import SubmitRequest
from footwatch_care.store import tables
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_gateway.inbound.kafka_feed import accept_records
from footwatch_gateway.parsing.unpacking import unpack
from tests import fhir
from tests.operations.people import MARKS, marked, photo, story, whole_traces
from tests.stack import settings_for, stepped

ME = MARKS["id"]
NUMBER = {"system": "urn:test:mrn", "value": MARKS["number"]}
NAMED = {"reference": f"Patient/{ME}", "display": MARKS["name"]}


def threatened(running):
    running.settle()
    standing = (tables.alerts.c.kind == "limb_threat") & tables.alerts.c.ended.is_(None)
    with running.services["care"].database.read() as connection:
        rows = connection.execute(tables.alerts.select().where(standing))
        return {row.patient.rpartition("|")[2].removeprefix("Patient/") for row in rows} - {"other"}


def gangrene(patient, id="gangrene", version=None, **fields):
    meta = version and {"versionId": str(version)}
    return fhir.condition(
        "E11.52", 0, id=id, patient=patient, site="left foot", meta=meta, **fields
    )


def limb(patient, **fields):
    return [*fhir.diabetic(patient, **fields), fhir.ulcer(3, patient=patient)]


def post(running, document):
    (response,) = running.services["gateway"].receive("ehr", [document], None)
    running.settle()
    return response.status_code


def as_bundle(resources, kind):
    return json.dumps(fhir.bundle(resources, kind)).encode()


def delete(running, name):
    entry = {"request": {"method": "DELETE", "url": name}}
    bundle = {"resourceType": "Bundle", "type": "transaction", "entry": [entry]}
    assert post(running, unpack(json.dumps(bundle).encode())) == 200


def hl7(running, event, number, name, *segments):
    now = f"{fhir.NOW:%Y%m%d%H%M%S}+0000"
    lines = [f"MSH|^~\\&|PAS|H|||{now}||{event}|1|P|2.5", f"PID|1||{number}^^^H^MR||{name}"]
    assert post(running, unpack_hl7("\r".join([*lines, *segments]).encode(), Hl7Feed())) == 200


def inline(content):
    return {"data": base64.b64encode(content).decode()}


@pytest.fixture
def running(site):
    with stepped(site) as services:
        yield services


@pytest.fixture
def erase(site, footwatch):
    return lambda patient=ME: footwatch("erase", patient, "--yes", data=site)


def test_a_misfiled_condition_reaches_the_right_patient_and_can_be_deleted(
    running, erase, site, footwatch
):
    running.send(*limb("right"), gangrene(ME, version=1))
    erase()
    running.send(gangrene("right", version=2))
    assert threatened(running) == {"right"}
    running.send(gangrene(ME, version=1))
    footwatch("erase", "--again", data=site)
    running.send(fhir.observation("4548-4", 8, "%", patient="right"))
    assert threatened(running) == {"right"}
    delete(running, "Condition/gangrene")
    delete(running, f"Condition/{ME}-ulcer")
    assert not threatened(running)
    assert not whole_traces(settings_for(site))


def test_a_condition_that_is_moved_to_the_erased_leaves_the_wrong_chart(running, erase, site):
    running.send(*limb("wrong"), gangrene("wrong", version=1))
    erase()
    assert threatened(running) == {"wrong"}
    running.send(gangrene(ME, version=2))
    assert not threatened(running)
    assert not whole_traces(settings_for(site))


@pytest.mark.parametrize("kind", ["seealso", "replaces", "replaced-by"])
def test_whoever_links_to_the_erased_is_still_followed(running, erase, site, kind):
    erase()
    running.send(
        *limb("linked", link=[{"type": kind, "other": NAMED}], name=[{"family": "Linked"}]),
        gangrene("linked", asserter=NAMED, note=[{"text": f"see Patient/{ME}"}]),
    )
    assert threatened(running) == {"linked"}
    assert b"Linked" in running.services["gateway"].archive.newest("ehr", "Patient/linked").body
    assert not whole_traces(settings_for(site))


@pytest.mark.parametrize("value", ["000-00-0000", "FAMILY-4471"])
def test_an_identifier_that_somebody_else_is_given_reaches_them(
    running, erase, site, footwatch, value
):
    shared = {"system": "urn:test:insurance", "value": value}
    theirs = fhir.observation("4548-4", 9, "%", subject={"identifier": shared})
    theirs["note"] = [{"text": MARKS["name"]}]
    running.send(fhir.patient(ME, identifier=[NUMBER, shared]), theirs)
    erase()
    running.send(*limb("heir", identifier=[shared]), theirs)
    running.send(gangrene("", subject={"identifier": shared}))
    footwatch("erase", "--again", data=site)
    assert threatened(running) == {"heir"}
    assert not whole_traces(settings_for(site))


def test_hl7_v2_brings_nothing_back_and_a_merge_with_the_erased_hides_nobody(running, erase, site):
    number, name = "V2-55443322", MARKS["name"]
    diagnoses = ["PV1|1|E", "DG1|1||E11.621^^I10", "DG1|2||E11.52^^I10"]
    erase()
    hl7(running, "ADT^A04", number, name, *diagnoses)
    hl7(running, "ADT^A04", "700123", "Stays", *diagnoses)
    assert threatened(running) == {number, "700123"}
    erase(f"Patient?identifier=H|{number}")
    hl7(running, "ORU^R01", number, f"{name}||19500101", "OBX|1|NM|8310-5^^LN||39.5|Cel")
    hl7(running, "ADT^A40", number, name, "MRG|700123^^^H^MR")
    hl7(running, "ADT^A40", "700123", "Stays", f"MRG|{number}^^^H^MR")
    assert threatened(running) == {"700123"}
    assert not whole_traces(settings_for(site), number.encode())


def test_a_misfiled_photo_and_its_binary_reach_the_right_patient(running, erase, site):
    picture = photo("a picture")
    binary = {"resourceType": "Binary", "id": "b1", "contentType": "image/jpeg", **inline(picture)}
    running.send(binary, fhir.media({"url": "Binary/b1"}, id="m", patient=ME))
    erase()
    running.send(binary)
    running.send(binary | {"id": "b2"}, fhir.media({"url": "Binary/b2"}, patient=ME))
    assert not whole_traces(settings_for(site), picture)
    running.send(fhir.media({"url": "Binary/b1"}, id="m", patient="other"))
    running.send(binary)
    erase()
    assert picture in [path.read_bytes() for path in site.glob("blobs/??/*")]


def test_messages_that_a_broker_kept_bring_nothing_back(running, erase, site, tmp_path):
    by_number = {"identifier": NUMBER}
    running.send(gangrene("", subject=by_number))
    with running.context.bus.database.read() as connection:
        rows = connection.execute(embedded.messages.select())
        kept = [Message(row.topic, row.key, row.value, row.header) for row in rows]
    erase()
    running.context.bus.publish(kept)
    running.settle()
    assert all(name.startswith("bus.") for name in whole_traces(settings_for(site)))


def everything_about_me(running):
    """Gives the photos among it."""
    gateway, pictures = running.services["gateway"], [photo("x" * n) for n in range(11, 16)]
    undone, rejected, submitted, lettered, _ = (
        fhir.media(inline(picture), patient=ME) for picture in pictures
    )
    broken = {"resourceType": "Condition", "id": "bad", "code": 7}
    assert post(running, unpack(as_bundle([undone, broken], "transaction"))) == 400
    assert post(running, unpack(as_bundle([rejected | {"bodySite": 7}], "batch"))) == 200
    with pytest.raises(InvalidRequest):
        request = SubmitRequest(source="ehr", fhir_json=as_bundle([submitted, broken], "batch"))
        gateway.Submit(request, None)
    refused = as_bundle([lettered, broken, gangrene("lettered")], "transaction")
    accept_records(gateway.intake, "ehr", [Message("theirs", "", refused)])
    running.context.blobs.put(pictures[-1])

    former = {"system": "urn:test:mrn", "value": "FORMER-1234"}
    running.send(fhir.patient(ME, identifier=[former]))
    running.send(*marked()[:1])
    said = {"note": [{"text": MARKS["name"]}]}
    running.send(
        fhir.condition("E11.9", subject={"identifier": former}, **said),
        fhir.condition("E11.9", subject={"identifier": {"value": MARKS["number"]}}),
        {
            "resourceType": "Appointment",
            "id": "v",
            "participant": [{"actor": {"identifier": NUMBER}}],
        },
        {
            "resourceType": "Task",
            "id": "t",
            "for": {"reference": f"Patient?identifier=urn:test:mrn|{MARKS['number']}"},
        },
        {
            "resourceType": "Group",
            "id": "g",
            "member": [{"entity": NAMED}, {"entity": {"reference": "Patient/other"}}],
        },
        *limb("kin", link=[{"type": "seealso", "other": NAMED}]),
        gangrene("kin", id="kin-gangrene", asserter={"identifier": NUMBER}),
        fhir.observation("4548-4", 8, "%", patient="kin", performer=[NAMED]),
    )
    return [*pictures, base64.b64encode(pictures[3])], refused


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_no_byte_is_left_of_refused_photos_or_of_what_names_them(
    kind, request, tmp_path, footwatch
):
    folder = tmp_path / "data"
    stores = {"database_url": request.getfixturevalue(kind)} if kind == "postgres" else {}
    with stepped(folder, **stores) as running:
        running.send(*marked(), *story("other"))
        pictures, refused = everything_about_me(running)
        footwatch("erase", ME, "--yes", data=folder, **stores)
        gateway = running.services["gateway"]
        running.settle()
        assert not whole_traces(settings_for(folder, **stores), *pictures)
        accept_records(gateway.intake, "ehr", [Message("theirs", "", refused)])
        assert not whole_traces(settings_for(folder, **stores), *pictures)

        assert threatened(running) == {"kin"}
        assert b"Patient/other" in gateway.archive.newest("ehr", "Group/g").body
        assert all(b"lettered" in held.message.value for held in gateway.dead_letters.oldest(9))
        assert gateway.dead_letters.count()
    assert [path.read_bytes() for path in folder.glob("blobs/??/*")] == [photo("other")]


def test_a_former_identifier_bars_what_was_erased_and_nothing_new(running, erase, site):
    former = {"identifier": {"system": "urn:test:mrn", "value": "FORMER-1234"}}
    theirs = fhir.condition("E11.9", subject=former, note=[{"text": MARKS["name"]}])
    running.send(fhir.patient(ME, identifier=[former["identifier"]]), theirs)
    running.send(marked()[0])
    erase()
    running.send(theirs, gangrene("", subject=former))
    assert threatened(running) == {"FORMER-1234"}
    assert not whole_traces(settings_for(site))


def test_an_erasure_keeps_a_sites_own_models(running, erase, site):
    registry = Registry(running.context.blobs, "risk")
    version = registry.add(b"weights", "site", fhir.NOW.date(), 1, 1)
    erase()
    assert registry.trained(version.name) == b"weights"


def test_doctor_finds_an_erased_patient_who_is_still_stored(site, two_patients, erase, footwatch):
    """As an interrupted erasure left things before there was a journal."""
    erase()
    shutil.copy(two_patients / "db/gateway.sqlite", site / "db")
    with stepped(site, services=["gateway"]) as running:
        listed = (path.read_text().split() for path in site.glob("blobs/erased/*.txt"))
        running.services["gateway"].erased.add(set().union(*listed))
    assert "erase --again" in footwatch("doctor", "gateway", data=site, exits=1)
