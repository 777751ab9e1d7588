"""HAPI behind the rules that Epic and Oracle Health are documented to have.

They are written from the sources that docs/vendors.md names, and never read from vendors.yaml.
Where a source only lists what is accepted, anything else is refused.
"""

import json
import re

import httpx2

from tests.gateway.ehr_server import EhrServer, path_and_query

_SHARED = """Patient Condition Observation Encounter DiagnosticReport Procedure MedicationRequest
QuestionnaireResponse Coverage DocumentReference Appointment ServiceRequest Binary"""


class Refusal(Exception):
    """Its arguments are the status and the diagnostics."""


def require(condition, text, status=400):
    if not condition:
        raise Refusal(status, text)


class Proxy(EhrServer):
    """It takes only the stand-in's SMART sign-in. Everything that it serves is HAPI's."""

    creates = ("Observation", "Condition", "DocumentReference")

    def __init__(self, hapi):
        super().__init__()
        self.hapi, self.hapi_url = httpx2.Client(base_url=hapi, timeout=60), hapi
        self.closed = set()  # the ids of patients whose records give 403
        self.withheld = set()  # scopes that the client was not registered with
        self.scopes, self.refused = {}, []

    def server_close(self):
        super().server_close()
        self.hapi.close()

    def grant(self, form):
        asked = set(form["scope"].split())
        if not all(map(self.knows_scope, asked)):
            return 400, {}, {"error": "invalid_scope"}
        status, headers, granted = super().grant(form)
        self.scopes[granted.get("access_token")] = given = asked - self.withheld
        return status, headers, granted | {"scope": " ".join(sorted(given))}

    def knows_scope(self, scope):
        return True

    def serve(self, method, target, headers, body):
        path, query = path_and_query(target)
        try:
            if path.endswith("$export") or path.startswith("jobs/"):
                return self.export(method, path, query)
            if path != "metadata" and "_getpages" not in query:
                self.check(method, path, query, self.scopes[headers["Authorization"][7:]])
        except Refusal as refusal:
            status, text = refusal.args
            self.refused.append((status, target))
            issue = {"severity": "error", "code": "processing", "diagnostics": text}
            return status, {}, {"resourceType": "OperationOutcome", "issue": [issue]}
        names = ("Accept", "Content-Type", "Cache-Control")
        sent = {name: headers[name] for name in names if name in headers}
        got = self.hapi.request(method, target.removeprefix("/r4"), content=body, headers=sent)
        kept = {n: got.headers[n] for n in ("content-type", "location") if n in got.headers}
        return (
            got.status_code,
            kept,
            self.shown(json.loads(got.text.replace(self.hapi_url, self.url))),
        )

    def shown(self, document):
        return document

    def check(self, method, path, query, scopes):
        kind, _, rest = path.partition("/")
        require(kind in self.types and rest != "_history", "no such interaction", 404)
        require(method == "GET" or (method == "POST" and kind in self.creates), "not allowed", 405)
        right = "read" if method == "GET" else "write"
        require(scopes & {f"system/{kind}.{right}", f"system/*.{right}"}, "out of scope", 403)
        patient = query.get("patient") or (kind == "Patient" and (rest or query.get("_id")))
        require(patient not in self.closed, "this record is restricted", 403)
        if method == "GET" and not rest:
            require(patient or "identifier" in query, "a patient is required")
            self.check_search(kind, query)

    def export(self, method, path, query):
        """HAPI's own export takes minutes, so this one is made from its searches."""
        if path.endswith("$export"):
            require(path.startswith("Group/"), "only a Group can be exported", 404)
            require(set(query["_type"].split(",")) <= self.exports, "unsupported _type")
            return 202, {"Content-Location": f"{self.url}/jobs/{path[6:-8]}/{query['_type']}"}, b""
        if method == "DELETE":
            return 202, {}, b""
        _, group, types, *file = path.split("/")
        if not file:
            files = [f"{self.url}/jobs/{group}/{kind}/file" for kind in types.split(",")]
            return 200, {}, {"output": [{"url": url} for url in files]}
        members = self.hapi.get(f"Group/{group}").json()["member"]
        ids = ",".join(each["entity"]["reference"] for each in members)
        named = {"_id" if types == "Patient" else "patient": ids}
        page = self.hapi.get(types, params=named, headers={"Cache-Control": "no-cache"}).json()
        lines = (json.dumps(self.shown(each["resource"])) for each in page.get("entry", []))
        return 200, {}, "\n".join(lines).encode()


class Epic(Proxy):
    types = {*_SHARED.split(), "Media", "Medication", "Group", "List"}
    exports = types
    categories = {"social-history", "vital-signs", "imaging", "laboratory", "survey", "exam"}

    def check_search(self, kind, query):
        require("_lastUpdated" not in query, "_lastUpdated is not supported")
        if kind == "Observation":
            require("category" in query or "code" in query, "a category or a code is required")
            require(
                {*query.get("category", "exam").split(",")} <= self.categories, "no such category"
            )

    def shown(self, document):
        for each in [
            document,
            *(entry["resource"] for entry in document.get("entry", []) if "resource" in entry),
        ]:
            each.pop("meta", None)
        return document


class Oracle(Proxy):
    types = set(_SHARED.split())
    exports = types - {
        "QuestionnaireResponse",
        "Coverage",
        "Appointment",
        "ServiceRequest",
        "Binary",
    }

    def knows_scope(self, scope):
        return re.split("[/.]", scope)[1] in self.types

    def check_search(self, kind, query):
        if changed := query.get("_lastUpdated"):
            lacking = ("Patient", "Coverage", "QuestionnaireResponse", "Appointment")
            require(kind not in lacking, "_lastUpdated is not supported")
            require("date" not in query, "date and _lastUpdated may not be provided together")
            require(kind != "MedicationRequest" or changed[:2] in ("ge", "le"), "use ge or le")
        require(kind != "Appointment" or "T" in query.get("date", ""), "a date is required")
        most = 100 if kind == "DiagnosticReport" else 200
        require(int(query.get("_count", 0)) <= most, "_count is too large")
