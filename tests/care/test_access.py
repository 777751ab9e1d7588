"""Closed by default: every route and RPC, with no credentials and with the wrong ones."""

import re

import grpc
import httpx2
import pytest
from google.protobuf import descriptor_pool
from joserfc.jwk import ECKey

from footwatch_care.ehr.cds_hooks import SERVICE
from footwatch_care.web.sessions import sign_in_link
from tests.care.web import Hospital, Visitor
from tests.fhir import diabetic, ulcer
from tests.parts.servers import eventually
from tests.stack import bearer, live

# Health, discovery, and the doors through which people sign in.
OPEN = {"/cds-services", "/fhir/metadata", "/sign-in", "/sign-in/callback", "/launch", "/sign-out"}
CDS = f"/cds-services/{SERVICE}"


@pytest.fixture(scope="module")
def hospital():
    with Hospital() as running:
        yield running


@pytest.fixture(scope="module")
def client(tmp_path_factory, hospital):
    care = {
        "sign_in": {"issuer": hospital.url, "client_id": "web", "roles": {"clinician": "podiatry"}},
        "launch": [{"fhir_url": f"{hospital.url}/fhir", "client_id": "app"}],
        "cds": [{"issuer": hospital.url, "jwks_url": f"{hospital.url}/keys"}],
    }
    with live(tmp_path_factory.mktemp("access"), {"care": care}) as running:
        running.send(*diabetic("p1"), ulcer(1), *diabetic("p2"))
        (running.alert,) = eventually(running.alerts)
        eventually(lambda: running.patient("p2"))
        yield running


def guarded_routes(client):
    routers = [router for service in client.services.values() for router in service.routers]
    found = [("GET", "/metrics")]
    for route in (route for router in routers for route in router.routes):
        if route.path not in OPEN and route.path != "/static":
            path = route.path.replace("alerts/{id}", f"alerts/{client.alert['id']}")
            path = re.sub(r"\{(patient_)?id\}", "p1", path).replace("{name}", "everyone")
            found += [
                (method, re.sub(r"\{.*?\}", "x", path)) for method in route.methods - {"HEAD"}
            ]
    assert len(found) > 25
    return found


def let_in(client, visitor, **options):
    answers = {
        (method, path): visitor.request(method, path, data={"nonce": visitor.nonce}, **options)
        for method, path in guarded_routes(client)
    }
    return {route for route, answer in answers.items() if answer.status_code not in (401, 403, 410)}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer"}, bearer("grpc")])
def test_no_route_answers_without_credentials(client, headers):
    assert let_in(client, Visitor(client), headers=headers) == set()


@pytest.mark.parametrize(
    ("token", "prefixes"),
    [
        ("ingest", ("POST /fhir", "PUT /fhir", "DELETE /fhir", "POST /hl7")),
        ("api", ("GET /api", "GET /metrics")),
        ("action", ("POST /api/alerts/x/actions",)),
        ("metrics", ("GET /metrics",)),
    ],
)
def test_a_token_opens_its_own_routes_and_no_others(client, token, prefixes):
    own = {route for route in guarded_routes(client) if " ".join(route).startswith(prefixes)}
    opened = let_in(client, Visitor(client), headers=bearer(token))
    client.send(*diabetic("p1"))
    assert opened == own


def test_a_viewer_changes_nothing_and_an_auditor_sees_no_chart(client):
    viewed = let_in(client, Visitor(client, "viewer"))
    assert {method for method, _ in viewed} == {"GET"}
    assert not any(re.search("audit|camera|review|api|fhir|metrics", path) for _, path in viewed)
    audited = ("/audit", "/clinic", "/clinic/ulcers", "/clinic/ulcers.csv")
    assert let_in(client, Visitor(client, "auditor")) == {("GET", path) for path in audited}
    assert ("GET", "/audit") not in let_in(client, Visitor(client, "clinician"))


@pytest.mark.parametrize("metadata", [(), (("authorization", bearer("api")["Authorization"]),)])
def test_no_rpc_answers_without_the_grpc_token(client, metadata):
    called = 0
    for name, service in client.services.items():
        described = (descriptor_pool.Default().FindServiceByName(s.name) for s in service.servicers)
        methods = [f"/{s.full_name}/{method.name}" for s in described for method in s.methods]
        with grpc.insecure_channel(client.context.peers.addresses[name]) as channel:
            for method in [
                *methods,
                "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
            ]:
                with pytest.raises(grpc.RpcError) as refusal:
                    channel.unary_unary(method)(b"", timeout=10, metadata=metadata)
                assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
                called += 1
    assert called > 20


def test_a_form_from_another_site_is_refused(client):
    nurse = Visitor(client, "clinician")
    answer = nurse.post(f"/alerts/{client.alert['id']}", data={"action": "acknowledge"})
    assert (answer.status_code, client.alerts()[0]["state"]) == (403, "open")


def test_a_link_signs_in_once_and_signing_out_ends_the_session(client):
    link, first = sign_in_link(client.context.settings), Visitor(client)
    assert (first.arrive(link).status_code, Visitor(client).arrive(link).status_code) == (200, 401)
    cookies = dict(first.cookies)
    assert httpx2.get(client.url, cookies=cookies).status_code == 200
    first.submit("/sign-out")
    assert httpx2.get(client.url, cookies=cookies).status_code == 401


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        ({}, 200),
        ({"groups": ["catering"]}, 403),
        ({"nonce": "another"}, 401),
        ({"aud": "another"}, 401),
        ({"iss": "http://127.0.0.1/another"}, 401),
        ({"exp": 1}, 401),
    ],
)
def test_openid_connect_admits_only_a_verified_member(client, hospital, claims, status):
    hospital.claims = {"groups": ["podiatry"], "preferred_username": "podiatrist"} | claims
    page = Visitor(client).arrive("/sign-in?then=/patients/p1")
    assert (page.status_code, "New ulcer" in page.text) == (status, status == 200)


def test_a_smart_launch_opens_that_patient_and_no_other(client, hospital):
    hospital.claims, hospital.patient, visitor = (
        {"fhirUser": "Practitioner/7"},
        "p1",
        Visitor(client),
    )
    assert visitor.arrive(f"/launch?iss={client.url}/fhir&launch=x").status_code == 403
    assert "New ulcer" in visitor.arrive(f"/launch?iss={hospital.url}/fhir&launch=x").text
    assert (hospital.asked["launch"], hospital.asked["aud"]) == ("x", f"{hospital.url}/fhir")
    for path in ("/patients/p2", "/patients/nobody", "/", "/lists/everyone.csv"):
        assert visitor.get(path).status_code == 403
    assert "Practitioner/7" in Visitor(client, "auditor").get("/audit?q=p1").text


def test_a_smart_launch_finds_an_issuer_that_only_the_token_names(client, hospital, monkeypatch):
    monkeypatch.setattr(hospital, "smart_names_issuer", False)
    hospital.patient = "p1"
    for issuer, status in [(hospital.url, 200), (client.url, 401), (f"{hospital.url}/other", 401)]:
        hospital.claims = {"iss": issuer}
        page = Visitor(client).arrive(f"/launch?iss={hospital.url}/fhir&launch=x")
        assert page.status_code == status


def test_cds_hooks_gives_cards_to_a_known_ehr_and_records_its_feedback(client, hospital):
    def call(token, path=CDS, patient="p1", **body):
        body = body or {"hook": "patient-view", "context": {"patientId": patient, "userId": "u"}}
        return httpx2.post(
            client.url + path, json=body, headers={"Authorization": f"Bearer {token}"}
        )

    audience = client.url + CDS
    assert httpx2.get(f"{client.url}/cds-services").json()["services"][0]["id"] == SERVICE
    (card,) = call(token := hospital.token(audience)).json()["cards"]
    assert card["indicator"] == "warning" and card["summary"].startswith("New ulcer")
    assert call(hospital.token(audience), patient="p2").json() == {"cards": []}
    unknown_key = hospital.token(audience, ECKey.generate_key("P-384"))
    for bad in (token, unknown_key, hospital.token(client.url), hospital.token(audience, exp=1)):
        assert call(bad).status_code == 401
    overridden = [{"card": card["uuid"], "outcome": "overridden"}]
    assert call(
        hospital.token(f"{audience}/feedback"), f"{CDS}/feedback", feedback=overridden
    ).is_success
    assert "overridden" in Visitor(client, "auditor").get("/audit").text
