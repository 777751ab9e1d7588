"""What the teams are told. Deliveries are queued in the transaction that changes the alert."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import msgspec
import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch.report import Json
from footwatch_care.alerts.alert import Alert, Event
from footwatch_care.alerts.reports import alert_report, anonymous_report, iso
from footwatch_care.delivery.identity import identity_of
from footwatch_care.delivery.routing import Recipient, next_escalation, recipients
from footwatch_care.settings import CareSettings
from footwatch_care.store.patients import probable_diabetes
from footwatch_care.store.tables import deliveries

# For a patient and a service, the trace of their newest assessment: see runtime.tracing.
Traces = Mapping[tuple[str, str], str]
NO_TRACES: Traces = {}


class Notices:
    def __init__(self, care: CareSettings, zone: ZoneInfo, url: str) -> None:
        self._care, self._zone, self._url = care, zone, url

    def deliveries(
        self,
        connection: sa.Connection,
        changes: Collection[tuple[Alert, Event | None]],
        now: float,
        traces: Traces,
    ) -> list[Json]:
        """Call it before the alerts are saved: it counts their notices and sets their clocks."""
        rows = []
        announced = {alert.patient for alert, event in changes if event}
        inside = any(team.inside_hospital for team in self._care.teams.values())
        probable = probable_diabetes(connection, announced) if announced and inside else {}
        for alert, event in () if self._care.silent else changes:
            if event is None:
                continue
            # An alert that nobody has been told of must still count as that.
            alert.notices += bool(alert.notices) or event != "moved"
            if event == "moved":
                # Only a program that was told who the patient is has anything to correct.
                told = self._programs_told(connection, alert, now)
                told = [to for to in told if self._care.teams[to.team].inside_hospital]
            elif event == "closed" or alert.state != "open":
                told = self._programs_told(connection, alert, now)
            else:
                told = recipients(self._care, alert, datetime.fromtimestamp(now, self._zone))
                if alert.emergency:
                    alert.check_at = next_escalation(self._care, alert, now)
            trace = None if event == "closed" else traces.get((alert.patient, alert.service))
            for recipient in told:
                # A notice that waits for its team's hours says nothing of Footwatch's speed.
                at_once = {"trace": trace if recipient.at.timestamp() < now + 1 else None}
                payload = self._payload(connection, alert, event, recipient.team, now, probable)
                rows.append(_delivery(alert, recipient, payload, now) | at_once)
        return rows

    def _programs_told(
        self, connection: sa.Connection, alert: Alert, now: float
    ) -> list[Recipient]:
        """A program that was told of an alert is told of its end, and if that is undone."""
        query = sa.select(deliveries.c.team, sa.func.max(deliveries.c.attempt_at))
        query = query.where(deliveries.c.alert == alert.id, ~deliveries.c.digest)
        return [
            Recipient(team, datetime.fromtimestamp(max(now, waiting or 0), UTC))
            for team, waiting in connection.execute(query.group_by(deliveries.c.team))
            if team in self._care.teams and self._care.teams[team].is_program
        ]

    def _payload(
        self,
        connection: sa.Connection,
        alert: Alert,
        event: Event,
        to: str,
        now: float,
        probable: Mapping[str, str],
    ) -> Json:
        team = self._care.teams[to]
        report = alert_report(alert, probable) if team.inside_hospital else anonymous_report(alert)
        link = f"{self._url}/alerts/{alert.id}"
        payload = {"event": event, "sequence": alert.notices, **report, "link": link}
        if team.hl7v2:
            note = f"Closed by {alert.owner}: {alert.note}" if alert.owner and alert.note else ""
            identity = identity_of(connection, alert.patient, alert.id)
            payload |= {"at": iso(now), "note": note, "identity": identity}
        return payload


def _delivery(alert: Alert, to: Recipient, payload: Json, now: float) -> Json:
    return {
        "id": f"{alert.id}-{alert.notices}-{to.team}",
        "team": to.team,
        "patient": alert.patient,
        "alert": alert.id,
        "urgency": URGENCIES.index(alert.finding.urgency),
        "digest": to.digest,
        "payload": msgspec.json.encode(payload),
        "queued_at": now,
        "attempt_at": to.at.timestamp(),
        "failures": 0,
        "error": "",
    }
