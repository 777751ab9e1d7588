"""An alert and its history as JSON, for the API and for webhooks."""

from datetime import UTC, datetime

from footwatch.keys import split_key
from footwatch.report import Json, finding_report
from footwatch_care.alerts.alert import Alert, Step


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def alert_report(alert: Alert) -> Json:
    """An alert as the API and the hospital's own webhooks give it."""
    source, reference = split_key(alert.patient)
    patient = {"patient": reference, "source": source}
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
