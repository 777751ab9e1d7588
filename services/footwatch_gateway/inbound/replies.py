"""The gateway's replies, which are always FHIR."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from fastapi import Response

from footwatch_gateway.parsing.admission import Ignored, Rejected, Verdict
from footwatch_gateway.parsing.documents import Entry
from footwatch_gateway.validation import Outcome

MOST_ISSUES = 1_000
_CANNOT_FETCH = (
    "this holds no resource; to read it, the source needs a fhir section in the site file"
)

Json = dict[str, Any]


def refusal(
    status: int, code: str, text: str, headers: Mapping[str, str] | None = None
) -> Response:
    return fhir_response(status, _outcome([_issue("error", code, text)]), headers)


def acceptance(text: str) -> Response:
    return fhir_response(200, _outcome([_issue("information", "informational", text)]))


def reply(outcome: Outcome, can_fetch: bool) -> Response:
    document, verdicts, accepted = outcome.document, outcome.verdicts, outcome.accepted
    if document.kind in ("batch", "transaction") and not outcome.rolled_back:
        bundle: Json = {"resourceType": "Bundle", "type": f"{document.kind}-response"}
        entries = [{"response": _entry_response(verdict)} for verdict in verdicts]
        return fhir_response(200, bundle | ({"entry": entries} if entries else {}))
    issues = [issue for verdict in verdicts for issue in _issues(verdict)]
    issues.sort(key=lambda issue: issue["severity"] != "error")
    if (document.wanted or document.ping) and not can_fetch:
        issues.insert(0, _issue("warning", "incomplete", _CANNOT_FETCH))
    count = _issue("information", "informational", f"accepted {accepted} of {len(verdicts)}")
    status = 400 if verdicts and not accepted else 200
    return fhir_response(status, _outcome([*issues[:MOST_ISSUES], count]))


def capabilities() -> Response:
    """Java clients ask for this before anything else."""
    interactions = [{"code": "transaction"}, {"code": "batch"}]
    statement = {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": datetime.now(UTC).date().isoformat(),
        "kind": "instance",
        "implementation": {"description": "Footwatch takes resources here, and serves none."},
        "fhirVersion": "4.0.1",
        "format": ["json", "xml"],
        "rest": [{"mode": "server", "interaction": interactions}],
    }
    return fhir_response(200, statement)


def fhir_response(status: int, body: Json, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/fhir+json")


def _entry_response(verdict: Verdict) -> Json:
    response: Json = {"status": "400 Bad Request"}
    if not isinstance(verdict, Rejected):
        response = {"status": "200 OK", "location": verdict.entry.resource}
    issues = _issues(verdict)
    return response | ({"outcome": _outcome(issues)} if issues else {})


def _issues(verdict: Verdict) -> list[Json]:
    if isinstance(verdict, Rejected):
        return [_issue("error", "invalid", verdict.reason, verdict.entry)]
    if isinstance(verdict, Ignored) or not verdict.warnings:
        return []
    return [_issue("warning", "value", f"set aside: {w}", verdict.entry) for w in verdict.warnings]


def _issue(severity: str, code: str, text: str, entry: Entry | None = None) -> Json:
    issue: Json = {"severity": severity, "code": code, "diagnostics": text}
    if entry:
        issue["diagnostics"] = entry.explain(text)
        if entry.place.startswith("Bundle.") and "," not in entry.place:
            issue["expression"] = [entry.place]
    return issue


def _outcome(issues: list[Json]) -> Json:
    return {"resourceType": "OperationOutcome", "issue": issues}
