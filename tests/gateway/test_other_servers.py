"""`Patient/1` on another server is not the source's own."""

import base64
import json

import pytest

from footwatch import events
from footwatch.fhir.reader import FactReader, NoPatient
from footwatch.site import Site
from footwatch.store.charts import StoredFacts
from footwatch_gateway.archive.tables import attachment_of
from footwatch_gateway.parsing.unpacking import unpack
from tests.fhir import condition, diabetic, fact_of, media, observation, patient
from tests.gateway.running import footwatch, gateway
from tests.stack import stepped

OWN, OTHER = "https://ehr.example.org/fhir", "https://other.example.net/fhir"


def site(**source):
    # With no types and no history, the server is never called.
    return {"sources": {"ehr": {"fhir": {"url": OWN, "types": [], "history": False}, **source}}}


READER = FactReader(Site.model_validate(site()))


def about(reference, id="o1", **subject):
    return observation("4548-4", 9, "%", id=id, subject={"reference": reference, **subject})


def from_server(base, *resources):
    entries = [
        {"fullUrl": f"{base}/{r['resourceType']}/{r['id']}", "resource": r} for r in resources
    ]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


@pytest.mark.parametrize(
    "base", [OWN, "HTTPS://EHR.example.org:443/FHIR", f"{OWN}/", "http://ehr.example.org:80/fhir"]
)
def test_the_sources_own_base_may_be_spelt_in_any_way(base):
    assert fact_of(about(f"{base}/Patient/1/_history/2"), READER).subject == "Patient/1"


@pytest.mark.parametrize(
    "reference",
    [
        f"{OTHER}/Patient/1",
        f" {OTHER.upper()}/Patient/1/_history/3",
        f"{OTHER}/Patient?identifier=1",
        f"{OWN}2/Patient/1",
        f"{OWN}/tenant/Patient/1",
        "https://ehr.example.org:8443/fhir/Patient/1",
        "https://ehr.example.org.example.net/fhir/Patient/1",
        "//other.example.net/fhir/Patient/1",
    ],
)
def test_another_servers_patient_is_nobody_here_unless_the_source_has_no_url(reference):
    event, body = events.Envelope("ehr", "Observation/o1", b""), json.dumps(about(reference))
    for spelling in (body, body.replace("/", "\\/")):
        with pytest.raises(NoPatient):
            READER.read(event, spelling.encode())
    assert fact_of(about(reference)).subject in ("Patient/1", "Patient?identifier=|1")


def test_an_identifier_with_its_system_still_names_the_patient():
    number = {"system": "urn:mrn", "value": "7"}
    fact = fact_of(about(f"{OTHER}/Patient/1", identifier=number), READER)
    assert fact.subject == "Patient?identifier=urn:mrn|7"


@pytest.mark.parametrize("base", [OWN, OTHER])
def test_links_wounds_visits_and_binaries_are_ours_only_on_our_server(base):
    def named(resource):
        return {"reference": f"{base}/{resource}"}

    person = patient(link=[{"type": "replaced-by", "other": named("Patient/2")}])
    tied = {"focus": [named("Condition/c")], "encounter": named("Encounter/e")}
    result = fact_of(observation("89260-4", 2, "cm2") | tied, READER)
    photo = fact_of(media({"url": f"{base}/Binary/b"}), READER)
    taken = [
        fact_of(person, READER).replaced_by == ("Patient/2",),
        result.focus == ("Condition/c",),
        result.encounter == "Encounter/e",
        attachment_of(photo) == "Binary/b",
    ]
    assert taken == [base == OWN] * 4


def test_the_sender_and_the_operator_are_told(tmp_path):
    with gateway(tmp_path, site()) as served:
        served.post(patient())
        for sent in (about(f"{OTHER}/Patient/p1"), from_server(OTHER, patient(gender="female"))):
            reply = served.post(sent)
            assert reply.status_code == 200 and f"{OTHER} is not the source's" in reply.text
        assert len(served.rows()) == 3 and served.held("Patient/p1")["gender"] == "male"
        assert served.command("coverage").output.count(OTHER) == 2


def test_assess_sets_the_same_aside(tmp_path):
    gangrene = condition("372070002", 1, site="left foot")
    files = {"site.yaml": site(), "a.json": diabetic(), "b.json": from_server(OTHER, gangrene)}
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    given = ["assess", tmp_path / "a.json", tmp_path / "b.json", "--json"]
    assert "limb_threat" in footwatch(*given).output
    told = footwatch(*given, "--site", tmp_path / "site.yaml").output
    assert "limb_threat" not in told and "base_urls" in told


def test_a_replay_reads_them_once_the_site_names_the_base(tmp_path):
    def kept(run):
        with run.services["risk"].database.read() as connection:
            facts = StoredFacts(connection).facts_of(["ehr|Patient/p1"])
        return {fact.resource for fact in facts.get("ehr|Patient/p1", ())}

    binary = {"resourceType": "Binary", "id": "b", "data": base64.b64encode(b"jpeg").decode()}
    photo = media({"url": f"{OTHER}/Binary/b"}, subject={"reference": f"{OTHER}/Patient/p1"})
    bundled = from_server(OTHER, patient(), about("Patient/p1", "o2"), binary)
    with stepped(tmp_path, site(), ["gateway", "risk"]) as run:
        run.services["gateway"].receive("ehr", [unpack(json.dumps(bundled).encode())], None)
        run.send(about(f"{OTHER}/Patient/p1"), photo)
        assert kept(run) == set()
    (tmp_path / "site.yaml").write_text(json.dumps(named := site(base_urls=[f"{OTHER}/"])))
    with stepped(tmp_path, named, ["gateway", "risk"]) as run:
        assert not footwatch(
            "replay", "--data", tmp_path, "--site", tmp_path / "site.yaml"
        ).exit_code
        run.settle()
        assert kept(run) >= {"Patient/p1", "Observation/o1", "Observation/o2"}
        [message] = run.context.bus.subscribe(events.MEDIA, "test").poll(10, 1)
        assert run.context.blobs.get(events.decode_envelope(message.header).blob) == b"jpeg"
        assert run.services["gateway"].archive.newest("ehr", "Patient/p1")
