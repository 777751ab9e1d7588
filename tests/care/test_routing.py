"""Routes are declared once, at the top of their modules, and each service serves its own data."""

import httpx2
from fastapi import Response

from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.web import app
from footwatch_care.web.routing import Routes
from tests.care.desk import found, key
from tests.care.web import Visitor
from tests.stack import bearer, live


def test_two_services_in_one_process_share_no_data_and_no_secret(tmp_path):
    with (
        live(tmp_path / "first", services=["care"]) as first,
        live(tmp_path / "second", services=["care"], api_token="another") as second,
    ):
        ulcer = Assessment(service="healing", patient=key("p1"), findings=[found("new_ulcer")])
        first.services["care"].manager.receive([ulcer])
        assert len(first.alerts()) == 1
        assert Visitor(first, "viewer").get("/patients/p1").status_code == 200
        assert Visitor(second, "viewer").get("/patients/p1").status_code == 404
        alerts = f"{second.url}/api/alerts"
        assert httpx2.get(alerts, headers=bearer("api")).status_code == 401
        assert httpx2.get(alerts, headers={"Authorization": "Bearer another"}).json() == []


def test_a_route_that_names_no_role_is_closed_to_everyone(tmp_path, monkeypatch):
    routes = Routes()
    routes.get("/new")(lambda request: Response("shown"))
    monkeypatch.setattr(app, "_VIEWS", (*app._VIEWS, routes))
    with live(tmp_path, services=["care"]) as client:
        assert Visitor(client).get("/new").status_code == 401
        assert Visitor(client, "clinician").get("/new").status_code == 403
