"""The link that a notice carries, an alert's own page, and the forms that act on it."""

import hashlib
from contextlib import suppress

from fastapi import Response
from fastapi.responses import RedirectResponse

from footwatch.chart.statements import REJECTED, VERDICTS
from footwatch.keys import split_key
from footwatch.report import demographics
from footwatch_care.alerts.actions import WRONG, Action
from footwatch_care.alerts.alert import Conflict, NotAllowed
from footwatch_care.store.alerts import load_histories
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.deliveries import unreached_teams
from footwatch_care.store.patients import find_patients
from footwatch_care.web.access import alert_in_path
from footwatch_care.web.entries import save_entry
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import parse_number
from footwatch_care.web.paging import whole
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import local_path, patient_url, redirect
from footwatch_care.web.views.quotes import QUOTE

routes = Routes()


@routes.get("/alerts/{id}", "viewer")
def open_alert(request: PageRequest) -> Response:
    return redirect(patient_url(alert_in_path(request).patient))


@routes.get("/alerts/{id}/history", "viewer")
def alert_page(request: PageRequest) -> Response:
    return _alert_page(request, 200)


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
        whole(request.field("steps")),
    )
    back = local_path(request.field("back") or patient_url(alert.patient))
    try:
        request.app.manager.act(alert, action)
    except NotAllowed as error:
        status = error.status if isinstance(error, Conflict) else 400
        return _alert_page(request, status, refused_action=action, refusal=str(error), here=back)
    return redirect(back)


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


def _alert_page(request: PageRequest, status: int, **values: object) -> Response:
    alert = alert_in_path(request)
    request.audit("view", alert.patient, alert.id)
    with request.app.database.read() as connection:
        source, reference = split_key(alert.patient)
        patient = next(iter(find_patients(connection, reference, source)), alert.patient)
        person = demographics(current_assessments(connection, patient).values())
        histories = load_histories(connection, [alert.id])
        unsent = unreached_teams(connection, [alert.id], request.app.now())
    about = {"alert": alert, "patient": patient, "person": person, "histories": histories}
    worklist = local_path(request.query("worklist"))
    return request.render("alert.html", status, unsent=unsent, worklist=worklist, **about, **values)


def _version(request: PageRequest) -> int | None:
    return whole(request.field("version"))
