"""An alert and its history as JSON, for the API and for webhooks."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo

from footwatch.keys import split_key
from footwatch.report import Json, finding_report
from footwatch_care.alerts.alert import Alert, Step


def iso(seconds: float, zone: tzinfo = UTC) -> str:
    return datetime.fromtimestamp(seconds, zone).isoformat(timespec="seconds")


def alert_report(alert: Alert, probable: Mapping[str, str]) -> Json:
    """An alert as the API and the hospital's own webhooks give it.

    `probable` has the grounds for each patient whose diabetes is only probable.
    """
    source, reference = split_key(alert.patient)
    patient = {"patient": reference, "source": source}
    if alert.patient in probable:
        patient["probable_diabetes"] = probable[alert.patient]
    return anonymous_report(alert) | patient | finding_report(alert.finding)


def step_report(step: Step) -> Json:
    return {
        "at": iso(step.at),
        "user": step.user or None,
        "action": step.action,
        "reason": step.reason,
        "note": step.note,
        "due": iso(step.due_at),
    }


def anonymous_report(alert: Alert) -> Json:
    """The part of an alert that may leave the hospital, since it does not name the patient."""
    return {
        "id": alert.id,
        "kind": alert.finding.kind,
        "urgency": alert.finding.urgency,
        "state": alert.status,
        "raised": iso(alert.raised_at),
        "due": iso(alert.due_at),
        "version": alert.seen.version,
    }
