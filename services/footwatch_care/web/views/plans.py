"""The form for a wound's checklist and its goal of care."""

from datetime import date

from fastapi import Response

from footwatch_care.alerts.manager import GOALS
from footwatch_care.web.access import patient_in_path, patients_wound
from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect

CHECKLIST = {
    "offloading": "Offloading",
    "antibiotics": "Antibiotic review",
    "vascular": "Vascular referral",
    "appointment": "Next appointment",
}
PROGRESS = ("", "planned", "done", "not needed")

routes = Routes()


@routes.post("/patients/{id}/plan", "clinician")
def save_plan(request: PageRequest) -> Response:
    patient, user, goal = patient_in_path(request), request.user.name, request.field("goal")
    items = {item: _checklist_entry(request, item) for item in CHECKLIST}
    if goal not in GOALS or any(entry["value"] not in PROGRESS for entry in items.values()):
        raise HttpError(400, "Choose from the options on the form.")
    items["goal"] = {"value": goal, "owner": user, "date": str(request.app.today())}
    wound = patients_wound(request, patient, request.field("wound"))
    request.app.manager.plan(patient, user, wound.id, items)
    return redirect(patient_url(patient, saved="plan"))


def _checklist_entry(request: PageRequest, item: str) -> dict[str, str]:
    entry = {part: request.field(f"{item}.{part}") for part in ("value", "owner", "date")}
    try:
        entry["date"] = entry["date"] and date.fromisoformat(entry["date"]).isoformat()
    except ValueError:
        raise HttpError(400, "Write dates as YYYY-MM-DD.") from None
    return entry
