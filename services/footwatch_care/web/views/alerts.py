"""The link that a notice carries, an alert's own page, and the forms that act on it."""

from fastapi import Response

from footwatch.keys import split_key
from footwatch.report import demographics
from footwatch_care.alerts.actions import Action
from footwatch_care.alerts.alert import Conflict, NotAllowed
from footwatch_care.store.alerts import load_histories
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.deliveries import unreached_teams
from footwatch_care.store.patients import find_patients
from footwatch_care.web.access import alert_in_path
from footwatch_care.web.forms import parse_number
from footwatch_care.web.paging import whole
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import local_path, patient_url, redirect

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
        whole(request.field("version")),
        whole(request.field("steps")),
    )
    back = local_path(request.field("back") or patient_url(alert.patient))
    try:
        request.app.manager.act(alert, action)
    except NotAllowed as error:
        status = error.status if isinstance(error, Conflict) else 400
        return _alert_page(request, status, refused_action=action, refusal=str(error), here=back)
    return redirect(back)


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
