"""The queries behind the patient page."""

import hashlib
from dataclasses import dataclass, replace

import sqlalchemy as sa

from footwatch.runtime.outbox import Row
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.alerts.alert import Alert, Step
from footwatch_care.store.alerts import alerts_of, load_histories, place
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.deliveries import unreached_teams
from footwatch_care.store.entries import Entry, entries_of
from footwatch_care.store.plans import load_plan_changes, load_plans
from footwatch_care.wound_ids import plan_ids

_MOST_EARLIER = 20


@dataclass(frozen=True)
class PatientPage:
    # By service.
    assessments: dict[str, Assessment]
    # In the worklist's order.
    active_alerts: list[Alert]
    # A person closed these, but their findings still stand, so the page must not hide them.
    closed_alerts: list[Alert]
    # Those whose findings have ended, newest first.
    earlier_alerts: list[Alert]
    # By alert id.
    histories: dict[str, list[Step]]
    unreached_teams: dict[str, str]
    # By wound and checklist item.
    plans: dict[tuple[str, str], Row]
    # Newest first.
    plan_changes: list[Row]
    entries: list[Entry]

    @property
    def plan_ids(self) -> dict[str, str]:
        """By wound, the id under which `plans` and `plan_changes` hold its checklist."""
        wounds = self.assessments.get("healing", Assessment()).healing.wounds
        return plan_ids(wounds, {wound for wound, _ in self.plans})

    def digest(self) -> str:
        """It changes whenever anything on the page does."""
        revisions = sorted((name, each.revision) for name, each in self.assessments.items())
        versions = [(entry.id, entry.latest.number) for entry in self.entries]
        rest = replace(self, assessments={}, entries=[])
        return hashlib.sha256(repr((revisions, versions, rest)).encode()).hexdigest()[:32]


def load_patient_page(connection: sa.Connection, patient: str, now: float) -> PatientPage:
    """Includes the alerts and plans of any record that was merged into this patient's."""
    assessments = current_assessments(connection, patient)
    keys = merged_keys(patient, assessments)
    alerts = alerts_of(connection, keys)
    active = [alert for alert in alerts if alert.active]
    active.sort(key=lambda alert: place(alert.finding.urgency, alert.state))
    closed = [alert for alert in alerts if alert.closed and not alert.ended]
    ended = [alert for alert in reversed(alerts) if alert.ended and not alert.active]
    earlier = ended[:_MOST_EARLIER]
    return PatientPage(
        assessments,
        active,
        closed,
        earlier,
        load_histories(connection, [alert.id for alert in (*active, *closed, *earlier)]),
        unreached_teams(connection, [alert.id for alert in active], now),
        load_plans(connection, keys),
        load_plan_changes(connection, keys),
        entries_of(connection, keys),
    )
