"""The link that a notice carries, and the forms that act on an alert."""

import hashlib
from contextlib import suppress

from fastapi import Response
from fastapi.responses import RedirectResponse

from footwatch.chart.statements import REJECTED, VERDICTS
from footwatch_care.alerts.actions import WRONG, Action
from footwatch_care.alerts.alert import NotAllowed
from footwatch_care.web.access import alert_in_path
from footwatch_care.web.entries import save_entry
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import parse_number
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import local_path, patient_url, redirect
from footwatch_care.web.views.quotes import QUOTE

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
    entry_id = hashlib.sha256(f"{alert.id} {quote}".encode()).hexdigest()[:32]
    response = save_entry(request, QUOTE, alert.patient, alert.id, entry_id)
    wrong = verdict == REJECTED and quotes == {quote}
    if isinstance(response, RedirectResponse) and (wrong or alert.state == "open"):
        action, reason = ("dismiss", WRONG) if wrong else ("acknowledge", None)
        note = f"{verdict.capitalize()} “{quote}”"
        # The decision stands even if the alert has ended, or has a new sign that keeps it open.
        with suppress(NotAllowed):
            request.app.manager.act(
                alert, Action(action, request.user.name, note, reason, version=_version(request))
            )
    return response


def _version(request: PageRequest) -> int | None:
    version = request.field("version")[:9]
    return int(version) if version.isdecimal() else None
