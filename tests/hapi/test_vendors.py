"""From `doctor` to a first alert, through a proxy that has each vendor's documented rules."""

import json

import httpx2
import pytest

from footwatch_cli.wiring import builder
from footwatch_gateway.ehr import fetch_queue
from tests.fhir import diabetic
from tests.gateway.certificates import private_key
from tests.gateway.conftest import short_waits  # noqa: F401
from tests.gateway.documents import binary, note
from tests.gateway.running import footwatch, gateway
from tests.hapi.reading import (
    fever,
    name_of,
    new_id,
    on_insulin,
    result,
    save,
    verdicts,
    with_ulcer,
)
from tests.hapi.vendor_proxy import Epic, Oracle
from tests.parts.servers import eventually

pytestmark = pytest.mark.java
ALERTING = [builder("survival"), builder("care")]


def connect(folder, proxy, **fhir):
    """Writes the site file, and registers the key."""
    private_key(folder / "client.pem", "rsa")
    site = proxy.site(client_id="our-client", private_key="client.pem", **fhir)
    (folder / "site.yaml").write_text(json.dumps(site))
    keys = footwatch("subscribe", "--public-key", "--site", folder / "site.yaml")
    proxy.keys = json.loads(keys.stdout)
    return site


def doctor(folder, *options):
    return footwatch("doctor", "--source", "ehr", "--site", folder / "site.yaml", *options)


def roster(kind, id, *patients):
    named = [{"reference": f"Patient/{each}"} for each in patients]
    if kind == "List":
        fields = {"status": "current", "mode": "working", "entry": [{"item": n} for n in named]}
    else:
        fields = {"type": "person", "actual": True, "member": [{"entity": n} for n in named]}
    return {"resourceType": kind, "id": id} | fields


def emergencies(served):
    token = served.context.settings.secret("api_token")
    alerts = httpx2.get(f"{served.url}/api/alerts", headers={"Authorization": f"Bearer {token}"})
    return [alert for alert in alerts.json() if alert["urgency"] == "emergency"]


@pytest.mark.parametrize(
    ("vendor", "rules", "kind"), [("epic", Epic, "List"), ("oracle", Oracle, "Group")]
)
def test_from_doctor_to_a_first_alert_by_polling_alone(vendor, rules, kind, tmp_path, hapi):
    id = new_id()
    closed, newcomer = f"a{id}", f"z{id}"
    letter = [binary(f"{id}-b", "Seen today."), note({"url": f"Binary/{id}-b"}, id=id, patient=id)]
    record = with_ulcer(id) + letter + (on_insulin(id) if rules is Epic else [])
    save(hapi, *record, *diabetic(closed), *diabetic(newcomer), roster(kind, id, closed, id))
    with rules(hapi) as proxy:
        proxy.closed.add(closed)
        site = connect(tmp_path, proxy, vendor=vendor, roster=f"{kind}/{id}")
        first = doctor(tmp_path)
        assert first.exit_code == 0 and not verdicts(first, "NOTE"), first.stdout
        assert {"scopes", "search Encounter", "read Binary"} <= verdicts(first, "ok").keys()

        with gateway(tmp_path, site, ALERTING) as served:
            eventually(lambda: all(served.held(name_of(each)) for each in record))
            assert not emergencies(served)
            save(hapi, fever(id))
            # An empty ping starts the poll that would otherwise come in 15 minutes.
            (alert,) = eventually(lambda: served.post(b"") and emergencies(served), pause=2)
            assert (alert["kind"], alert["patient"]) == ("limb_threat", f"Patient/{id}")
            running = served.command("doctor", "gateway")
            assert not verdicts(running, "FAILED"), running.stdout
            assert "restricted" in verdicts(running, "NOTE")["reads"]
            assert all(status == 403 and closed in target for status, target in proxy.refused)
            if kind == "Group":
                assert served.command("import", "--bulk").exit_code == 0

        proxy.closed.clear()
        assert footwatch("migrate", "--data", tmp_path / "data").exit_code == 0
        assert footwatch("erase", id, "--yes", "--data", tmp_path / "data").exit_code == 0
        save(hapi, roster(kind, id, closed, id, newcomer))
        with gateway(tmp_path, site) as served:
            for patient in (closed, newcomer):
                eventually(lambda p=patient: served.held(f"Condition/{p}-diabetes"))
            with served.service.database.read() as connection:
                jobs = connection.execute(fetch_queue.table.select()).all()
            assert not [job for job in jobs if job.name.startswith(f"Patient/{id}")]


@pytest.mark.parametrize("rules", [Epic, Oracle])
def test_with_no_vendor_named_a_search_is_put_as_the_server_wants_it(rules, tmp_path, hapi):
    id = new_id()
    visit = {"resourceType": "Encounter", "id": id, "subject": {"reference": f"Patient/{id}"}}
    record = [*with_ulcer(id), visit]
    save(hapi, *record)
    with rules(hapi) as proxy:
        proxy.knows_scope = lambda scope: True
        site = connect(tmp_path, proxy)
        with gateway(tmp_path, site, ALERTING) as served:
            served.put(record[2])
            eventually(lambda: all(served.held(name_of(each)) for each in record))
            save(hapi, fever(id))
            eventually(lambda: served.post(b"") and emergencies(served), pause=2)
            failed = verdicts(served.command("doctor", "gateway"), "FAILED")["reads"]
            assert "search MedicationStatement: 1 failing (the server answered 404" in failed
            for name in ("Observation", "Patient", "Coverage", "Appointment", "MedicationRequest"):
                assert name not in failed.replace(f"Patient/{id}", "")


@pytest.mark.postgres
def test_a_late_result_is_found_by_the_daily_whole_search(tmp_path, hapi, postgres, monkeypatch):
    id = new_id()
    save(hapi, *diabetic(id), roster("Group", id, id))
    with Epic(hapi) as proxy:
        site = connect(tmp_path, proxy, vendor="epic", roster=f"Group/{id}", types=["Observation"])
        with gateway(tmp_path, site, database_url=postgres) as served:
            eventually(lambda: served.post(b"") and "date=ge" in str(proxy.requests), pause=1)
            eventually(served.idle)
            save(hapi, late := result(id, "laboratory", "4548-4", 9, "%", 30))
            monkeypatch.setattr("footwatch_gateway.ehr.searches.is_new_day", lambda *_: True)
            served.post(b"")
            eventually(lambda: served.held(name_of(late)))


def test_doctor_says_what_to_request(tmp_path, hapi):
    id = new_id()
    save(hapi, *diabetic(id))
    with Oracle(hapi) as proxy:
        connect(tmp_path, proxy)
        (said,) = verdicts(doctor(tmp_path), "FAILED").values()
        assert "invalid_scope" in said and "set `vendor`" in said

        proxy.withheld = {"system/Procedure.read", "system/Appointment.read"}
        connect(tmp_path, proxy, vendor="oracle")
        run = doctor(tmp_path, "--patient", id)
        failed = verdicts(run, "FAILED")
        assert run.exit_code == 1 and failed.keys() == {"scopes", "search Procedure"}
        assert all("system/Procedure.read" in said for said in failed.values())
        assert "finds no new patients" in verdicts(run, "NOTE")["roster"]
        assert {method for method, path, _ in proxy.requests if "token" not in path} == {"GET"}

        assert doctor(tmp_path, "--write").exit_code == 2
        scope = "system/{type}.read system/Observation.write"
        connect(tmp_path, proxy, vendor="oracle", scope=scope, types=["Patient"])
        run = doctor(tmp_path, "--patient", id, "--write")
        assert "entered in error" in verdicts(run, "ok")["write Observation"]
        assert "system/Condition.write" in verdicts(run, "FAILED")["write Condition"]
        connect(tmp_path, proxy, vendor="oracle", types=["Patient"], write_by="transaction")
        run = doctor(tmp_path, "--patient", id, "--write")
        assert "write_by: post" in verdicts(run, "FAILED")["write Observation"]
