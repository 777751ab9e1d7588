"""Commands that are really killed part of the way through."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from footwatch.errors import ConfigurationError
from footwatch_gateway.archive.tables import archive
from tests import fhir
from tests.operations.people import MARKS, story, whole_traces
from tests.operations.test_after_erasure import gangrene, threatened
from tests.operations.test_backup import standing
from tests.operations.test_erasure import followed
from tests.parts.servers import eventually
from tests.stack import Receiver, live, settings_for, stepped

ON_POSTGRES = pytest.mark.postgres


def killed(before, *arguments, **settings):
    environment = os.environ | {f"FOOTWATCH_{k.upper()}": str(v) for k, v in settings.items()}
    command = [sys.executable, Path(__file__).with_name("dying.py"), before, *arguments]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.returncode == -signal.SIGKILL, ended.stdout + ended.stderr


def says(footwatch, advice, **settings):
    """PostgreSQL takes a moment to notice that a client has died."""
    eventually(lambda: advice in footwatch("doctor", "risk", exits=None, **settings), 20)
    footwatch("doctor", "care", exits=1, **settings)


def is_ready(folder, **settings):
    with live(folder, services=["healing"], **settings) as client:
        return client.api.get("/readyz").is_success


@pytest.fixture
def before(site):
    with stepped(site) as running:
        return standing(running)


def test_a_restore_that_is_killed_serves_nothing_until_it_is_run_again(
    site, before, tmp_path, footwatch
):
    backup, new = tmp_path / "backup", tmp_path / "new"
    footwatch("backup", backup, data=site)
    for point in ("INSERT INTO alerts", "CREATE TABLE archive", "UPDATE assessments"):
        killed(point, "restore", backup, data=new)
        says(footwatch, f"footwatch restore {backup}", data=new)
        for service in ("gateway", "care"):
            with pytest.raises(ConfigurationError, match="partly"), live(new, services=[service]):
                pass
    for command in (["backup", tmp_path / "part"], ["migrate"], ["replay"], ["erase", "--again"]):
        assert "partly restored" in footwatch(*command, data=new, exits=2)
    footwatch("restore", backup, data=new)
    footwatch("doctor", data=new)
    with stepped(new) as running:
        assert standing(running) == before


@ON_POSTGRES
def test_a_move_that_is_killed_is_finished_by_running_it_again(
    site, before, tmp_path, postgres, footwatch
):
    target, pod = {"database_url": postgres, "blobs": str(tmp_path / "photos")}, tmp_path / "pod"
    for point in ("INSERT INTO alerts", "SELECT.*FROM facts"):
        killed(point, "move", data=site, **target)
        says(footwatch, f"footwatch move --data {site}", data=pod, **target)
        with pytest.raises(ConfigurationError, match="partly"):
            is_ready(pod, **target)
    footwatch("move", data=site, **target)
    assert {path.name for path in site.iterdir()} == {"db", "blobs"}
    with stepped(pod, **target) as running:
        assert standing(running) == before


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=ON_POSTGRES)])
def test_a_restore_leaves_running_services_alone(kind, request, site, tmp_path, footwatch):
    stores = {"database_url": request.getfixturevalue(kind)} if kind == "postgres" else {}
    backup, new = tmp_path / "backup", tmp_path / "new"
    footwatch("backup", backup, data=site)
    with stepped(new, services=["gateway"], **stores):
        assert "stop them" in footwatch("restore", backup, data=new, exits=2, **stores)
    assert "not a finished" in footwatch("restore", site, data=new, exits=2, **stores)
    assert is_ready(new, **stores)


@pytest.mark.parametrize(
    ("point", "kind"),
    [
        ("INSERT INTO erased", "sqlite"),
        ("DELETE FROM alerts", "sqlite"),
        ("VACUUM", "sqlite"),
        pytest.param("DELETE FROM archive", "postgres", marks=ON_POSTGRES),
    ],
)
def test_an_erasure_that_is_killed_shows_and_holds_up_no_emergency(
    point, kind, request, site, tmp_path, footwatch
):
    stores = {}
    if kind == "postgres":
        stores = {"database_url": request.getfixturevalue(kind), "blobs": str(tmp_path / "photos")}
        footwatch("move", data=site, **stores)
        site = tmp_path / "pod"
    killed(point, "erase", MARKS["id"], "--yes", data=site, **stores)
    says(footwatch, "footwatch erase --again", data=site, **stores)
    with Receiver() as pager, live(site, webhook_url=pager.url, **stores) as client:
        ready = client.api.get("/readyz")
        assert ready.status_code == 503
        assert all(ready.json()[name] is True for name in ("gateway", "survival", "wound", "care"))
        client.send(*story("newcomer")[:-1])
        eventually(lambda: any("newcomer" in str(alert) for alert in client.alerts("limb_threat")))
        eventually(lambda: pager.notices())
        footwatch("erase", MARKS["id"], "--yes", data=site, **stores)
        eventually(lambda: client.api.get("/readyz").is_success)
    footwatch("doctor", data=site, **stores)
    assert not whole_traces(settings_for(site, **stores))


def test_a_backup_that_is_killed_shows_and_is_finished_by_running_it_again(
    site, before, tmp_path, footwatch
):
    backup, new = tmp_path / "backup", tmp_path / "new"
    killed("SELECT.*FROM archive", "backup", backup, data=site)
    says(footwatch, f"footwatch backup {backup}", data=site)
    assert not is_ready(site)
    assert "not a finished backup" in footwatch("restore", backup, data=new, exits=2)
    footwatch("backup", backup, data=site)
    assert is_ready(site)
    footwatch("restore", backup, data=new)
    with stepped(new) as running:
        assert standing(running) == before


def long_inactive(running, *patients):
    running.send(*(resource for patient in patients for resource in fhir.diabetic(patient)))
    with running.services["gateway"].database.write() as connection:
        connection.execute(archive.update().values(received_at=time.time() - 3 * 366 * 86_400))


def test_retention_that_is_killed_gives_back_the_chart_of_one_who_returns(site, footwatch):
    with stepped(site) as running:
        long_inactive(running, "gone", "back")
        killed("DELETE FROM archive", "retention", "--years", "3", "--yes", data=site)
        says(footwatch, "footwatch retention --years 3", data=site)
        assert not is_ready(site)
        running.send(
            fhir.ulcer(1, patient="back"), fhir.observation("8310-5", 39.4, "Cel", patient="back")
        )
        footwatch("retention", "--years", 3, "--yes", data=site)
        assert "back" in threatened(running) and "gone" not in followed(running)
    footwatch("doctor", data=site)


def test_retention_spares_one_who_returns_while_it_asks(site, footwatch, monkeypatch):
    with stepped(site) as running:
        long_inactive(running, "back")
        monkeypatch.setattr(
            "typer.confirm", lambda *_, **__: running.send(gangrene("back")) or True
        )
        footwatch("retention", "--years", 3, data=site)
        running.settle()
        assert running.services["gateway"].archive.newest("ehr", "Condition/back-diabetes")
        assert "back" in threatened(running)


def test_doctor_says_when_no_team_would_be_told(site, tmp_path, footwatch):
    assert "NOTE    alert routes" in footwatch("doctor", "care", data=site)
    (silent := tmp_path / "site.yaml").write_text("care: {silent: true}")
    with Receiver() as pager:
        said = footwatch("doctor", "care", data=site, site=silent, webhook_url=pager.url)
    assert "NOTE    alert routes: no team is told" in said
