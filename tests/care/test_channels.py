"""What leaves care: each pager service's request, the signature, and receivers that stall."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import requests
from apprise.plugins.custom_json import NotifyJSON
from standardwebhooks import Webhook

from footwatch.errors import ConfigurationError
from footwatch_care.delivery import channels
from footwatch_care.delivery.channels import Undelivered, open_channel, signature
from footwatch_care.settings import Team
from tests.parts.servers import eventually
from tests.parts.stalling import STALLS, Stalling
from tests.stack import settings_for

URGENCIES = ("emergency", "urgent", "routine")
KEY = "a1" * 16
UUID = "8b799edf-6f98-4d3a-9be7-2862fb4e5752"


def notice(urgency="emergency", event="raised"):
    return json.dumps({"event": event, "urgency": urgency, "link": "http://care/alerts/1"}).encode()


DIGEST = json.dumps({"event": "digest", "alerts": [{}, {}], "link": "http://care/"}).encode()


@pytest.fixture
def channel(tmp_path, monkeypatch):
    with httpx2.Client(timeout=10) as client:

        def opened(apprise=None, webhook=None, **settings):
            monkeypatch.setenv("PAGER", apprise or "")
            team = Team(apprise_env="PAGER") if apprise else Team(webhook=webhook)
            return open_channel("team", team, settings_for(tmp_path, **settings), client)

        yield opened


@pytest.fixture
def sent(monkeypatch):
    """The fields of each request that Apprise makes. None of them reaches the network."""
    made = []

    def intercept(_adapter, request, **_):
        if "json" in request.headers.get("content-type", ""):
            fields = json.loads(request.body)
        else:
            body = request.body if isinstance(request.body, str) else request.body.decode()
            fields = dict(httpx2.QueryParams(body))
        made.append({**request.headers, **fields, **fields.get("payload", {}), "to": request.url})
        response = requests.Response()
        response.status_code = 500 if "broken" in request.url else 200
        response._content, response.request = b'{"requestId": "r", "status": 1}', request
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", intercept)
    return made


P = ("priority", "P1", "P2", "P3")
# The URL; what opens an incident; the field that names it; the severity for each urgency.
PAGERS = [
    (f"opsgenie://{KEY}", {"to": "https://api.opsgenie.com/v2/alerts"}, "alias", P),
    (
        f"jira://{KEY}",
        {"to": "https://api.atlassian.com/jsm/ops/integration/v2/alerts"},
        "alias",
        P,
    ),
    (f"splunk://route@{KEY}", {"message_type": "CRITICAL"}, "entity_id", ()),
    (f"victorops://route@{KEY}/feet", {"message_type": "CRITICAL"}, "entity_id", ()),
    (
        f"pagerduty://{KEY}@{KEY}",
        {"event_action": "trigger"},
        "dedup_key",
        ("severity", "critical", "error", "warning"),
    ),
    (
        "pagertree://int_a1a1a1a1a1",
        {"event_type": "create"},
        "id",
        ("urgency", "critical", "high", "low"),
    ),
    (f"signl4://{KEY}", {"X-S4-Status": None}, "X-S4-ExternalID", ()),
    (f"spike://{KEY}", {}, "message", ()),
    (f"pover://{KEY}@{KEY}", {}, "message", ("priority", "2", "1", "0")),
    ("ntfy://feet", {}, "message", ("X-Priority", "max", "high", None)),
    (f"gotify://pager.test/{KEY}", {}, "message", ("priority", 10, 8, 5)),
    (f"prowl://{'a1' * 20}", {}, "description", ("priority", "2", "1", "0")),
    (f"amonit://{KEY}@feet", {"action": "trigger"}, "alias", P),
    (
        f"firehydrant://{KEY}",
        {"status": "OPEN"},
        "idempotency_key",
        ("level", "FATAL", "ERROR", "WARN"),
    ),
    (f"goalert://pager.test/{UUID}", {"action": None}, "dedup", ()),
    (f"ilert://{KEY}", {"eventType": "ALERT"}, "alertKey", ("priority", "HIGH", "HIGH", "LOW")),
    (f"incidentio://{KEY}/{KEY}", {"status": "firing"}, "deduplication_key", ()),
    (
        f"opsimate://{KEY}@pager.test",
        {"status": "firing"},
        "id",
        ("severity", "critical", "warning", "info"),
    ),
    (f"squadcast://{KEY}", {"status": "trigger"}, "event_id", P),
    (f"teampager://1234567890/tpwh_{KEY}", {"status": "firing"}, "dedupKey", ()),
    (f"betterstack://{KEY}", {}, "summary", ()),
    (f"xmatters://{KEY}@feet/{UUID}", {}, "summary", ()),
    (f"apprise://pager.test/{KEY}", {}, "title", ("type", "failure", "warning", "warning")),
]
# What a site might have added to a URL, which would end incidents or fold them into one.
OPTIONS = {
    "opsgenie": "action=close&alias=feet",
    "jira": "action=note&alias=feet",
    "splunk": "action=acknowledgement&entity_id=feet",
    "pagerduty": "action=resolve&dedup=feet",
    "pagertree": "action=acknowledge&tid=feet&:event_type=resolve&:id=feet",
    "signl4": "status=resolved&external_id=feet",
}
PAGERS += [
    (f"{url}?{OPTIONS[scheme]}", *rest)
    for url, *rest in PAGERS
    if (scheme := url.partition(":")[0]) in OPTIONS
]


@pytest.mark.parametrize(("url", "opens", "key", "severity"), PAGERS, ids=[p[0] for p in PAGERS])
def test_every_notice_opens_an_incident_of_its_own(channel, sent, url, opens, key, severity):
    send = channel(url)
    later = [notice(event=event) for event in ("raised", "escalated", "reopened")]
    notices = [*map(notice, URGENCIES), DIGEST, *later]
    for number, body in enumerate(notices):
        send(f"alert{number}-1-team", body)
    send("alert0-1-team", notices[0])
    assert [{name: request.get(name) for name in opens} for request in sent] == [opens] * 8
    keys = [request[key] for request in sent]
    assert len(set(keys)) == 7 and keys[0] == keys[7]
    if severity:
        field, *levels = severity
        assert [request.get(field) for request in sent[:4]] == [*levels, levels[2]]


def test_a_priority_in_the_url_stands(channel, sent):
    channel(f"opsgenie://{KEY}?priority=1")("a-1-team", notice("routine"))
    assert [request["priority"] for request in sent] == ["P1"]


def test_a_plugin_that_sends_nothing_has_not_delivered(channel, monkeypatch):
    monkeypatch.setattr(NotifyJSON, "send", lambda *_, **__: True)
    with pytest.raises(Undelivered):
        channel("json://pager.test")("a-1-team", notice())


def test_one_failing_url_of_several_is_retried_alone(channel, sent):
    send = channel(f"json://broken.test?optional=yes, opsgenie://{KEY} splunk://route@{KEY}")
    for _ in range(3):
        with pytest.raises(Undelivered):
            send("a-1-team", notice())
    hosts = sorted(httpx2.URL(request["to"]).host for request in sent)
    assert hosts == ["alert.victorops.com", "api.opsgenie.com", *["broken.test"] * 3]


def test_lanes_that_send_at_once_keep_their_own_keys_and_priorities(channel, sent):
    send = channel(f"opsgenie://{KEY}")
    with ThreadPoolExecutor(3) as lanes:
        list(lanes.map(lambda n: send(str(n), notice(URGENCIES[n % 3])), range(30)))
    assert {r["alias"]: r["priority"] for r in sent} == {str(n): P[1 + n % 3] for n in range(30)}


@pytest.mark.parametrize("secret", [None, "whsec_" + "ab+/" * 8, "whsec_" + "A" * 43])
def test_the_standard_library_verifies_a_webhook(channel, receiver, tmp_path, secret):
    channel(webhook=receiver.url, webhook_secret=secret)("a-1-team", notice())
    ((headers, body),) = receiver.received
    secret = secret or (tmp_path / "secrets" / "webhook_secret").read_text().strip()
    assert Webhook(secret).verify(body, dict(headers))["event"] == "raised"


def test_a_secret_with_no_prefix_signs_as_its_prefixed_form_does(channel, receiver):
    prefixed = "whsec_" + base64.b64encode(b"old-secret").decode()
    channel(webhook=receiver.url, webhook_secret="old-secret")("a-1-Fußambulanz", notice())
    ((headers, body),) = receiver.received
    assert Webhook(prefixed).verify(body, dict(headers))
    assert signature(prefixed, "a", "1", body) == signature("old-secret", "a", "1", body)


@pytest.mark.parametrize("secret", ["whsec_", "whsec_not base64!", "whsec_abcde", "whsec_é"])
def test_a_malformed_secret_is_refused_at_start(channel, receiver, secret):
    with pytest.raises(ConfigurationError, match="FOOTWATCH_WEBHOOK_SECRET must be whsec_"):
        channel(webhook=receiver.url, webhook_secret=secret)


def outcome_of(send):
    """How a delivery ends, while the receiver goes on stalling."""
    ended = []

    def attempt():
        try:
            send("a-1-team", notice())
            ended.append("delivered")
        except Undelivered:
            ended.append("undelivered")

    threading.Thread(target=attempt, daemon=True).start()
    return eventually(lambda: ended, 8)[0]


@pytest.mark.parametrize("stall", STALLS)
def test_a_webhook_that_stalls_is_left(channel, monkeypatch, stall):
    monkeypatch.setattr(channels, "TIMEOUT_SECONDS", 1)
    with Stalling(stall) as server:
        outcome = outcome_of(channel(webhook=server.url))
        assert outcome == ("delivered" if "body" in stall else "undelivered")
        assert stall == "silence" or eventually(lambda: server.hung_up, 8)


@pytest.mark.parametrize("stall", STALLS)
def test_an_apprise_server_that_stalls_is_left_and_holds_up_no_other_url(
    channel, monkeypatch, receiver, stall
):
    monkeypatch.setattr(channels, "TIMEOUT_SECONDS", 1)
    with Stalling(stall) as server:
        send = channel(f"{server.url}?rto=60 {receiver.url}".replace("http:", "json:"))
        assert outcome_of(send) == "undelivered"
        assert len(eventually(lambda: receiver.received)) == 1
        assert stall == "silence" or eventually(lambda: server.hung_up, 8)
