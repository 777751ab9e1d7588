"""Write-back, the two-way Task and merges against HAPI's server, by transaction and by POST."""

import base64
import uuid

import pytest

from footwatch.errors import ConfigurationError
from footwatch_care.alerts import manager
from footwatch_care.ehr import task_watch
from footwatch_care.maintenance import CareMaintenance
from footwatch_care.store.entries import entries_of
from footwatch_gateway.ehr.subscriptions import for_type
from footwatch_gateway.inbound.credentials import Credentials
from footwatch_wound.photo.scenes import draw_scene
from tests.care.web import Visitor, today
from tests.fhir import condition, media
from tests.gateway.messages import FEED, dg1, message, pid
from tests.hapi.writing import RUN, Case, Door
from tests.parts.servers import empty_database, eventually
from tests.stack import SECRETS, Receiver, live

pytestmark = [pytest.mark.java, pytest.mark.postgres]
SCENE = base64.b64encode(draw_scene(3.0, 1)).decode()


def only(way):
    return pytest.mark.parametrize("client", [way], indirect=True)


@pytest.fixture(scope="module", params=["transaction", "post"])
def client(request, tmp_path_factory, hapi, postgres_cluster):
    with (
        empty_database(postgres_cluster) as url,
        Door(hapi, request.param == "post") as door,
        Receiver() as pager,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(manager, "_WRITE_BACK_DELAY_SECONDS", 0)
        patch.setattr(task_watch, "SEARCH_SECONDS", 0.2)
        server = {"url": door.url, "types": [], "history": False, "write_by": request.param}
        team = {"webhook": pager.url, "inside_hospital": True}
        site = {
            "sources": {"ehr": {"fhir": server, "hl7v2": FEED}},
            "care": {"write_back": "ehr", "teams": {"all": team}},
        }
        database = {"database_url": url} if request.param == "transaction" else {}
        with live(tmp_path_factory.mktemp("hapi"), site, **database) as running:
            running.door, running.pager = door, pager
            yield running


@pytest.fixture
def case(client):
    yield Case(client, client.door)
    client.door.before = client.door.after = lambda *request: None


def pages(case):
    notices = case.client.pager.notices()
    return [n["event"] for n in notices if n["patient"] == case.reference]


def photo(case):
    return media({"data": SCENE}, id=f"{case.id}-photo", patient=case.id, site="left heel")


def test_an_ulcer_by_hl7_v2_and_a_deleted_photo_hold_up_nothing(case):
    admission = message("ADT^A04", pid(case.id), dg1("L97.429", 1))
    case.client.ehr.post("/hl7v2", content=admission).raise_for_status()
    case.chart(photo(case))
    (area,) = eventually(lambda: case.found("Observation"))
    assert "focus" not in area and area["derivedFrom"] == [{"reference": f"Media/{case.id}-photo"}]
    # HAPI keeps a photo for as long as anything refers to it.
    case.put({name: value for name, value in area.items() if name != "derivedFrom"})
    case.delete(f"Media/{case.id}-photo")
    case.chart(case.fever())
    eventually(case.task)
    (area,) = eventually(lambda: case.found("Observation", status="entered-in-error"))
    assert "derivedFrom" not in area
    case.settled()
    assert any("fever" in flag["code"]["text"] for flag in case.found("Flag"))


@only("transaction")
def test_a_deleted_patient_is_not_tried_for_ever(case):
    case.door.before = lambda method, path, body: case.id.encode() in body and (503, {})
    case.chart(case.ulcer(), case.fever())
    eventually(lambda: case.alert() and any(row.failures for row in case.waiting()))
    case.door.before = lambda *request: (503, {})
    for kind in ("Provenance", "RiskAssessment"):
        for each in case.found(kind):
            case.hapi.delete(f"{kind}/{each['id']}").raise_for_status()
    for name in (f"Observation/{case.id}-fever", f"Condition/{case.id}-ulcer"):
        case.delete(name)
    case.delete(f"Condition/{case.id}-diabetes")
    case.delete(case.reference)
    case.door.before = lambda *request: None
    eventually(lambda: case.alert().status == "withdrawn" and case.alert().check_at is None)
    case.settled()
    assert not case.found("Task")


@only("transaction")
def test_an_alert_that_goes_to_another_patient_leaves_no_flag_on_the_wrong_one(case):
    def send(text):
        case.client.ehr.post("/hl7v2", content=text).raise_for_status()

    right = pid(f"{case.id}-right", f18="A1")
    send(message("ADT^A04", right, dg1("E11.9", 9), days=0.2))
    send(message("ADT^A04", pid(case.id, f18="A1"), dg1("I96", 1), days=0.1))
    id = eventually(lambda: case.task() and case.alert().id)
    send(message("ADT^A44", right, f"MRG|{case.id}^^^GH^MR||A1"))
    eventually(lambda: case.task()["status"] == "entered-in-error")
    assert id not in [alert.id for alert in case.alerts()]
    eventually(lambda: "active" not in [flag["status"] for flag in case.found("Flag")])


def test_a_corrected_site_reaches_the_wounds_later_visits(case):
    nurse, entries = Visitor(case.client, "clinician"), f"/patients/{case.id}/entries"
    eventually(lambda: case.client.patient(case.id))
    added = {"onset": today(), "date": today(), "team": "treating", "entry.id": uuid.uuid4().hex}
    nurse.submit(f"{entries}/wound", place="left sole.heel", **added).raise_for_status()
    (wound,) = eventually(lambda: case.client.patient(case.id)["wounds"])
    visit = {"date": today(), "wound_length": "2", "wound_width": "1", "entry.subject": wound["id"]}
    nurse.submit(f"{entries}/wound-visit", **visit).raise_for_status()

    def sites():
        return {each["bodySite"]["text"].lower() for each in case.found("Observation")}

    eventually(lambda: sites() == {"left plantar heel", "left heel"})
    with case.care.database.read() as connection:
        (entry,) = [each for each in entries_of(connection, [case.key]) if each.kind == "wound"]
    added |= {"entry.id": entry.id, "entry.version": "1"}
    nurse.submit(f"{entries}/wound", place="right sole.heel", **added).raise_for_status()
    eventually(lambda: sites() == {"right plantar heel", "right heel"})
    (written,) = case.found("Condition")
    assert written["bodySite"] == [{"text": "Right plantar heel"}]


def test_the_task_is_taken_and_completed_in_the_ehr_and_a_new_sign_pages_again(case):
    case.work(case.emergency(), "in-progress", "On my way")
    eventually(lambda: case.alert().state == "acknowledged")
    case.settled()
    assert case.task()["status"] == "in-progress"
    case.work(case.task(), "completed", "Admitted <b>now</b>")
    eventually(lambda: case.alert().status == "resolved")
    assert [(step.user, step.action, step.note) for step in case.steps()[1:]] == [
        ("Dr Ames (in the EHR)", "acknowledge", "On my way"),
        ("Dr Ames (in the EHR)", "resolve", "Admitted <b>now</b>"),
    ]
    page = Visitor(case.client, "clinician").get(f"/alerts/{case.alert().id}").text
    assert "Admitted &lt;b&gt;now" in page
    eventually(lambda: "inactive" in [flag["status"] for flag in case.found("Flag")])

    case.chart(condition("I96", 0, id=f"{case.id}-g", patient=case.id, site="left heel"))
    eventually(lambda: case.task()["status"] == "requested" and "worsened" in pages(case))
    task = case.task()
    assert [note["text"] for note in task["note"]] == ["On my way", "Admitted <b>now</b>"]
    assert task["owner"] == {"display": "Dr Ames"} and case.alert().state == "open"


def test_work_that_is_saved_just_before_our_write_is_kept(case):
    task = case.emergency()
    case.settled()

    def meanwhile(method, path, body):
        if method != "GET" and b'"accepted"' in body:
            case.door.before = lambda *request: None
            case.work(task, "requested", "Bed booked")

    case.door.before = meanwhile
    case.act("acknowledge")
    eventually(lambda: case.task()["status"] == "accepted")
    assert case.task()["note"] == [{"text": "Bed booked"}]
    assert (case.steps()[-1].action, case.steps()[-1].note) == ("noted", "Bed booked")


@only("transaction")
def test_a_stale_foreign_or_unsigned_task_silences_no_emergency_and_nothing_loops(case):
    def declined():
        return [step.reason for step in case.steps() if step.action == "declined"]

    def refused(task, why, status="completed", note="Done", **who):
        before = len(declined())
        case.work(task, status, note, **who)
        eventually(lambda: len(declined()) > before)
        case.settled()
        assert why in declined()[-1] and case.alert().state == "open"

    old, other = case.emergency(), Case(case.client, case.door)
    case.chart(condition("I96", 0, id=f"{case.id}-g", patient=case.id, site="left heel"))
    eventually(lambda: "gangrene" in case.task()["description"])
    current = case.task()
    case.work(current | {"id": f"{case.id}-copy", "priority": "asap"}, "completed", "Done")
    refused(old, "new sign")
    put_back = case.task()
    assert put_back["status"] == "requested" and "gangrene" in put_back["description"]
    assert [note.get("authorString") for note in put_back["note"]] == [None, "Footwatch"]

    writes = [body for body in case.door.writes if case.alert().finding.summary.encode() in body]
    refused(current, "needs a new note in the same save", note=None)
    refused(current, "names nobody", "accepted", who=None)
    refused(current, "only in Footwatch", "cancelled")
    refused(current | {"extension": []}, "new sign", note="Seen")
    case.work(current | {"for": {"reference": other.reference}}, "accepted", "Mine")
    eventually(lambda: "another patient" in declined()[-1])
    case.settled()
    assert case.alert().state == "open" and pages(case)[-1] == "worsened"
    assert writes == [b for b in case.door.writes if case.alert().finding.summary.encode() in b]


@only("transaction")
def test_our_own_write_whose_answer_was_lost_is_not_taken_for_theirs(case):
    case.chart(case.ulcer())
    eventually(lambda: case.task("urgent"))
    case.settled()

    def lost(method, path, body):
        if method != "GET" and b'"completed"' in body:
            case.door.after = lambda *request: None
            case.act("reopen", "new_ulcer")
            return 504, {}
        return None

    case.door.after = lost
    case.act("resolve", "new_ulcer", note="A slip")
    eventually(lambda: case.steps("new_ulcer")[-1].action == "reopen")
    eventually(lambda: case.task("urgent")["status"] == "requested")
    assert [step.action for step in case.steps("new_ulcer")] == ["raised", "resolve", "reopen"]


@only("post")
def test_tasks_are_read_one_by_one_where_they_cannot_be_searched(case, monkeypatch):
    task = case.emergency()
    monkeypatch.setattr(task_watch, "EMERGENCY_SECONDS", 0.2)
    case.door.before = lambda method, path, body: path.startswith("Task?") and (400, {})
    case.work(task, "accepted")
    eventually(lambda: case.alert().state == "acknowledged")


@only("post")
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("by_identifier", [True, False])
def test_a_post_with_no_answer_is_made_once(case, monkeypatch, when, by_identifier):
    def searches(method, path, body):
        return not by_identifier and "&identifier=" in path and (400, {})

    def unanswered(method, path, body):
        if (method, path) == ("POST", "Task") and b'"stat"' in body:
            case.door.before, case.door.after = searches, lambda *request: None
            return 504, {}
        return None

    setattr(case.door, when, unanswered)
    case.chart(case.ulcer(), case.fever())
    eventually(lambda: any(row.failures for row in case.waiting()))
    monkeypatch.setattr("footwatch_care.ehr.writer.IN_FLIGHT_SECONDS", 0)
    case.settled()
    case.act("acknowledge")
    eventually(lambda: case.task()["status"] == "accepted")
    assert len(case.found("Flag")) == len(case.found("Task")) == len(case.alerts())


@only("post")
def test_a_copy_that_has_lost_our_tag_is_still_known_as_ours(case):
    case.chart(case.ulcer(), photo(case))
    (area,) = eventually(lambda: case.found("Observation"))
    case.client.send(area | {"meta": {}})
    assert not case.client.services["gateway"].archive.newest("ehr", f"Observation/{area['id']}")


@only("transaction")
def test_a_refusal_shows_its_status_and_outcome_and_is_never_logged(case, capfd):
    def spoiled(method, path, body):
        if b'"RiskAssessment"' in body and case.id.encode() in body:
            unknown = body.replace(case.reference.encode(), b"Patient/nobody-" + case.id.encode())
            headers = {"Content-Type": "application/fhir+json"}
            reply = case.hapi.post(str(case.hapi.base_url)[:-1], content=unknown, headers=headers)
            return reply.status_code, reply.json()
        return None

    case.door.before = spoiled
    case.emergency()
    eventually(lambda: any(row.failures for row in case.waiting()))
    worklist = Visitor(case.client, "clinician").get("/").text
    assert "the EHR answered 400 (processing) for RiskAssessment" in worklist
    with pytest.raises(ConfigurationError, match=f"400.*HAPI-1094.*nobody-{case.id}"):
        CareMaintenance._check_deliveries(case.care)
    metrics = case.client.api.get("/metrics", headers={"Authorization": "Bearer test-metrics"})
    assert "nobody-" not in worklist + metrics.raise_for_status().text + str(capfd.readouterr())


@pytest.fixture
def subscribed(client):
    hapi, names = client.door.hapi, []
    credentials = Credentials(SECRETS["ingest_token"], None)
    for kind in ("Patient", "Condition", "Observation"):
        subscription = for_type(kind, f"{client.url}/fhir", credentials)
        subscription["criteria"] += f"_tag={RUN['system']}|{RUN['code']}"
        names.append(f"Subscription/{hapi.post('Subscription', json=subscription).json()['id']}")
    try:
        eventually(lambda: all(hapi.get(name).json()["status"] == "active" for name in names))
        yield
    finally:
        for name in names:
            hapi.delete(name)


@only("transaction")
def test_twenty_merges_page_nobody_and_keep_a_snooze(client, subscribed):
    pairs = [(Case(client, client.door), Case(client, client.door)) for _ in range(20)]
    for number, (old, _) in enumerate(pairs):
        old.chart(old.ulcer(), *[old.fever()] * (number % 2))
    for number, (old, _) in enumerate(pairs):
        eventually(lambda old=old: old.alert("new_ulcer"))
        old.act("snooze", "new_ulcer", days=3)
        if number % 2:
            eventually(old.alert)
            old.act("record", note="Admitted")
    for old, _ in pairs:
        old.settled()
    before = [{a.id: a.state for a in old.alerts() if a.active} for old, _ in pairs]
    told = len(client.pager.received)

    for old, new in pairs:
        named = {"source-patient": old, "target-patient": new}
        parts = [
            {"name": n, "valueReference": {"reference": c.reference}} for n, c in named.items()
        ]
        merge = {"resourceType": "Parameters", "parameter": parts}
        old.hapi.post("Patient/$merge", json=merge).raise_for_status()
    archive = client.services["gateway"].archive
    for (old, new), states in zip(pairs, before, strict=True):
        ulcer = f"Condition/{old.id}-ulcer"
        eventually(lambda u=ulcer, new=new: new.id.encode() in archive.newest("ehr", u).body)
        eventually(lambda n=new, s=states: s.items() <= {a.id: a.state for a in n.alerts()}.items())
        new.settled()
        assert new.task("urgent")["status"] == "on-hold"
    pressing = [n for n in client.pager.notices()[told:] if n["urgency"] != "routine"]
    assert not pressing
