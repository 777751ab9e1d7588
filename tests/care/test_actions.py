"""What people do to an alert: its history, its deadline, and the way in for a pager system."""

import re
import socket

import pytest

from footwatch_care.alerts.alert import Conflict
from footwatch_care.web.forms import LARGEST_UPLOAD
from tests.care.desk import DAY, HOUR, MINUTE, found
from tests.care.web import Visitor
from tests.fhir import condition, diabetic, observation, ulcer
from tests.parts.servers import eventually
from tests.stack import Receiver, bearer, live

THREAT = found("limb_threat", foot="left")
ULCER = found("new_ulcer", foot="left", wound="Condition/c1")


def test_a_missed_deadline_stays_missed(care):
    care.finds(THREAT)
    due = care.alerts()[0].due_at
    care.wait(2 * HOUR)
    care.act("acknowledge")
    care.wait(HOUR)
    assert care.told()[-1] == "overdue"
    care.finds(found("limb_threat", foot="left", severity=5))
    care.act("dismiss", reason="Wrong alert")
    care.act("reopen")
    assert {care.alerts()[0].due_at, *(step.due_at for step in care.history())} == {due}


def test_acknowledging_again_does_not_put_off_its_return(care):
    care.finds(THREAT)
    care.wait(2 * HOUR)
    for _ in range(2):
        care.act("acknowledge")
        care.wait(30 * MINUTE)
    assert care.statuses() == ["open"]


def test_reopen_and_wake_tell_the_team_again(care):
    care.finds(ULCER)
    care.act("snooze", days=7)
    care.act("wake")
    care.act("dismiss", reason="Wrong alert")
    care.act("reopen", "podiatrist", note="Dismissed by mistake")
    assert care.told() == ["raised", "woken", "closed", "reopened"]
    for refused in ("wake", "reopen"):
        with pytest.raises(Conflict):
            care.act(refused)
    (alert,) = care.alerts()
    care.finds()
    with pytest.raises(Conflict, match="no longer stands"):
        care.act("reopen", alert=alert)


def test_after_our_clock_is_put_right_nothing_waits_for_the_wrong_time(care, receiver):
    care.wait(DAY)
    care.finds(ULCER, patient="snoozed")
    care.act("snooze", days=1)
    receiver.answer = lambda: 500
    care.finds(THREAT)
    receiver.answer = lambda: 200
    care.wait(-DAY)
    assert care.told() == ["raised", "raised"]
    care.wait(15 * MINUTE)
    assert care.told()[2:] == ["escalated"]
    assert max(alert.due_at for alert in care.alerts() if alert.emergency) <= care.now + HOUR
    care.wait(DAY)
    assert "woken" in care.told()


def test_a_new_page_goes_before_those_that_keep_failing(care, receiver):
    receiver.answer = lambda: 500
    for number in range(3):
        care.finds(THREAT, patient=f"p{number}")
    care.now += MINUTE
    care.care.manager.receive([care.assessment(THREAT, patient="new")])
    receiver.answer = lambda: 200
    care.stack.settle()
    assert receiver.notices()[0]["id"] == care.alerts()[-1].id


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    services, folder = ["gateway", "survival", "wound", "care"], tmp_path_factory.mktemp("actions")
    with Receiver() as hook, live(folder, None, services, webhook_url=hook.url) as running:
        running.hook, running.nurse = hook, Visitor(running, "clinician")
        yield running


def threats(client, id):
    return [a for a in client.alerts("limb_threat") if a["patient"] == f"Patient/{id}"]


def threatened(client, id, *resources):
    given = resources or [condition("I96", 0, site="left foot")]
    about = {"subject": {"reference": f"Patient/{id}"}}
    client.send(*diabetic(id), *(resource | about for resource in given))
    return eventually(lambda: threats(client, id), 20)[0]


def post(client, alert, **body):
    return client.api.post(
        f"/api/alerts/{alert['id']}/actions", json=body, headers=bearer("action")
    )


def fever(celsius, hours):
    return observation("8310-5", celsius, "Cel", hours / 24)


@pytest.mark.parametrize(
    ("id", "first", "action", "then"),
    [
        ("shock", [], "dismiss", [condition("R65.21", 0)]),
        (
            "gangrene",
            [ulcer(9), condition("M86.172", 2, id="bone"), fever(39, 3) | {"id": "hot"}],
            "resolve",
            [
                condition("M86.172", 2, id="bone", status="resolved"),
                fever(37, 3) | {"id": "hot"},
                condition("I96", 0, site="left foot"),
            ],
        ),
        ("fever", [ulcer(9), fever(38.6, 3)], "resolve", [fever(36.7, 2), fever(40.2, 1)]),
    ],
)
def test_a_handled_alert_does_not_hide_the_next(client, id, first, action, then):
    alert = threatened(client, id, *first)
    client.nurse.submit(f"/alerts/{alert['id']}", action=action, note="Seen", reason="Wrong alert")
    assert not threats(client, id)
    assert threatened(client, id, *then)["state"] == "open"
    eventually(lambda: alert["id"] in [notice["id"] for notice in client.hook.notices("worsened")])


def test_each_note_stays_under_its_own_name(client):
    alert = threatened(client, "notes")
    client.nurse.submit(f"/alerts/{alert['id']}", action="record", note="Rang <vascular>")
    assert post(client, alert, action="acknowledge", user="Registrar", note=None).is_success
    post(client, alert, action="dismiss", user="Podiatrist", reason="Other", note="Old code")
    history = client.api.get(f"/api/alerts/{alert['id']}").json()["history"]
    assert [(step["user"], step["action"], step["note"]) for step in history] == [
        (None, "raised", "Left foot: gangrene"),
        ("a clinician", "record", "Rang <vascular>"),
        ("Registrar", "acknowledge", ""),
        ("Podiatrist", "dismiss", "Old code"),
    ]
    page = client.nurse.get("/patients/notes").text
    assert "<strong>a clinician</strong>: Rang &lt;vascular&gt;" in page
    assert "No alerts stand" not in page and 'value="reopen"' in page
    client.nurse.submit(f"/alerts/{alert['id']}", action="reopen")
    assert threats(client, "notes")[0]["state"] == "open"


def test_a_pager_learns_nothing_about_the_patient_and_is_told_what_is_wrong(client):
    alert = threatened(client, "paged")
    for status, body in [
        (400, {"action": "acknowledge"}),
        (400, {"action": "acknowledge", "user": " "}),
        (400, {"action": "shrug", "user": "u"}),
        (400, {"action": "snooze", "user": "u", "days": 1}),
        (400, {"action": "dismiss", "user": "u"}),
        (400, {"action": "record", "user": "u", "note": "x" * 1_001}),
        (413, {"action": "record", "user": "u", "note": "x" * 100_000}),
        (409, {"action": "wake", "user": "u"}),
        (409, {"action": "acknowledge", "user": "u", "version": 7}),
    ]:
        answer = post(client, alert, **body)
        assert (answer.status_code, bool(answer.json()["detail"])) == (status, True), body
    assert post(client, {"id": "none"}, action="acknowledge", user="u").status_code == 404
    answer = post(client, alert, action="Acknowledge", user="u", version=alert["version"])
    assert answer.json()["state"] == "acknowledged"
    assert "paged" not in answer.text and "gangrene" not in answer.text


def at_home(client, id, *resources):
    client.send(*diabetic(id), *resources)
    eventually(lambda: client.patient(id))
    page = client.nurse.submit(f"/patients/{id}/home-link").text
    visitor = Visitor(client)
    visitor.arrive(link := re.search(r'value="(http[^"]+)"', page)[1])
    return visitor, link


@pytest.mark.parametrize(
    ("id", "has_ulcer", "answers", "threatened_feet"),
    [
        ("feverish", True, ["flag0"], ["left"]),
        ("black", True, ["flag3"], ["right"]),
        ("new-wound", False, ["flag0", "flag5"], ["right"]),
        ("pus", False, ["flag0", "flag2"], ["right"]),
        ("painful", True, ["flag4"], []),
        ("no-wound", False, ["flag0"], []),
    ],
)
def test_fever_or_black_skin_beside_a_wound_is_an_emergency(
    client, id, has_ulcer, answers, threatened_feet
):
    visitor, link = at_home(client, id, *([ulcer(20, patient=id)] if has_ulcer else []))
    visitor.submit(link, side="right", **dict.fromkeys(answers, "yes"))
    # A result that follows shows when the survival service has read the answers.
    client.send(observation("4548-4", 8, "%", patient=id))
    eventually(lambda: "hba1c" in client.patient(id)["inputs"] and client.patient(id)["alerts"])
    assert [alert["foot"] for alert in threats(client, id)] == threatened_feet


def test_answers_get_through_with_a_photo_that_is_too_large(client):
    visitor, link = at_home(client, "large", ulcer(20, patient="large"))
    page = visitor.submit(link, {"photo": bytes(LARGEST_UPLOAD + 1)}, side="left", flag0="yes").text
    assert "Your answers have been sent" in page and "too large" in page
    assert "fever" in eventually(lambda: threats(client, "large"), 20)[0]["summary"]


def test_answers_get_through_when_the_phone_loses_its_connection(client):
    visitor, link = at_home(client, "cut", ulcer(20, patient="cut"))
    fields = {"nonce": visitor.nonce, "side": "left", "flag3": "yes"}
    request = visitor.build_request("POST", link, data=fields, files={"photo": bytes(10**6)})
    head = f"POST {request.url.path} HTTP/1.1\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection((request.url.host, request.url.port)) as phone:
        phone.sendall(f"{head}\r\n".encode() + request.read()[:500_000])
    assert "black" in eventually(lambda: threats(client, "cut"), 20)[0]["summary"]
