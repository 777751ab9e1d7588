"""The patient page, and what a clinician does with its alerts and its plans."""

from collections import defaultdict
from contextlib import suppress
from datetime import date
from typing import Any

from fastapi import Response

from footwatch.keys import from_key, to_key
from footwatch.report import demographics, gaps
from footwatch.runtime.rpc import InvalidRequest, NotFound, PeerUnavailable
from footwatch.v1 import risk_pb2, survival_pb2
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.risk_pb2_grpc import RiskServiceStub
from footwatch.v1.survival_pb2_grpc import SurvivalServiceStub
from footwatch_care.alerts.actions import DISMISSALS, Action
from footwatch_care.alerts.alert import Alert
from footwatch_care.alerts.manager import GOALS
from footwatch_care.store.alerts import load_alert, load_alerts, load_histories, place
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.deliveries import unreached_teams
from footwatch_care.store.tables import alerts, plans
from footwatch_care.web import figures
from footwatch_care.web.pages import (
    Pages,
    Problem,
    Visit,
    local_path,
    number,
    patient_url,
    redirect,
)

CHECKLIST = {
    "offloading": "Offloading",
    "antibiotics": "Antibiotic review",
    "vascular": "Vascular referral",
    "appointment": "Next appointment",
}
PROGRESS = ("", "planned", "done", "not needed")
# Of the many inputs that the models take, those that a clinician would ask about.
WHAT_IFS = (
    *("hba1c", "bmi", "systolic", "creatinine", "albumin", "haemoglobin"),
    *("smoking", "lost_sensation", "artery_disease", "deformity", "past_ulcer", "dialysis"),
)
_MOST_EARLIER = 20
_EXPLAIN_SECONDS = 1.5
_EXPLAINERS: dict[str, tuple[Any, Any]] = {
    "risk": (RiskServiceStub, risk_pb2),
    "survival": (SurvivalServiceStub, survival_pb2),
}


def add_patient(pages: Pages) -> None:
    peers = pages.context.peers

    @pages.route("GET", "/patients/{id}", "viewer")
    def patient_page(visit: Visit) -> Response:
        patient = pages.patient(visit)
        pages.audit(visit, "view", patient)
        with pages.database.read() as connection:
            held = current_assessments(connection, patient)
            known = [patient, *(from_key(k) for it in held.values() for k in it.also_known_as)]
            raised = load_alerts(connection, alerts.c.patient.in_(known))
            standing = [alert for alert in raised if alert.active]
            # One that a person closed, and whose finding still stands, must not look like no alert.
            closed = [alert for alert in raised if alert.closed and not alert.ended]
            earlier = [alert for alert in reversed(raised) if alert.ended and not alert.active]
            shown = [*standing, *closed, *earlier[:_MOST_EARLIER]]
            histories = load_histories(connection, [alert.id for alert in shown])
            planned = connection.execute(plans.select().where(plans.c.patient.in_(known))).all()
            unsent = unreached_teams(connection, [a.id for a in standing], pages.manager.clock())
        parts = defaultdict(Assessment, held)
        return pages.render(
            visit,
            "patient.html",
            patient=patient,
            person=demographics(held.values()),
            parts=parts,
            held=held,
            alerts=sorted(standing, key=lambda a: place(a.finding.urgency, a.state)),
            closed=closed,
            earlier=earlier[:_MOST_EARLIER],
            histories=histories,
            unsent=unsent,
            grades={grade.id: grade for grade in parts["survival"].survival.wounds},
            plans={(row.wound, row.item): row for row in planned},
            inputs={name: value for it in held.values() for name, value in it.inputs.items()},
            **gaps(held.values()),
            figures=figures,
            choices={
                "checklist": CHECKLIST,
                "progress": PROGRESS,
                "goals": GOALS,
                "dismissals": DISMISSALS,
                "what_ifs": WHAT_IFS,
            },
            **explained(visit, patient),
        )

    def explained(visit: Visit, patient: str) -> dict[str, Any]:
        """The reasons and what-ifs. The page does without those of a service that is down."""
        key = to_key(patient)
        asked: dict[str, Any] = {"reasons": {}, "what_if": {}, "down": []}

        def call(verb: str, service: str, **fields: Any) -> Any:
            (stub, messages), name = _EXPLAINERS[service], verb + service.title()
            request = getattr(messages, f"{name}Request")(patient=key, **fields)
            return peers.call(service, lambda c: getattr(stub(c), name), request, _EXPLAIN_SECONDS)

        for service in _EXPLAINERS:
            try:
                with suppress(NotFound):
                    asked["reasons"][service] = answer = call("Explain", service)
                    changes = {
                        it.input: value
                        for it in answer.adjustable
                        if (value := number(visit.query(f"if.{it.input}"))) is not None
                    }
                    if changes:
                        asked["what_if"][service] = call("WhatIf", service, changes=changes)
            except PeerUnavailable:
                asked["down"].append(service)
            except InvalidRequest as error:
                asked["refused"] = str(error)
        return asked

    def alert_in_path(visit: Visit) -> Alert:
        with pages.database.read() as connection:
            alert = load_alert(connection, visit.request.path_params["id"])
        pages.permitted(visit, alert.patient if alert else None)
        assert alert is not None
        return alert

    @pages.route("GET", "/alerts/{id}", "viewer")
    def alert_link(visit: Visit) -> Response:
        return redirect(patient_url(alert_in_path(visit).patient))

    @pages.route("POST", "/alerts/{id}", "clinician")
    def act(visit: Visit) -> Response:
        alert, version = alert_in_path(visit), visit.field("version")[:9]
        action = Action(
            visit.field("action"),
            visit.user.name,
            visit.field("note"),
            visit.field("reason"),
            number(visit.field("days")),
            int(version) if version.isdecimal() else None,
        )
        pages.manager.act(alert, action)
        return redirect(local_path(visit.field("back") or patient_url(alert.patient)))

    @pages.route("POST", "/patients/{id}/plan", "clinician")
    def plan(visit: Visit) -> Response:
        patient = pages.patient(visit)
        items = {
            item: {part: visit.field(f"{item}.{part}") for part in ("value", "owner", "date")}
            for item in CHECKLIST
        }
        try:
            for entry in items.values():
                entry["date"] = entry["date"] and date.fromisoformat(entry["date"]).isoformat()
        except ValueError:
            raise Problem(400, "Write dates as YYYY-MM-DD.") from None
        if visit.field("goal") not in GOALS or any(
            e["value"] not in PROGRESS for e in items.values()
        ):
            raise Problem(400, "Choose from the options on the form.")
        items["goal"] = {
            "value": visit.field("goal"),
            "owner": visit.user.name,
            "date": str(pages.today),
        }
        pages.manager.plan(
            patient, visit.user.name, pages.wound(patient, visit.field("wound")).id, items
        )
        return redirect(patient_url(patient, saved="plan"))
