"""The /api route through which a pager system acts on an alert.

Its token is held outside the hospital, so its answers say nothing about a patient.
"""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from footwatch_care.alerts.actions import Action
from footwatch_care.alerts.alert import Conflict, NotAllowed
from footwatch_care.alerts.reports import anonymous_report
from footwatch_care.api.auth import require_action_token
from footwatch_care.api.request_bodies import decoded, limited_body
from footwatch_care.api.responses import json_response
from footwatch_care.app_state import App
from footwatch_care.store.alerts import load_alert

LARGEST_ACTION = 64 << 10

router = APIRouter(prefix="/api", dependencies=[Depends(require_action_token)])


async def _read_action(request: Request) -> Action:
    return decoded(await limited_body(request, LARGEST_ACTION), Action)


@router.post("/alerts/{alert_id}/actions")
def act(app: App, alert_id: str, action: Annotated[Action, Depends(_read_action)]) -> Response:
    with app.database.read() as connection:
        if not (alert := load_alert(connection, alert_id)):
            raise HTTPException(404, "there is no such alert")
    try:
        return json_response(anonymous_report(app.manager.act(alert, action, "(by API)")))
    except NotAllowed as error:
        raise HTTPException(409 if isinstance(error, Conflict) else 400, str(error)) from error
