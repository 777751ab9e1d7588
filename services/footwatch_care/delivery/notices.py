"""What the teams are told. Deliveries are queued in the transaction that changes the alert."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import msgspec
import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch.report import Json
from footwatch_care.alerts.alert import Alert, Event
from footwatch_care.alerts.reports import alert_report, anonymous_report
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
            alert.notices += 1
            if event == "closed" or alert.state != "open":
                told = self._webhooks_told(connection, alert, now)
            else:
                told = recipients(self._care, alert, datetime.fromtimestamp(now, self._zone))
                if alert.emergency:
                    alert.check_at = next_escalation(self._care, alert, now)
            trace = None if event == "closed" else traces.get((alert.patient, alert.service))
            for recipient in told:
                # A notice that waits for its team's hours says nothing of Footwatch's speed.
                at_once = {"trace": trace if recipient.at.timestamp() < now + 1 else None}
                rows.append(self._delivery(alert, event, recipient, now, probable) | at_once)
        return rows

    def _webhooks_told(
        self, connection: sa.Connection, alert: Alert, now: float
    ) -> list[Recipient]:
        """A program that was told of an alert is told of its end, and if that is undone."""
        query = sa.select(deliveries.c.team, sa.func.max(deliveries.c.attempt_at))
        query = query.where(deliveries.c.alert == alert.id, ~deliveries.c.digest)
        return [
            Recipient(team, datetime.fromtimestamp(max(now, waiting or 0), UTC))
            for team, waiting in connection.execute(query.group_by(deliveries.c.team))
            if team in self._care.teams and self._care.teams[team].webhook
        ]

    def _delivery(
        self, alert: Alert, event: Event, to: Recipient, now: float, probable: Mapping[str, str]
    ) -> Json:
        inside = self._care.teams[to.team].inside_hospital
        report = alert_report(alert, probable) if inside else anonymous_report(alert)
        link = f"{self._url}/alerts/{alert.id}"
        payload = {"event": event, "sequence": alert.notices, **report, "link": link}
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
