"""Old is not current: imports, retractions, deaths, the passing of time and looking back."""

import json
from collections import Counter
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from footwatch_care.store.alerts import load_alert, load_alerts
from footwatch_cli.main import app
from tests.fhir import (
    NOW,
    ago,
    area,
    bundle,
    condition,
    diabetic,
    observation,
    patient,
    procedure,
    ulcer,
)
from tests.parts.servers import eventually
from tests.stack import live, stepped

GANGRENE = "372070002"


def ten_years(id):
    """Every year an ulcer that stalls, with a fever, and gangrene. Few are ever closed."""
    yield from diabetic(id)
    for year in range(1, 11):
        days, wound = 365 * year, f"{id}-{year}"
        yield ulcer(days, id=wound, patient=id)
        yield area(4, days, patient=id, wound=wound)
        yield area(4, days - 28, patient=id, wound=wound)
        yield observation("8310-5", 39.2, "Cel", days - 3, patient=id)
        yield condition(GANGRENE, days - 30, patient=id, site="left foot")
    # Only the import's last events show that this one is over.
    yield condition(GANGRENE, 20, id=f"{id}-lately", patient=id, site="right foot")


def test_an_import_pages_no_one_but_for_yesterdays_emergencies(tmp_path, receiver):
    def paged():
        raised = receiver.notices("raised")
        return sorted(notice["patient"] for notice in raised if notice["urgency"] != "routine")

    site = {"care": {"teams": {"all": {"webhook": receiver.url, "inside_hospital": True}}}}
    with stepped(tmp_path, site) as stack:
        for id in ("quiet", "live", "inside"):
            stack.send(*ten_years(id), import_id="history")
        stack.send(condition(GANGRENE, 1, patient="inside", site="left toe"), import_id="history")
        assert paged() == []
        stack.send(condition(GANGRENE, 1, patient="live", site="left toe"))
        assert paged() == ["Patient/live"]
        for id in ("quiet", "live", "inside"):
            over = {"site": "right foot", "status": "resolved", "meta": {"lastUpdated": ago(9)}}
            stack.send(
                condition(GANGRENE, 20, id=f"{id}-lately", patient=id, **over), import_id="history"
            )
        stack.services["gateway"].complete_import("ehr", "history")
        stack.settle()
    assert paged() == ["Patient/inside", "Patient/live"]
    # Nobody closed the last ulcer, so each patient's is overdue. The nine before it are not.
    kinds = Counter(notice["kind"] for notice in receiver.notices())
    assert kinds == {"limb_threat": 2, "visit_overdue": 3}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with live(tmp_path_factory.mktemp("history")) as running:
        yield running


@pytest.mark.parametrize(
    ("id", "change", "ending"),
    [
        ("retracted", {"verificationStatus": {"text": "entered-in-error"}}, "withdrawn"),
        ("healed", {"clinicalStatus": {"text": "resolved"}}, "resolved"),
        ("died", None, "resolved"),
    ],
)
def test_an_alert_ends_with_what_it_rests_on(client, id, change, ending):
    client.send(*diabetic(id), wound := ulcer(1, patient=id))
    (alert,) = eventually(lambda: client.patient(id)["alerts"])
    client.send(wound | change if change else patient(id, deceasedBoolean=True))
    eventually(lambda: client.patient(id)["alerts"] == [])
    with client.services["care"].database.read() as connection:
        eventually(lambda: load_alert(connection, alert["id"]).check_at is None)
    assert client.api.get(f"/api/alerts/{alert['id']}").json()["state"] == ending


def test_time_alone_ends_a_fevers_window_and_makes_a_visit_overdue(tmp_path):
    def kinds_after(**span):
        for name in ("survival", "healing"):
            stack.services[name].clock = lambda: NOW + timedelta(**span)
        stack.settle()
        with stack.services["care"].database.read() as connection:
            return {a.finding.kind for a in load_alerts(connection) if a.active}

    with stepped(tmp_path, services=["gateway", "survival", "healing", "care"]) as stack:
        stack.send(*diabetic(), ulcer(20), area(2, 0), observation("8310-5", 39.2, "Cel"))
        assert kinds_after(hours=71, minutes=59) == {"limb_threat"}
        assert kinds_after(hours=72, minutes=1) == set()
        assert kinds_after(days=45) == {"visit_overdue"}


def test_the_look_back_counts_alerts_and_finds_the_amputation_that_had_none(tmp_path):
    record = [
        *diabetic("warned"),
        ulcer(100, patient="warned", recordedDate=ago(100)),
        condition(GANGRENE, 80, patient="warned", site="left foot"),
        procedure("88312006", 70, patient="warned", site="left"),
        *diabetic("missed"),
        *(observation("4548-4", 8, "%", 400, patient=id) for id in ("warned", "missed")),
        procedure("371186005", 50, id="toe", patient="missed"),
        observation("4548-4", 8, "%", 0, patient="missed"),
    ]
    (export := tmp_path / "export.json").write_text(json.dumps(bundle(record)))
    command = [
        "look-back",
        str(export),
        "--json",
        "--since",
        ago(139)[:10],
        "--data",
        str(tmp_path),
    ]
    result = CliRunner().invoke(app, command)
    report = json.loads(result.stdout)
    assert report["patient_weeks"] == pytest.approx(40, abs=0.3)
    assert report["alerts"]["limb_threat"]["raised"] == report["alerts"]["new_ulcer"]["raised"] == 1
    assert report["alerts"]["new_ulcer"]["per_100_patient_weeks"] == pytest.approx(2.5, abs=0.15)
    assert report["amputations"] == 2
    assert [amputation["resource"] for amputation in report["amputations_without_alert"]] == [
        "Procedure/toe"
    ]
