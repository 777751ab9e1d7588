"""The canary goes the whole way, shows to nobody, and is missed when any step stops."""

import time

import pytest
from typer.testing import CliRunner

from footwatch import canary
from footwatch_cli.main import app
from footwatch_gateway.archive.tables import archive
from tests.care.web import Visitor
from tests.parts.servers import eventually
from tests.stack import Receiver, bearer, live, stepped

BANNER = "This list may be missing new alerts"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Receiver() as pager:
        patch.setattr(canary, "EVERY_SECONDS", 0.3)
        patch.setattr(canary, "STALLED_SECONDS", 4)
        with live(tmp_path_factory.mktemp("canary"), webhook_url=pager.url) as running:
            running.pager, running.nurse = pager, Visitor(running, "clinician")
            yield running


def doctor(client):
    said = CliRunner().invoke(app, ["doctor", "--data", str(client.context.settings.data)]).output
    return next(line for line in said.splitlines() if " canary: " in line)


def arrivals(client):
    lines = client.api.get("/metrics", headers=bearer("metrics")).text.splitlines()
    return [float(line.split()[1]) for line in lines if line.startswith("footwatch_canary_time")]


def test_it_keeps_coming_through_every_service_and_leaves_no_trace(client):
    for _ in range(2):
        since = time.time()
        eventually(lambda since=since: len(at := arrivals(client)) == 4 and min(at) > since)
    assert (client.patient("canary"), client.alerts(), client.pager.received) == (None, [], [])
    for path in ("/lists/everyone", "/lists/never-examined.csv", "/clinic"):
        assert "canary" not in client.nurse.get(path).text
    held = client.services["gateway"].archive
    with held.database.read() as connection:
        assert len(connection.execute(archive.select()).all()) <= 4
    assert list(held.rows()) == []


@pytest.mark.parametrize(
    ("service", "worker", "named"),
    [
        ("gateway", "gateway.publish", "healing, risk, survival, wound"),
        ("survival", "survival.assess", "survival"),
    ],
)
def test_the_worklist_and_doctor_say_when_a_step_stops(client, monkeypatch, service, worker, named):
    eventually(lambda: BANNER not in client.nurse.get("/").text and doctor(client).startswith("ok"))
    (stopped,) = [each for each in client.services[service].workers if each.name == worker]
    with monkeypatch.context() as patch:
        patch.setattr(stopped, "step", lambda: False)
        eventually(lambda: f"come through {named} for" in client.nurse.get("/").text)
        assert doctor(client).startswith("FAILED") and named in doctor(client)
    eventually(lambda: BANNER not in client.nurse.get("/").text)


def test_a_site_that_has_seen_only_the_canary_is_empty_enough_to_restore_into(tmp_path):
    for name in ("old", "new"):
        with stepped(tmp_path / name) as stack:
            (sender,) = [w for w in stack.services["gateway"].workers if w.name == "gateway.canary"]
            sender.step()
            stack.settle()
    for command in (["backup", "--data", "old"], ["restore", "--data", "new"]):
        verb, option, name = command
        done = CliRunner().invoke(app, [verb, str(tmp_path / "copy"), option, str(tmp_path / name)])
        assert done.exit_code == 0, done.output
