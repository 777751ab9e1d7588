import base64
import gzip
import hmac
import json

import pytest
import sqlalchemy as sa
from fhir.resources.R4B import get_fhir_model_class

from footwatch import events
from footwatch.errors import ConfigurationError
from footwatch.runtime.rpc import InvalidRequest
from footwatch.v1.gateway_pb2 import SubmitRequest
from tests.fhir import ago, bundle, diabetic, media, observation, patient
from tests.gateway.messages import notification
from tests.gateway.running import gateway
from tests.parts.servers import eventually


def hba1c(value, id="o1", version=None, **fields):
    meta = {"meta": {"versionId": version}} if version else {}
    return observation("4548-4", value, "%", id=id, **meta, **fields)


def as_fhir(response):
    """Every reply must be valid FHIR, since HAPI counts any other as a failure."""
    assert response.headers["content-type"] == "application/fhir+json"
    get_fhir_model_class(response.json()["resourceType"]).model_validate(response.json())
    return response.json()


def said(response):
    return " ".join(issue["diagnostics"] for issue in as_fhir(response)["issue"])


def test_only_a_sources_token_gets_in_and_it_names_the_source(tmp_path, monkeypatch):
    monkeypatch.setenv("CLINIC", "clinic-token")
    with gateway(tmp_path, {"sources": {"clinic": {"token_env": "CLINIC"}}}) as served:
        for wrong in [
            "",
            "Bearer",
            "Bearer no",
            f"Bearer {served.context.settings.secret('api_token')}",
        ]:
            for path in ["/fhir", "/hl7v2", "/fhir/$import-complete", "/fhir/Observation"]:
                assert served.post(hba1c(9), path, Authorization=wrong).status_code == 401
        assert served.rows() == []
        served.post(hba1c(7))
        served.post(hba1c(9), Authorization="Bearer clinic-token")
        assert served.values("hba1c") == {"ehr|Patient/p1": [7], "clinic|Patient/p1": [9]}


def test_two_sources_cannot_share_a_token(tmp_path, monkeypatch):
    monkeypatch.setenv("SAME", "same")
    site = {"sources": {"a": {"token_env": "SAME"}, "b": {"token_env": "SAME"}}}
    with pytest.raises(ConfigurationError, match="same token"), gateway(tmp_path, site):
        pass


def test_every_wrapping_of_a_resource_gives_the_same_value(served):
    def encoded(name):
        return json.dumps(hba1c(8.1, name, patient=name)).encode()

    xml = f"""<?xml version="1.0"?><Observation xmlns="http://hl7.org/fhir"><id value="xml"/>
      <text><div xmlns="http://www.w3.org/1999/xhtml">8.1</div></text><status value="final"/>
      <code><coding><system value="http://loinc.org"/><code value="4548-4"/></coding></code>
      <subject><reference value="Patient/xml"/></subject><effectiveDateTime value="{ago(1)}"/>
      <valueQuantity><value value="8.10"/><unit value="%"/></valueQuantity><new value="1"/>
      </Observation>"""
    long = "x" * 66
    replies = {
        "bare": served.post(encoded("bare")),
        "typed": served.post(encoded("typed"), "/fhir/Observation"),
        "bom": served.post(b"\xef\xbb\xbf" + encoded("bom")),
        "gzip": served.post(gzip.compress(encoded("gzip")), Content_Encoding="gzip"),
        "lines": served.post(encoded("lines") + b"\r\n\r\n" + json.dumps(patient()).encode()),
        "list": served.post(b"[" + encoded("list") + b"]"),
        "nested": served.post(bundle([bundle([json.loads(encoded("nested"))])])),
        "xml": served.post(xml.encode()),
        long: served.put(json.loads(encoded(long)) | {"unheardOf": {"a": [1]}}),
        "full": served.post(notification([json.loads(encoded("full"))], 1)),
    }
    assert all(r.status_code == 200 and "accepted" in said(r) for r in replies.values())
    assert served.values("hba1c") == {f"ehr|Patient/{name}": [8.1] for name in replies}
    assert served.held("Observation/xml")["code"]["coding"][0]["code"] == "4548-4"
    assert as_fhir(served.http.get("/fhir/metadata"))["fhirVersion"] == "4.0.1"


def test_one_bad_entry_costs_only_itself_except_in_a_transaction(served):
    resources = [hba1c(7, "good"), hba1c(8, "bad", effectiveDateTime="01/02/2024")]
    refused = served.post(bundle(resources, "transaction"))
    assert refused.status_code == 400 and served.rows() == []
    assert "Bundle.entry[1]: Observation/bad: '01/02/2024' is not a date" in said(refused)
    batch = as_fhir(served.post(bundle(resources, "batch")))
    assert [e["response"]["status"] for e in batch["entry"]] == ["200 OK", "400 Bad Request"]
    lines = served.post(json.dumps(hba1c(9, "other")).encode() + b"\n{broken\n")
    assert lines.status_code == 200 and "line 2" in said(lines)
    assert served.values("hba1c") == {"ehr|Patient/p1": [7, 9]}
    assert "set aside: hba1c 81 %" in said(served.post(hba1c(81, "odd")))


def test_the_newest_version_stands_whatever_the_order(served):
    def standing():
        return served.values("hba1c")

    served.put(hba1c(7, version="10"))
    served.put(hba1c(12, version="9"))
    assert standing() == {"ehr|Patient/p1": [7]}
    served.put(hba1c(7, version="11", patient="p2"))
    assert standing() == {"ehr|Patient/p2": [7]}
    assert served.http.delete("/fhir/Observation/o1").status_code == 200
    served.put(hba1c(7, version="11", patient="p2"))
    assert standing() == {}
    served.put(hba1c(8, version="13", status="amended"))
    assert standing() == {"ehr|Patient/p1": [8]}
    served.put(hba1c(8, version="14", status="entered-in-error"))
    for value, days in [(6, 1), (11, 2)]:
        served.put(hba1c(value, "o2", meta={"versionId": "a-b", "lastUpdated": ago(days)}))
    served.post(hba1c(13, "o2"), Footwatch_Import="undated")
    assert standing() == {"ehr|Patient/p1": [6]}


def test_a_transaction_resolves_urns_and_conditional_creates(served):
    person = {k: v for k, v in patient().items() if k != "id"}
    create = {"method": "POST", "url": "Patient", "ifNoneExist": "identifier=mrn|7"}
    for urn, value in [("urn:uuid:first", 7), ("urn:uuid:second", 8)]:
        result = hba1c(value, f"o{value}", subject={"reference": urn})
        entries = [{"resource": result}, {"fullUrl": urn, "resource": person, "request": create}]
        reply = served.post({"resourceType": "Bundle", "type": "transaction", "entry": entries})
    served.http.put("/fhir/Patient?identifier=mrn%7C7", json=person | {"gender": "female"})
    [(key, chart)] = served.charts().items()
    assert key == "ehr|" + as_fhir(reply)["entry"][1]["response"]["location"]
    assert (chart.sex, [m.value for m in chart.series("hba1c")]) == ("female", [7, 8])


def test_a_body_that_is_not_at_its_url_is_refused(served):
    reply = served.http.put("/fhir/Observation/other", json=hba1c(7))
    assert reply.status_code == 400 and "the URL names Observation/other" in said(reply)


def test_medplums_signature_and_delete(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "shh")

    def signed(body):
        return hmac.new(b"shh", body, "sha256").hexdigest()

    with gateway(tmp_path, {"sources": {"ehr": {"signature_secret_env": "SECRET"}}}) as served:
        body = json.dumps(hba1c(7)).encode()
        assert served.post(body).status_code == 401
        assert served.post(body + b" ", X_Signature=signed(body)).status_code == 401
        assert served.post(body, X_Signature=signed(body)).status_code == 200
        delete = {"X_Signature": signed(b"{}"), "X_Medplum_Deleted_Resource": "Observation/o1"}
        assert served.post(b"{}", Authorization="", **delete).status_code == 401
        assert served.held("Observation/o1")
        assert served.post(b"{}", **delete).status_code == 200
        assert served.held("Observation/o1") is None


def test_echoes_are_acknowledged_and_dropped(served):
    ours = {"tag": [{"system": "urn:footwatch:tag", "code": "written-by-footwatch"}]}
    sent = [hba1c(7, "tagged", meta=ours), hba1c(8, "footwatch-1"), hba1c(9, "theirs")]
    reply = as_fhir(served.post(bundle(sent, "transaction")))
    assert [entry["response"]["status"] for entry in reply["entry"]] == ["200 OK"] * 3
    assert served.put(sent[0]).status_code == 200
    assert served.http.delete("/fhir/Observation/footwatch-1").status_code == 200
    assert [row.resource for row in served.rows()] == ["Observation/theirs"]


def test_a_clinicians_entry_may_have_our_id_and_is_refused_if_unusable(served):
    def submit(resource):
        request = SubmitRequest(source="ehr", fhir_json=json.dumps(resource).encode())
        served.service.Submit(request, None)

    with pytest.raises(InvalidRequest, match="outside the plausible"):
        submit(hba1c(81, "footwatch-1"))
    submit(hba1c(8, "footwatch-1"))
    assert served.values("hba1c") == {"ehr|Patient/p1": [8]}


def test_a_photos_bytes_go_to_the_blob_store_though_its_binary_comes_later(served):
    content = bytes(range(256)) * 5_000
    binary = {"resourceType": "Binary", "id": "b1", "data": base64.b64encode(content).decode()}
    photos = served.context.bus.subscribe(events.MEDIA, "test")
    served.post(media({"url": "Binary/b1"}, id="m1"))
    assert served.put(binary).status_code == 200
    blobs = eventually(
        lambda: [b for m in photos.poll(10, 0.1) if (b := events.decode_envelope(m.header).blob)]
    )
    assert served.context.blobs.get(blobs[0]) == content


def test_what_cannot_be_stored_is_not_acknowledged(served, monkeypatch):
    def full(*_, **__):
        raise sa.exc.OperationalError("INSERT", None, OSError("disk full"))

    monkeypatch.setattr(served.service.archive, "append", full)
    reply = served.post(bundle(diabetic()))
    assert reply.status_code == 503 and reply.headers["retry-after"] and "again" in said(reply)


def test_a_notification_with_no_resource_says_that_a_server_is_needed(served):
    assert "fhir section" not in said(served.post(notification([], 0, kind="handshake")))
    for body in [b"", notification([hba1c(7)], 1, "id-only"), notification([hba1c(7)], 2, "empty")]:
        reply = served.post(body)
        assert reply.status_code == 200 and "needs a fhir section" in said(reply)
    assert served.rows() == []
    assert served.service.intake.fetch_queue.waiting() == [("ehr", "read", 1, None)]


def test_a_request_past_the_size_limit_is_refused_packed_or_not(served):
    large = b" " * ((64 << 20) + 1)
    assert served.post(gzip.compress(large, 1), Content_Encoding="gzip").status_code == 413
    assert served.post(large).status_code == 413
    assert "gzip" in said(served.post(b"{}", Content_Encoding="gzip"))
    assert served.post(hba1c(7)).status_code == 200


def test_requests_past_the_rate_limit_are_told_to_wait(served, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.inbound.routes.MOST_BYTES_IN_FLIGHT", 1_000)
    reply = served.post(bundle([hba1c(7)] * 10))
    assert reply.status_code == 429 and reply.headers["retry-after"]
    assert served.post(hba1c(7)).status_code == 200
