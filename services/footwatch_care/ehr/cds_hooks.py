"""CDS Hooks 2.0: a card for each alert when a clinician opens the patient in the EHR."""

import uuid
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request
from msgspec import Struct

from footwatch.findings import KINDS
from footwatch.keys import join_key
from footwatch.report import Json
from footwatch_care.alerts.alert import Alert
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.api.request_bodies import decoded, limited_body
from footwatch_care.api.tokens import LEEWAY_SECONDS, BadToken, Verifier
from footwatch_care.patient_ids import reference_of
from footwatch_care.settings import CareSettings, CdsCaller
from footwatch_care.store.alerts import alert_from, load_alert
from footwatch_care.store.audit import record_audit
from footwatch_care.store.nonces import use_nonce
from footwatch_care.store.patients import find_patients
from footwatch_care.store.tables import alerts
from footwatch_care.store.worklist import active_alerts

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


def cds_router(
    manager: AlertManager, care: CareSettings, verifier: Verifier, url: str
) -> APIRouter:
    router = APIRouter(prefix="/cds-services")

    def caller(request: Request) -> CdsCaller:
        token = request.headers.get("authorization", "").partition(" ")[2]
        for ehr in care.cds:
            with suppress(BadToken):
                claims = verifier.claims(
                    token, str(ehr.jwks_url), ehr.issuer, url + request.url.path
                )
                nonce, expiry = (
                    f"{ehr.issuer} {claims.get('jti')!r}",
                    claims["exp"] + LEEWAY_SECONDS,
                )
                if "jti" in claims and use_nonce(manager.database, nonce, manager.clock(), expiry):
                    return ehr
        raise HTTPException(
            401, "send a fresh JWT from a known EHR", {"WWW-Authenticate": "Bearer"}
        )

    Caller = Annotated[CdsCaller, Depends(caller)]

    async def body(request: Request, _: Caller) -> bytes:
        return await limited_body(request, LARGEST_CALL)

    Body = Annotated[bytes, Depends(body)]

    @router.get("", response_model=None)
    async def discovery() -> Json:
        description = "The diabetic foot alerts that stand for this patient."
        about = {"hook": "patient-view", "title": "Footwatch", "description": description}
        return {"services": [{"id": SERVICE, **about}]}

    @router.post(f"/{SERVICE}", response_model=None)
    def cards(ehr: Caller, content: Body) -> Json:
        call = decoded(content, _Call)
        if call.hook != "patient-view":
            raise HTTPException(400, "this service takes the patient-view hook")
        reference = reference_of(call.context.patient_id.removeprefix("Patient/"))
        with manager.database.write() as connection:
            found = [] if care.silent else find_patients(connection, reference, ehr.source)
            shown = active_alerts().where(alerts.c.patient.in_(found), alerts.c.state != "snoozed")
            standing = list(map(alert_from, connection.execute(shown)))
            if standing:
                user = f"ehr:{call.context.user_id}"
                record_audit(connection, manager.clock(), user, "cds-view", found[0])
        return {"cards": [_card(alert, url) for alert in standing]}

    @router.post(f"/{SERVICE}/feedback", response_model=None)
    def feedback(ehr: Caller, content: Body) -> Json:
        """Goes in the audit log. One reader's override does not take an alert from the team."""
        with manager.database.write() as connection:
            for item in decoded(content, _Feedbacks).feedback:
                alert = load_alert(connection, item.card.hex)
                if alert and alert.patient.startswith(join_key(ehr.source, "")):
                    detail = f"{alert.id} {item.outcome} {item.override_reason or ''}".strip()
                    now = manager.clock()
                    record_audit(connection, now, "ehr", "cds-feedback", alert.patient, detail)
        return {}

    return router


def _card(alert: Alert, url: str) -> Json:
    kind, finding = KINDS[alert.finding.kind], alert.finding
    summary = f"{kind.title}: {finding.summary}"
    # Only our own words go in `detail`, which the EHR renders as Markdown.
    return {
        "uuid": str(uuid.UUID(alert.id)),
        "summary": summary if len(summary) < 140 else summary[:138] + "…",
        "detail": kind.next_step,
        "indicator": _INDICATORS[finding.urgency],
        "source": {"label": "Footwatch"},
        "links": [
            {"label": "Open in Footwatch", "url": f"{url}/alerts/{alert.id}", "type": "absolute"}
        ],
    }
