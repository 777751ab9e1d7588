"""The link that a notice carries, and the forms that act on an alert."""

import msgspec
from fastapi import Response

from footwatch.chart.statements import REJECTED, VERDICTS
from footwatch.fhir.result_words import VERDICT_CODE
from footwatch_care.alerts.actions import WRONG, Action
from footwatch_care.alerts.reports import iso
from footwatch_care.web.access import alert_in_path
from footwatch_care.web.entries import new_resource, own_concept, submit
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import parse_number
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import local_path, patient_url, redirect

routes = Routes()


@routes.get("/alerts/{id}", "viewer")
def open_alert(request: PageRequest) -> Response:
    return redirect(patient_url(alert_in_path(request).patient))


@routes.post("/alerts/{id}", "clinician")
def act_on_alert(request: PageRequest) -> Response:
    alert = alert_in_path(request)
    action = Action(
        request.field("action"),
        request.user.name,
        request.field("note"),
        request.field("reason"),
        parse_number(request.field("days")),
        _version(request),
    )
    request.app.manager.act(alert, action)
    return redirect(local_path(request.field("back") or patient_url(alert.patient)))


@routes.post("/alerts/{id}/quote", "clinician")
def judge_quote(request: PageRequest) -> Response:
    """Confirms or rejects a sentence. That goes on the chart, so it holds for the copies too."""
    alert, verdict = alert_in_path(request), request.field("verdict")
    quotes = {" ".join(item.quote.split()) for item in alert.finding.evidence}
    quote = " ".join(request.field("quote").split())
    if verdict not in VERDICTS or not quote or quote not in quotes:
        raise HttpError(409, "This alert no longer quotes that sentence. Look again.")
    wrong = verdict == REJECTED and quotes == {quote}
    action, reason = ("dismiss", WRONG) if wrong else ("acknowledge", None)
    note = f"{verdict.capitalize()} “{quote}”"
    request.app.manager.act(
        alert, Action(action, request.user.name, note, reason, version=_version(request))
    )
    entry = new_resource("Observation", alert.patient, alert.finding.foot) | {
        "status": "final",
        "effectiveDateTime": iso(request.app.now()),
        "code": own_concept(VERDICT_CODE),
        "valueCodeableConcept": own_concept(verdict),
        "performer": [{"display": request.user.name}],
        "note": [{"text": quote}],
    }
    submit(request.app.peers, alert.patient, msgspec.json.encode(entry))
    return redirect(patient_url(alert.patient, saved="decision"))


def _version(request: PageRequest) -> int | None:
    version = request.field("version")[:9]
    return int(version) if version.isdecimal() else None
