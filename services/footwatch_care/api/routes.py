"""The /api routes from which other programs read patients and alerts."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from footwatch.keys import key_source
from footwatch.report import patient_report
from footwatch_care.alerts.reports import alert_report, step_report
from footwatch_care.api.auth import require_api_token
from footwatch_care.api.responses import LONGEST_PAGE, json_response
from footwatch_care.app_state import App
from footwatch_care.patient_ids import reference_of
from footwatch_care.store.alerts import load_alert, load_histories
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.audit import record_audit
from footwatch_care.store.patients import find_by_number, find_patients, probable_diabetes
from footwatch_care.store.worklist import load_active_alerts

router = APIRouter(prefix="/api", dependencies=[Depends(require_api_token)])


@router.get("/patients/{patient_id}")
def get_patient(app: App, patient_id: str, source: str | None = None) -> Response:
    reference = reference_of(patient_id)
    with app.database.write() as connection:
        found = find_patients(connection, reference, source) or find_by_number(
            connection, reference.removeprefix("Patient/"), source
        )
        if len(found) > 1:
            sources = ", ".join(map(key_source, found))
            raise HTTPException(409, f"this id is in use at {sources}; add ?source=")
        assessments = current_assessments(connection, found[0]) if found else {}
        if not assessments:
            raise HTTPException(404, "no patient with diabetes has this id")
        alerts = load_active_alerts(connection, found)
        probable = probable_diabetes(connection, found)
        record_audit(connection, app.now(), "api", "view", found[0])
    report = patient_report(assessments.values())
    return json_response(report | {"alerts": [alert_report(a, probable) for a in alerts]})


@router.get("/alerts")
def list_alerts(
    app: App,
    request: Request,
    limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = LONGEST_PAGE,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    with app.database.read() as connection:
        alerts = load_active_alerts(connection, limit=limit + 1, offset=offset)
        probable = probable_diabetes(connection, {alert.patient for alert in alerts})
    response = json_response([alert_report(alert, probable) for alert in alerts[:limit]])
    if len(alerts) > limit:
        next_page = f"{request.url.path}?limit={limit}&offset={offset + limit}"
        response.headers["Link"] = f'<{next_page}>; rel="next"'
    return response


@router.get("/alerts/{alert_id}")
def get_alert(app: App, alert_id: str) -> Response:
    with app.database.write() as connection:
        if not (alert := load_alert(connection, alert_id)):
            raise HTTPException(404, "there is no such alert")
        record_audit(connection, app.now(), "api", "view", alert.patient, alert.id)
        history = load_histories(connection, [alert.id])[alert.id]
        report = alert_report(alert, probable_diabetes(connection, [alert.patient]))
    return json_response(report | {"history": list(map(step_report, history))})
