"""CDS Hooks, called by an EHR's own page."""

import httpx2
import pytest

from footwatch_care.ehr.cds_hooks import SERVICE
from tests.care.web import Hospital
from tests.fhir import diabetic, ulcer
from tests.parts.servers import eventually
from tests.stack import bearer, live

CALL = """async ([url, authorization, body]) => {
  const headers = {authorization, "content-type": "application/json"};
  try {
    const answer = await fetch(url, body ? {method: "POST", headers, body} : {headers});
    return [answer.status, await answer.json()];
  } catch { return "blocked"; }
}"""
VIEW = '{"hook": "patient-view", "context": {"patientId": "p1"}}'


@pytest.mark.browser
def test_only_a_listed_ehrs_pages_can_call_and_only_cds_hooks(browser, tmp_path):
    with Hospital() as ehr, Hospital() as portal, Hospital() as stranger:
        keys = {"jwks_url": f"{ehr.url}/keys"}
        cds = [{"issuer": f"{ehr.url}/r4"} | keys, {"issuer": "*", "origins": [portal.url]} | keys]
        with live(tmp_path, {"care": {"cds": cds}}) as client, browser.new_page() as page:
            client.send(*diabetic("p1"), ulcer(1))
            eventually(client.alerts)
            service = f"{client.url}/cds-services/{SERVICE}"

            def call(url, body=None, token=None):
                signed = f"Bearer {ehr.token(url, iss=f'{ehr.url}/r4')}"
                return page.evaluate(CALL, [url, token or signed, body])

            for listed in (ehr, portal):
                page.goto(f"{listed.url}/keys")
                assert call(f"{client.url}/cds-services")[1]["services"][0]["id"] == SERVICE
                assert call(service, VIEW)[1]["cards"][0]["summary"].startswith("New ulcer")
                assert call(f"{service}/feedback", '{"feedback": []}') == [200, {}]
                assert call(service, VIEW, "Bearer stale")[0] == 401
                api = bearer("api")["Authorization"]
                assert call(f"{client.url}/api/alerts", token=api) == "blocked"
            page.goto(f"{stranger.url}/keys")
            assert call(f"{client.url}/cds-services") == call(service, VIEW) == "blocked"
            answer = httpx2.get(f"{client.url}/cds-services", headers={"Origin": ehr.url})
            assert "access-control-allow-credentials" not in answer.headers
