import base64
import email
import hashlib
import hmac
import itertools
import json
import threading

import pytest
from aiosmtpd.controller import Controller

from footwatch.errors import ConfigurationError
from footwatch.runtime.settings import Settings
from footwatch.site import Site
from footwatch.v1.assessment_pb2 import Assessment, Demographics
from footwatch_care.settings import care_settings
from footwatch_care.store.deliveries import failed_deliveries
from tests.care.desk import DAY, HOUR, MINUTE, MONDAY_NOON, bench, found, key
from tests.care.web import Visitor
from tests.fhir import condition, diabetic, ulcer
from tests.parts.servers import eventually, free_port
from tests.stack import SECRETS, Processes, live

ULCER, THREAT = found("new_ulcer"), found("limb_threat")
NAMED = Demographics(name="<b>=1+1 Marked</b>", record_number="MRN-4711")


def rota(receiver, *routes):
    names = {name for route in routes for name in route["to"]}
    return {"teams": {name: {"webhook": receiver.url} for name in names}, "routes": list(routes)}


def teams_told(receiver):
    return [headers["webhook-id"].split("-", 2)[2] for headers, _ in receiver.received]


def test_a_webhook_is_signed_and_names_no_patient(care, receiver):
    care.finds(ULCER, patient="marked", demographics=NAMED)
    ((headers, body),) = receiver.received
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.new(SECRETS["webhook_secret"].encode(), signed, hashlib.sha256).digest()
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    notice = json.loads(body)
    assert notice["link"].endswith(f"/alerts/{notice['id']}") and notice["kind"] == "new_ulcer"
    assert b"marked" not in body.lower() and b"Condition" not in body


def test_a_webhook_inside_the_hospital_gets_the_patient_and_the_evidence(tmp_path, receiver):
    with bench(
        tmp_path, {"teams": {"ehr": {"webhook": receiver.url, "inside_hospital": True}}}
    ) as care:
        care.finds(ULCER)
    (notice,) = receiver.notices()
    assert (notice["patient"], notice["evidence"]) == ("Patient/p1", [{"resource": "Condition/c1"}])


def test_a_failed_delivery_shows_and_is_retried_under_one_id(care, receiver):
    def failing():
        with care.care.database.read() as connection:
            return [tuple(row) for row in failed_deliveries(connection, care.now)]

    receiver.answer = lambda: 503
    care.finds(ULCER)
    for _ in range(12):
        care.wait(HOUR)
    assert failing() == [("webhook", 1, "the webhook answered 503")]
    receiver.answer = lambda: 200
    care.wait(MINUTE)
    assert (failing(), care.told()) == ([], ["raised"])


def test_every_alert_arrives_under_one_id_when_care_is_killed_in_mid_delivery(tmp_path, receiver):
    in_delivery, killed = threading.Event(), threading.Event()

    def hang():
        in_delivery.set()
        killed.wait(60)
        return 200

    receiver.answer = lambda: 503
    with Processes(tmp_path, webhook_url=receiver.url) as footwatch:
        for id in map(str, range(10)):
            footwatch.client.send(*diabetic(id), ulcer(1, patient=id))
        eventually(lambda: len(footwatch.client.alerts()) == 10)
        receiver.answer = hang
        assert in_delivery.wait(60)
        footwatch.kill()
        killed.set()
        footwatch.start(None)
        # The one that was cut off comes twice.
        eventually(lambda: len(receiver.received) == 11, 90)
        alerts = {alert["id"] for alert in footwatch.client.alerts()}
    assert {notice["id"] for notice in receiver.notices("raised")} == alerts
    assert len({headers["webhook-id"] for headers, _ in receiver.received}) == 10


DAYS = {"to": ["day"], "hours": "Mon-Fri 08:00-17:00"}
NIGHTS = {"to": ["night"], "urgency": "emergency", "hours": "17:00-08:00, Sat-Sun"}
SURGEON = {"to": ["surgeon"], "urgency": "emergency", "after_minutes": 10}


@pytest.mark.parametrize(("hours_on", "team"), [(0, "day"), (5, "night"), (5 * 24, "night")])
def test_an_emergency_goes_to_whoever_is_on_duty_and_then_further(
    tmp_path, receiver, hours_on, team
):
    with bench(
        tmp_path, rota(receiver, DAYS, NIGHTS, SURGEON), MONDAY_NOON + hours_on * HOUR
    ) as care:
        care.finds(THREAT)
        care.wait(9 * MINUTE)
        assert teams_told(receiver) == [team]
        care.wait(MINUTE + 1)
        assert sorted(teams_told(receiver)) == [team, team, "surgeon"]


def test_an_urgent_alert_out_of_hours_waits_for_the_morning_at_the_site(tmp_path, receiver):
    tokyo = {"timezone": "Asia/Tokyo"}  # 21:00 there
    with bench(tmp_path, rota(receiver, DAYS, NIGHTS, {"to": ["engine"]}), site=tokyo) as care:
        care.finds(ULCER)
        care.wait(11 * HOUR - 1)
        assert teams_told(receiver) == ["engine"]
        care.wait(1)
        assert teams_told(receiver) == ["engine", "day"]


def test_the_team_that_charted_a_new_ulcer_is_not_paged(tmp_path, receiver):
    from tests.stack import stepped

    teams = {name: {"webhook": receiver.url, "members": f"Practitioner/{name}"} for name in "ab"}
    with stepped(tmp_path, {"care": {"teams": teams}}, ["gateway", "healing", "care"]) as stack:
        stack.send(*diabetic(), ulcer(1, recorder={"reference": "Practitioner/a"}))
    assert teams_told(receiver) == ["b"]


def test_email_gets_a_link_at_once_or_in_the_daily_digest_and_never_a_name(tmp_path, monkeypatch):
    inbox = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            inbox.append(email.message_from_bytes(envelope.content))
            return "250 OK"

    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    address = f"mailto://127.0.0.1:{server.port}?from=a@example.org&to=b@example.org&format=text"
    monkeypatch.setenv("TEAM_MAIL", address)
    try:
        with bench(tmp_path, {"teams": {"clinic": {"apprise_env": "TEAM_MAIL"}}}) as care:
            care.finds(ULCER, found("not_healing"), demographics=NAMED)
            for patient in ("p2", "p3"):
                care.finds(found("visit_overdue"), patient=patient)
            care.finds(patient="p3")
            assert [mail["subject"] for mail in inbox] == ["Footwatch: urgent foot alert"]
            care.wait(DAY)
    finally:
        server.stop()
    assert [mail["subject"] for mail in inbox[1:]] == ["Footwatch: 2 routine foot alerts"]
    texts = [mail.get_payload(decode=True).decode() for mail in inbox]
    assert "/alerts/" in texts[0] and not any("Marked" in t or "4711" in t for t in texts)


def test_silent_mode_pages_nobody_until_it_ends(tmp_path, receiver):
    with bench(tmp_path, {"silent": True}, webhook_url=receiver.url) as care:
        care.finds(THREAT, ULCER)
        care.finds(THREAT)
        care.wait(DAY)
        assert (care.statuses(), receiver.received) == (["open", "resolved"], [])
    with bench(tmp_path, now=care.now, webhook_url=receiver.url) as care:
        care.wait(1)
    assert [(n["event"], n["kind"]) for n in receiver.notices()] == [("raised", "limb_threat")]


TEAM = {"teams": {"day": {"webhook": "http://127.0.0.1/"}}}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        (TEAM | {"routes": [DAYS]}, "no route takes emergencies on Mon 00:00"),
        (TEAM | {"routes": [{"to": "day", "urgency": "emergency"}]}, "no route takes urgent"),
        (TEAM | {"routes": [NIGHTS]}, "'night', which is not under teams"),
        (TEAM | {"routes": [{"to": "day", "kinds": "ulcer"}]}, "'ulcer' is not one of"),
        (TEAM | {"routes": [{"to": "day", "hours": "weekdays"}]}, "write hours like"),
        ({"teams": {"day": {}}}, "either a webhook or an apprise_env"),
        ({"silnet": True}, "silnet"),
    ],
)
def test_a_site_file_that_could_lose_an_alert_is_refused_at_start(section, message):
    with pytest.raises(ConfigurationError, match=message):
        care_settings(Site(care=section), Settings())


def test_an_emergency_does_not_wait_for_a_routine_notice_that_is_slow_to_be_taken(
    tmp_path, receiver
):
    in_delivery, done = threading.Event(), threading.Event()

    def hang():
        receiver.answer = lambda: 200
        in_delivery.set()
        done.wait(60)
        return 200

    receiver.answer = hang
    with live(tmp_path, services=["care"], webhook_url=receiver.url) as client:
        manager = client.services["care"].manager
        about = {"patient": key("p1"), "revision": 1}
        manager.receive([Assessment(service="healing", findings=[found("not_healing")], **about)])
        assert in_delivery.wait(60)
        manager.receive([Assessment(service="survival", findings=[THREAT], **about)])
        (first,) = eventually(receiver.notices)
        with manager.database.read() as connection:
            assert failed_deliveries(connection, manager.clock()) == []  # Nothing had to time out.
        done.set()
    assert first["kind"] == "limb_threat"


def test_an_escalation_does_not_wait_behind_endings(care, receiver):
    care.finds(THREAT, patient="ill")
    care.deliver(*(care.assessment(ULCER, patient=n) for n in range(50)))
    care.deliver(*(care.assessment(patient=n) for n in range(50)))
    care.now += HOUR
    care.care.manager.follow_up(lambda alert: False)
    assert [alert.notices for alert in care.alerts() if alert.emergency] == [2]


def test_a_digest_holds_every_routine_alert_once(tmp_path, receiver, database):
    teams = {"teams": {"clinic": {"webhook": receiver.url, "digest": True}}}
    with bench(tmp_path, teams, **database) as care:
        care.deliver(*(care.assessment(ULCER, found("not_healing"), patient=n) for n in range(3)))
        care.wait(DAY)
        care.wait(HOUR)
    (digest,) = receiver.notices("digest")
    assert [notice["kind"] for notice in digest["alerts"]] == ["not_healing"] * 3
    assert [notice["kind"] for notice in receiver.notices("raised")] == ["new_ulcer"] * 3


def test_an_emergency_repeats_again_after_a_spell_of_silent_mode(tmp_path, receiver):
    with bench(tmp_path, webhook_url=receiver.url) as care:
        care.finds(THREAT)
    for section in ({"silent": True}, {}):
        with bench(tmp_path, section, care.now, webhook_url=receiver.url) as care:
            care.wait(HOUR)
    assert [notice["event"] for notice in receiver.notices()] == ["raised", "escalated"]


def test_an_emergency_waits_for_none_that_the_receiver_is_slow_to_take(tmp_path, receiver):
    stuck, released = itertools.count(), threading.Event()
    receiver.answer = lambda: 200 if next(stuck) >= 5 or released.wait(60) else 500
    with live(tmp_path, None, ["gateway", "survival", "care"], webhook_url=receiver.url) as client:
        try:
            for id in (f"p{number}" for number in range(6)):
                client.send(*diabetic(id), condition("I96", 0, patient=id))
            eventually(receiver.notices)
            assert "not delivered" not in Visitor(client, "viewer").get("/").text
        finally:
            released.set()
