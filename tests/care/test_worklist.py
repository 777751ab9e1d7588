"""The worklist, the lists, evidence, the audit log and signing in, over plain HTTP."""

import csv
import html
import io
import re
from datetime import UTC
from zoneinfo import ZoneInfo

import httpx2
import pytest

from footwatch_care.ehr.cds_hooks import SERVICE
from footwatch_care.store.audit import record_audit
from footwatch_care.web import access
from footwatch_care.web.resource_details import MOST_LINES, details
from footwatch_care.web.sessions import sign_in_link
from tests.care.test_pages import admit
from tests.care.web import Hospital, Visitor
from tests.fhir import concept, condition, observation, patient, ulcer
from tests.gateway.documents import GANGRENE, PRIVATE, inline, note
from tests.gateway.documents import NOTE as NOTE_TEXT
from tests.parts.servers import eventually
from tests.stack import Receiver, live

ZONE = "Asia/Kolkata"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Hospital() as hospital, Receiver() as inside, Receiver() as outside:
        care = {
            "teams": {
                "inside": {"webhook": inside.url, "inside_hospital": True},
                "outside": {"webhook": outside.url},
            },
            "launch": [{"fhir_url": f"{hospital.url}/fhir", "client_id": "app"}],
            "cds": [{"issuer": hospital.url, "jwks_url": f"{hospital.url}/keys"}],
        }
        with live(tmp_path_factory.mktemp("worklist"), {"care": care, "timezone": ZONE}) as running:
            running.hospital, running.inside, running.outside = hospital, inside, outside
            yield running


@pytest.fixture(scope="module")
def nurse(client):
    return Visitor(client, "clinician")


@pytest.fixture(scope="module")
def auditor(client):
    return Visitor(client, "auditor")


def alerted(client, id, resource=None, **person):
    """The path of the patient's most urgent alert."""
    admit(client, id, resource or ulcer(1, patient=id), **{"name": [{"text": id}]} | person)
    return "/alerts/" + eventually(lambda: client.patient(id)["alerts"])[0]["id"]


def gangrene(patient):
    return condition("372070002", 1, id=f"{patient}-c", patient=patient, site="left foot")


def names(visitor, path):
    return re.findall(r'class="name"[^>]*>([^<]+)', visitor.get(path).raise_for_status().text)


def sheet(visitor, path):
    return list(csv.DictReader(io.StringIO(visitor.get(path).content.decode("utf-8-sig"))))


def numbered(*values):
    return [{"system": f"urn:test:{n}", "value": value} for n, value in enumerate(values)]


def merge(client, old, new, **person):
    link = {"type": "replaced-by", "other": {"reference": f"Patient/{new}"}}
    client.send(patient(old, link=[link], **person))
    eventually(lambda: client.patient(old)["patient"] == f"Patient/{new}")


def test_mine_and_closed_combine_with_the_other_filters_and_the_export(client, nurse):
    other = Visitor(client)
    other.arrive(sign_in_link(client.context.settings, "other", ["clinician"]))
    alerted(client, "mix-open")
    nurse.submit(alerted(client, "mix-taken"), action="acknowledge")
    nurse.submit(alerted(client, "mix-done"), action="resolve", note="Referred")
    other.submit(alerted(client, "mix-wrong", gangrene("mix-wrong")), action="dismiss", note="No")
    wanted = {
        "": ["mix-open", "mix-taken"],
        "mine=1": ["mix-taken"],
        "mine=1&state=open": [],
        "state=closed": ["mix-wrong", "mix-done"],
        "state=closed&mine=1": ["mix-done"],
        "state=closed&urgency=emergency": ["mix-wrong"],
        "state=closed&kind=new_ulcer": ["mix-done"],
    }
    for query, people in wanted.items():
        assert names(nurse, f"/?q=mix&{query}") == people, query
        assert [row["name"] for row in sheet(nurse, f"/worklist.csv?q=mix&{query}")] == people
    (row,) = sheet(nurse, "/worklist.csv?q=mix&state=closed&mine=1")
    assert (row["state"], row["owner"]) == ("resolved", "a clinician")
    page = nurse.get("/?q=mix&state=closed&mine=1").text
    for column in ("raised", "closed"):
        assert row[column].endswith("+05:30") and f" {row[column][11:16]}" in page


def test_a_refused_action_keeps_its_note_beside_the_error(client, nurse):
    alert, typed = alerted(client, "stale"), 'Called "Dr <b>"'
    page = nurse.submit(alert, action="resolve", note=typed, version="0")
    kept = re.search(r'name="note"[^>]*value="([^"]*)"[^>]*aria-describedby="refusal"', page.text)
    assert (page.status_code, html.unescape(kept[1])) == (409, typed)
    page = nurse.submit(alert, action="dismiss", reason="Other")
    assert page.status_code == 400 and "<option selected>Other" in page.text
    nurse.submit(alert, action="dismiss", reason="Wrong alert")
    page = html.unescape(nurse.submit(alert, action="record", note=typed).text)
    assert typed in page and "already dismissed" in page


def test_a_dismissed_limb_threat_is_marked_and_loses_its_place(client, nurse):
    def meeting():
        return [(row["name"], row["note"]) for row in sheet(nurse, "/lists/meeting.csv?q=meet")]

    alerted(client, "meet-ulcer")
    alert = alerted(client, "meet-threat", gangrene("meet-threat"))
    first = meeting()
    assert first[0] == ("meet-threat", "Limb threat")
    nurse.submit(alert, action="dismiss", reason="Wrong alert", steps="1")
    assert meeting() == [first[1], ("meet-threat", "Limb threat (alert dismissed)")]
    nurse.submit(alert, action="undo")
    assert meeting() == first
    nurse.submit(alert, action="resolve", note="Referred")
    client.send(observation("134388005", "not felt", patient="meet-threat", site="left foot"))
    eventually(lambda: "iwgdf_category" in client.patient("meet-threat")["risk"])
    assert meeting()[0] == ("meet-threat", "Limb threat (alert resolved)")


def test_a_list_names_the_worst_problem_first_and_a_history_has_plain_dates(client, nurse):
    admit(client, "worst", ulcer(1, patient="worst"), gangrene("worst"))
    eventually(lambda: len(client.patient("worst")["alerts"]) == 2)
    (row,) = sheet(nurse, "/lists/meeting.csv?q=worst")
    assert row["note"].startswith("Limb threat; New ulcer")
    assert re.search(r"Raised: New ulcer[^<]* since \d+ \w{3} ", nurse.get("/patients/worst").text)


def test_search_and_the_audit_log_follow_identifiers_and_merges(client, nurse, auditor):
    def logged(query):
        return re.findall(r"<td>a clinician</td><td>([\w-]+)", auditor.get(f"/audit?{query}").text)

    old = {"identifier": numbered("OLD-770011")}
    nurse.submit(alerted(client, "former", **old), action="resolve", note="Seen", back="/")
    nurse.get("/worklist.csv?q=former&state=closed")
    admit(client, "latter", name=[{"text": "Latter"}], identifier=numbered("N-1", "943 476 5919"))
    merge(client, "former", "latter", **old)
    for typed in ("9434765919", "943-476-5919", "OLD-770011", "770011", "former"):
        eventually(lambda typed=typed: names(nurse, f"/lists/everyone?q={typed}") == ["Latter"])
        assert logged(f"q={typed}") == ["export", "resolve"], typed
    assert names(nurse, "/?q=770011&state=closed") == ["Latter"]
    link = re.search(r'href="(/audit\?export=\d+)"', auditor.get("/audit?q=latt").text)[1]
    assert re.findall(r"Patient/(\w+)", auditor.get(link).text) == ["former"]
    both = Visitor(client)
    both.arrive(sign_in_link(client.context.settings, "Ida", ["auditor", "viewer"]))
    for page in (link, "/audit?q=770011"):
        assert re.search(r"Latter[^<]*<small>ehr\|Patient/former", both.get(page).text)
        assert "Latter" not in auditor.get(page).text
    assert "resolve" in logged("q=CLINIC")
    assert "No entry matches “%”" in auditor.get("/audit?q=%25").text


def test_an_auditor_reads_nothing_of_the_record_even_in_old_rows(client, nurse, auditor):
    alert = alerted(client, "private", gangrene("private"))
    nurse.submit(alert, action="record", note="SECRET vancomycin")
    id = alert.removeprefix("/alerts/")
    stored = {
        "dismiss": f"limb_threat {id} (by API) Wrong alert SECRET and/or Sepsis/SECRET",
        "plan": "Condition/w goal: SECRET; offloading: done",
        "cds-feedback": f"{id} overridden {{'userComment': 'SECRET'}}",
        "something-new": "SECRET words",
    }
    with client.services["care"].database.write() as connection:
        for action, detail in stored.items():
            record_audit(connection, 0, "nurse", action, "ehr|Patient/private", detail)
    page = auditor.get("/audit?q=private").text
    assert f"{id} (by API)<" in page and "Condition/w<" in page and f"{id} overridden<" in page
    assert not re.search("SECRET|limb_threat|Wrong alert|offloading", page)
    assert "No entry matches" in auditor.get("/audit?q=SECRET").text


def test_evidence_opens_only_what_this_patients_alerts_cite(client, nurse, auditor):
    alert = alerted(client, "cited", gangrene("cited"))
    alerted(client, "bystander", gangrene("bystander"))
    page = nurse.get(f"{alert}/history").text
    link = html.unescape(re.search(r'href="([^"]*/evidence[^"]*)"', page)[1])
    assert re.search(r"Body site</dt><dd>left foot", Visitor(client, "viewer").get(link).text)
    assert "Condition/cited-c" in auditor.get("/audit?q=cited").text
    assert auditor.get(link).status_code == 403
    for resource in ("Condition/bystander-c", "Condition/cited-diabetes", "Patient/cited", ""):
        assert nurse.get(f"/patients/cited/evidence?resource={resource}").status_code == 404

    client.hospital.patient, launched = "bystander", Visitor(client)
    launched.arrive(f"/launch?iss={client.hospital.url}/fhir&launch=x")
    assert launched.get(link.replace("cited", "bystander")).status_code == 200
    assert {launched.get(path).status_code for path in (link, f"{alert}/history")} == {403}

    client.send(gangrene("cited") | {"subject": {"reference": "Patient/bystander"}})
    moved = nurse.get(link)
    assert moved.status_code == 404 and "Body site" not in moved.text


def test_a_note_shows_its_quoted_sentence_and_its_details_only(client, nurse):
    written = note(inline(NOTE_TEXT.encode()), author=[{"display": "Dr Rao"}])
    alerted(client, "p1", written)
    page = nurse.get(f"/patients/p1/evidence?resource=DocumentReference/{written['id']}").text
    assert GANGRENE.rstrip(".") in page and "Dr Rao" in page and PRIVATE not in page


def test_any_resource_reads_as_labelled_lines():
    reading = observation("8310-5", 39.4, "Cel", effectiveDateTime="2027-01-04T23:00:00Z") | {
        "component": [{"code": {"text": "Depth"}, "valueQuantity": {"value": 2, "unit": "mm"}}],
        "text": {"div": "<div>markup</div>"},
    }
    assert details(reading, ZoneInfo(ZONE)) == [
        ("Status", "final"),
        ("What", "8310-5"),
        ("When", "5 Jan 2027 04:30"),
        ("Value", "39.4 °C"),
        ("Depth", "2 mm"),
    ]
    odd = {"code": {"coding": [1, None, concept("1")]}, "date": "2027-13-45", "note": ["x"] * 999}
    assert len(details(odd, UTC)) == MOST_LINES


def test_probable_diabetes_is_marked_wherever_the_patient_is(client, nurse):
    said = "Probable diabetes, from HbA1c; not diagnosed"
    alerted(client, "likely-not")
    hba1c = observation("4548-4", 9.5, "%", 3, patient="likely")
    client.send(patient("likely", name=[{"text": "likely"}]), hba1c, gangrene("likely"))
    report = eventually(lambda: (found := client.patient("likely"))["alerts"] and found)
    (alert,) = [each for each in client.alerts() if each["patient"] == "Patient/likely"]
    assert report["probable_diabetes"] == alert["probable_diabetes"] == "HbA1c"
    for page, export in (("/", "/worklist.csv"), ("/lists/meeting", "/lists/meeting.csv")):
        assert nurse.get(f"{page}?q=likely").text.count(said) == 1
        assert [r["probable_diabetes"] for r in sheet(nurse, f"{export}?q=likely")] == ["HbA1c", ""]
    for receiver, grounds in ((client.inside, "HbA1c"), (client.outside, None)):
        (told,) = eventually(lambda r=receiver: [n for n in r.notices() if n["id"] == alert["id"]])
        assert told.get("probable_diabetes") == grounds
    url = f"{client.url}/cds-services/{SERVICE}"
    call = {"hook": "patient-view", "context": {"patientId": "likely"}}
    token = {"Authorization": f"Bearer {client.hospital.token(url)}"}
    assert said in httpx2.post(url, json=call, headers=token).json()["cards"][0]["detail"]


def test_a_what_if_moves_the_category_and_reasons_answer_for_nobody(client, nurse):
    def category(changes):
        page = nurse.get(f"/patients/supposed?{changes}").text
        return re.search(r"IWGDF category</dt><dd>0 <span[^>]*>→ ([^<]*)", page)[1]

    normal = [
        observation(code, answer, patient="supposed", site=f"{side} foot")
        for side in ("left", "right")
        for code, answer in (("134388005", "felt"), ("pedal_pulse", "present"))
    ]
    admit(client, "supposed", *normal)
    assert category("if.lost_sensation=1&if.artery_disease=1") == "2"
    assert category("if.lost_sensation=1&if.past_ulcer=1") == "3"
    assert category("if.hba1c=12") == "0"
    assert not re.search("log (odds|hazard)", nurse.get("/patients/supposed").text)


def test_a_preview_does_not_use_up_a_sign_in_link(client, monkeypatch):
    link = sign_in_link(client.context.settings)
    checked = httpx2.head(link, follow_redirects=True)
    assert checked.status_code == 200 and not checked.cookies
    scanned = httpx2.get(link).cookies
    with monkeypatch.context() as later:
        later.setattr(access, "CLAIM_SECONDS", -1)
        assert httpx2.get(client.url, cookies=scanned).status_code == 401
    assert Visitor(client).arrive(link).status_code == 200
    assert httpx2.get(client.url, cookies=scanned).status_code == 401
    assert httpx2.get(link).status_code == 401


def test_an_unknown_address_is_a_page_for_people_and_json_for_programs(client, nurse):
    pages = {"/nowhere": 404, "/patients/a/b/c": 404, "/static/no.css": 404, "/sign-out": 405}
    for path, status in pages.items():
        for visitor in (nurse, Visitor(client)):
            answer = visitor.get(path)
            assert answer.status_code == status and "no page at this address" in answer.text
            assert "Content-Security-Policy" in answer.headers
    for path in ("/api/nowhere", "/api", "/cds-services/other", "/fhir/a/b/c/d/e"):
        assert "json" in client.api.get(path).headers["content-type"]
