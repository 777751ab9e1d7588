"""The link that a notice carries, and the form that acts on an alert."""

from fastapi import Response

from footwatch_care.alerts.actions import Action
from footwatch_care.web.access import alert_in_path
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
    alert, version = alert_in_path(request), request.field("version")[:9]
    action = Action(
        request.field("action"),
        request.user.name,
        request.field("note"),
        request.field("reason"),
        parse_number(request.field("days")),
        int(version) if version.isdecimal() else None,
    )
    request.app.manager.act(alert, action)
    return redirect(local_path(request.field("back") or patient_url(alert.patient)))
