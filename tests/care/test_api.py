import json
import re

import pytest

from footwatch.v1.care_pb2 import ListAlertsRequest
from tests.care.desk import key
from tests.care.web import Visitor
from tests.fhir import bundle, diabetic, observation, ulcer
from tests.gateway.running import footwatch
from tests.parts.servers import eventually
from tests.stack import live


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLINIC_TOKEN", "clinic")
        site = {"sources": {"clinic": {"token_env": "CLINIC_TOKEN"}}}
        with live(tmp_path_factory.mktemp("api"), site) as running:
            running.send(*diabetic("p1"), ulcer(1), *diabetic("p2"), ulcer(1, patient="p2"))
            running.send(*diabetic("p1"), Authorization="Bearer clinic")
            eventually(lambda: len(running.alerts()) == 2)
            yield running


def test_one_id_at_two_sources_is_two_patients(client):
    eventually(lambda: client.api.get("/api/patients/p1").status_code == 409)
    assert len(client.patient("p1?source=ehr")["alerts"]) == 1
    assert client.patient("p1?source=clinic")["alerts"] == []


@pytest.mark.parametrize("id", ["nobody", "%00", "~zz", "p2?source=clinic"])
def test_an_unknown_patient_is_not_found(client, id):
    assert client.api.get(f"/api/patients/{id}").status_code == 404


def test_alerts_come_in_pages_and_over_grpc(client):
    first = client.api.get("/api/alerts?limit=1")
    second = client.api.get(first.links["next"]["url"])
    assert first.json() + second.json() == client.alerts() and not second.links
    request = ListAlertsRequest(patient=key("p2"))
    answer = client.context.peers.care.ListAlerts(request)
    assert [alert.id for alert in answer.alerts] == [client.patient("p2")["alerts"][0]["id"]]


def test_the_command_and_the_page_say_that_a_category_is_only_a_minimum(client, tmp_path):
    record = [*diabetic("numb"), observation("134388005", "not felt", patient="numb")]
    (export := tmp_path / "export.json").write_text(json.dumps(bundle(record)))
    said = footwatch("assess", export).stdout
    assert "IWGDF category: 1 or higher" in said
    assert re.search(r"Death in 1 year: <?\d+% \(public-cohort\)", said)
    client.send(*record)
    eventually(lambda: "1 or higher" in Visitor(client, "viewer").get("/patients/numb").text)
