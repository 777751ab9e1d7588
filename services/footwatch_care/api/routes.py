"""The /api routes and the gRPC service: what other programs read, and how a pager answers."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from footwatch.keys import from_key, to_key
from footwatch.report import patient_report
from footwatch.runtime.auth import holder
from footwatch.v1 import care_pb2
from footwatch_care.alerts.actions import Action
from footwatch_care.alerts.alert import Conflict, NotAllowed
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.api.request_bodies import decoded, limited_body
from footwatch_care.delivery.notices import alert_report, anonymous_report, iso, step_report
from footwatch_care.patient_ids import reference_of
from footwatch_care.store.alerts import alert_from, load_alert, load_histories
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.audit import record_audit
from footwatch_care.store.patients import find_by_number, find_patients
from footwatch_care.store.tables import alerts
from footwatch_care.store.worklist import active_alerts

LONGEST_PAGE = 1_000
LARGEST_ACTION = 64 << 10


def api_router(manager: AlertManager, token: str) -> APIRouter:
    async def authorised(request: Request) -> None:
        _require_token(request, "API", token)

    router = APIRouter(prefix="/api", dependencies=[Depends(authorised)])

    @router.get("/patients/{patient_id}")
    def patient(patient_id: str, source: str | None = None) -> Response:
        with manager.database.write() as connection:
            reference = reference_of(patient_id)
            found = find_patients(connection, reference, source) or find_by_number(
                connection, reference.removeprefix("Patient/"), source
            )
            if len(found) > 1:
                sources = ", ".join(to_key(key).source for key in found)
                raise HTTPException(409, f"this id is in use at {sources}; add ?source=")
            held = current_assessments(connection, found[0]) if found else {}
            if not held:
                raise HTTPException(404, "no patient with diabetes has this id")
            standing = connection.execute(active_alerts().where(alerts.c.patient == found[0])).all()
            record_audit(connection, manager.clock(), "api", "view", found[0])
        listed = [alert_report(alert_from(row)) for row in standing]
        return _json(patient_report(held.values()) | {"alerts": listed})

    @router.get("/alerts")
    def standing_alerts(
        request: Request,
        limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = LONGEST_PAGE,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Response:
        with manager.database.read() as connection:
            rows = connection.execute(active_alerts().limit(limit + 1).offset(offset)).all()
        response = _json([alert_report(alert_from(row)) for row in rows[:limit]])
        if len(rows) > limit:
            following = f"{request.url.path}?limit={limit}&offset={offset + limit}"
            response.headers["Link"] = f'<{following}>; rel="next"'
        return response

    @router.get("/alerts/{alert_id}")
    def one_alert(alert_id: str) -> Response:
        with manager.database.write() as connection:
            if not (alert := load_alert(connection, alert_id)):
                raise HTTPException(404, "there is no such alert")
            record_audit(connection, manager.clock(), "api", "view", alert.patient, alert.id)
            history = load_histories(connection, [alert.id])[alert.id]
        return _json(alert_report(alert) | {"history": list(map(step_report, history))})

    return router


def action_router(manager: AlertManager, token: str) -> APIRouter:
    """Its token is held outside the hospital, so it can read nothing about a patient."""
    router = APIRouter(prefix="/api")

    async def action(request: Request) -> Action:
        _require_token(request, "action", token)
        return decoded(await limited_body(request, LARGEST_ACTION), Action)

    @router.post("/alerts/{alert_id}/actions")
    def act(alert_id: str, asked: Annotated[Action, Depends(action)]) -> Response:
        with manager.database.read() as connection:
            if not (alert := load_alert(connection, alert_id)):
                raise HTTPException(404, "there is no such alert")
        try:
            return _json(anonymous_report(manager.act(alert, asked, "(by API)")))
        except NotAllowed as error:
            raise HTTPException(409 if isinstance(error, Conflict) else 400, str(error)) from error

    return router


def _require_token(request: Request, name: str, token: str) -> None:
    if not holder(request.headers.get("authorization"), {name: token}):
        raise HTTPException(401, f"send the {name} token", {"WWW-Authenticate": "Bearer"})


def _json(content: object) -> Response:
    """FastAPI's own encoder takes longer than everything else in a request."""
    return Response(msgspec.json.encode(content), media_type="application/json")


class CareRpc:
    def __init__(self, manager: AlertManager) -> None:
        self._manager = manager

    def ListAlerts(
        self, request: care_pb2.ListAlertsRequest, _: object
    ) -> care_pb2.ListAlertsResponse:
        query = active_alerts().limit(min(request.limit or LONGEST_PAGE, LONGEST_PAGE))
        if request.HasField("patient"):
            query = query.where(alerts.c.patient == from_key(request.patient))
        with self._manager.database.read() as connection:
            found = map(alert_from, connection.execute(query.offset(request.offset)).all())
        return care_pb2.ListAlertsResponse(
            alerts=[
                care_pb2.Alert(
                    id=alert.id,
                    patient=to_key(alert.patient),
                    finding=alert.finding,
                    state=alert.status,
                    raised=iso(alert.raised_at),
                )
                for alert in found
            ]
        )
