"""CDS Hooks 2.0: a card for each alert when a clinician opens the patient in the EHR."""

import uuid
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request
from msgspec import Struct

from footwatch.findings import kind_of
from footwatch.keys import key_source
from footwatch.report import Json, probable_text
from footwatch_care.alerts.alert import Alert
from footwatch_care.api.request_bodies import decoded, limited_body
from footwatch_care.api.tokens import LEEWAY_SECONDS, BadToken
from footwatch_care.app_state import App
from footwatch_care.patient_ids import reference_of
from footwatch_care.settings import CdsCaller
from footwatch_care.store.alerts import load_alert
from footwatch_care.store.audit import record_audit
from footwatch_care.store.nonces import use_nonce
from footwatch_care.store.patients import find_patients, probable_diabetes
from footwatch_care.store.worklist import load_active_alerts

SERVICE = "footwatch-foot-alerts"
LARGEST_CALL = 4 << 20
_INDICATORS = {"emergency": "critical", "urgent": "warning", "routine": "info"}


class _Context(Struct, rename="camel"):
    patient_id: str
    user_id: str = ""


class _Call(Struct):
    hook: str
    context: _Context


class _Feedback(Struct, rename="camel"):
    card: uuid.UUID
    outcome: str
    override_reason: dict[str, object] | None = None


class _Feedbacks(Struct):
    feedback: Annotated[list[_Feedback], msgspec.Meta(max_length=100)]


router = APIRouter(prefix="/cds-services")


def _authenticate(request: Request, app: App) -> CdsCaller:
    """The EHR that signed the request's JWT. Each token is accepted only once."""
    token = request.headers.get("authorization", "").partition(" ")[2]
    audience = app.settings.url + request.url.path
    for ehr in app.care.cds:
        with suppress(BadToken):
            claims = app.verifier.claims(token, str(ehr.jwks_url), ehr.issuer, audience)
            nonce, expiry = f"{ehr.issuer} {claims.get('jti')!r}", claims["exp"] + LEEWAY_SECONDS
            if "jti" in claims and use_nonce(app.database, nonce, app.now(), expiry):
                return ehr
    raise HTTPException(401, "send a fresh JWT from a known EHR", {"WWW-Authenticate": "Bearer"})


Caller = Annotated[CdsCaller, Depends(_authenticate)]


async def _read_body(request: Request, _: Caller) -> bytes:
    return await limited_body(request, LARGEST_CALL)


Body = Annotated[bytes, Depends(_read_body)]


@router.get("")
async def discovery() -> Json:
    description = "The diabetic foot alerts that stand for this patient."
    about = {"hook": "patient-view", "title": "Footwatch", "description": description}
    return {"services": [{"id": SERVICE, **about}]}


@router.post(f"/{SERVICE}")
def cards(app: App, ehr: Caller, content: Body) -> Json:
    call = decoded(content, _Call)
    if call.hook != "patient-view":
        raise HTTPException(400, "this service takes the patient-view hook")
    reference = reference_of(call.context.patient_id.removeprefix("Patient/"))
    with app.database.write() as connection:
        found = [] if app.care.silent else find_patients(connection, reference, ehr.source)
        active = load_active_alerts(connection, found)
        if shown := [alert for alert in active if alert.state != "snoozed"]:
            user = f"ehr:{call.context.user_id}"
            record_audit(connection, app.now(), user, "cds-view", found[0])
        probable = probable_diabetes(connection, found)
    return {"cards": [_card(a, app.settings.url, probable.get(a.patient, "")) for a in shown]}


@router.post(f"/{SERVICE}/feedback")
def feedback(app: App, ehr: Caller, content: Body) -> Json:
    """Feedback is only audited: one reader's override does not take an alert from the team."""
    with app.database.write() as connection:
        for item in decoded(content, _Feedbacks).feedback:
            alert = load_alert(connection, item.card.hex)
            if alert and key_source(alert.patient) == ehr.source:
                detail = f"{alert.id} {item.outcome} {item.override_reason or ''}".strip()
                record_audit(connection, app.now(), "ehr", "cds-feedback", alert.patient, detail)
    return {}


def _card(alert: Alert, url: str, probable: str) -> Json:
    kind, finding = kind_of(alert.finding), alert.finding
    summary = f"{kind.title}: {finding.summary}"
    # Only our own words go in `detail`, which the EHR renders as Markdown.
    return {
        "uuid": str(uuid.UUID(alert.id)),
        "summary": summary if len(summary) < 140 else summary[:138] + "…",
        "detail": f"{kind.next_step} {probable_text(probable)}." if probable else kind.next_step,
        "indicator": _INDICATORS[finding.urgency],
        "source": {"label": "Footwatch"},
        "links": [
            {"label": "Open in Footwatch", "url": f"{url}/alerts/{alert.id}", "type": "absolute"}
        ],
    }
