"""An alert's life: raised by a finding, worked on by people, and ended with the finding. No I/O."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from footwatch.findings import KINDS, URGENCIES
from footwatch.v1.common_pb2 import Finding

State = Literal["open", "acknowledged", "snoozed", "resolved", "dismissed"]
Ending = Literal["resolved", "withdrawn", "retired"]
# Why the team is being told.
Event = Literal["raised", "worsened", "escalated", "overdue", "woken", "closed"]

LONGEST_SNOOZE = timedelta(days=30)
# Long enough for the survivor of a merge to take the alert over before it is reported closed.
CLOSING_SECONDS = 5


class NotAllowed(Exception):
    """The message tells the person why."""


@dataclass
class Alert:
    """Times are seconds since 1970."""

    id: str
    patient: str
    service: str
    finding: Finding
    raised_at: float
    due_at: float
    # The worst level that the team has been told of, so that wavering pages nobody twice.
    peak: int
    # What people have done with it. It stays dismissed for as long as its finding stands.
    state: State = "open"
    ended: Ending | None = None
    opened_at: float = 0
    acknowledged_at: float | None = None
    acted_at: float | None = None
    closed_at: float | None = None
    owner: str = ""
    note: str = ""
    notices: int = 0
    # When the clock next has something to do with it.
    check_at: float | None = None

    @property
    def active(self) -> bool:
        return self.ended is None and self.state not in ("resolved", "dismissed")

    @property
    def status(self) -> str:
        if self.ended is None or self.state in ("resolved", "dismissed"):
            return self.state
        return "withdrawn" if self.ended == "retired" else self.ended

    @property
    def emergency(self) -> bool:
        return self.finding.urgency == "emergency"

    def acknowledge(self, user: str, now: float) -> None:
        self._require_active()
        if self.due_at <= now:
            self.due_at = now + _time_limit(self.finding)
        self.state, self.owner = "acknowledged", user
        self.acknowledged_at = self.acknowledged_at or now
        self.check_at = None if self.acted_at else self.due_at

    def record_action(self, user: str, note: str, now: float) -> None:
        """With an action on record, it does not come back at its deadline."""
        self._require_active()
        self.note = _required(note, "Say what was done.")
        self.acted_at = now
        self.acknowledge(user, now)

    def snooze(self, user: str, length: timedelta, now: float) -> None:
        self._require_active()
        if self.emergency:
            raise NotAllowed("An emergency cannot be snoozed.")
        if not timedelta() < length <= LONGEST_SNOOZE:
            raise NotAllowed(f"A snooze lasts up to {LONGEST_SNOOZE.days} days.")
        self.state, self.owner = "snoozed", user
        self.check_at = now + length.total_seconds()

    def close(
        self, state: Literal["resolved", "dismissed"], user: str, why: str, now: float
    ) -> None:
        self._require_active()
        self.note = _required(why, "Give a reason.")
        self.state, self.owner, self.closed_at, self.check_at = state, user, now, now
        self.acknowledged_at = self.acknowledged_at or now

    def reopen(self, now: float) -> None:
        self.state, self.opened_at = "open", now
        self.acted_at = self.closed_at = self.check_at = None
        self.due_at = now + _time_limit(self.finding)

    def tick(self, now: float) -> Event | None:
        """What the clock does to it once `check_at` has come."""
        self.check_at = None
        if not self.active:
            return "closed"
        if self.state == "open":
            return "raised" if not self.notices else "escalated" if self.emergency else None
        event: Event = "woken" if self.state == "snoozed" else "overdue"
        self.reopen(now)
        return event

    def end(self, ending: Ending, now: float) -> None:
        if self.active:
            self.closed_at, self.check_at = now, now + CLOSING_SECONDS
        self.ended = ending

    def _require_active(self) -> None:
        if not self.active:
            raise NotAllowed(f"This alert is already {self.status}.")


def reconcile(
    patient: str,
    service: str,
    findings: Sequence[Finding],
    standing: Sequence[Alert],
    now: float,
    ending: Ending = "resolved",
) -> list[tuple[Alert, Event | None]]:
    """The alerts that these findings change, each with what to tell the team.

    `standing` holds the patient's alerts from this service, and those of records merged into it.
    """
    unmatched = sorted(standing, key=lambda alert: (alert.patient != patient, alert.raised_at))
    new = list(findings)
    changes: list[tuple[Alert, Event | None]] = []
    tests: tuple[Callable[[Finding, Finding], bool], ...] = (_same, _better_known)
    for matches in tests:
        for finding in list(new):
            if alert := next((a for a in unmatched if matches(a.finding, finding)), None):
                unmatched.remove(alert)
                new.remove(finding)
                if (alert.finding, alert.patient, alert.ended) != (finding, patient, None):
                    changes.append((alert, _update(alert, patient, finding, now)))
    for finding in new:
        if not finding.waiting:
            alert = Alert(uuid.uuid4().hex, patient, service, finding, now, now, _level(finding))
            alert.reopen(now)
            changes.append((alert, "raised"))
    for alert in unmatched:
        if alert.patient == patient and alert.ended is None:
            alert.end(ending, now)
            changes.append((alert, None))
    return changes


def _update(alert: Alert, patient: str, finding: Finding, now: float) -> Event | None:
    alert.finding, alert.patient = finding, patient
    if alert.ended:
        alert.ended = None
        if alert.active:
            # Its clock was set to report the ending, so it is set again.
            alert.closed_at = None
            if alert.state == "open":
                alert.check_at = now if alert.emergency else None
            else:
                settled = alert.state == "acknowledged" and alert.acted_at
                alert.check_at = None if settled else alert.due_at
    if _level(finding) <= alert.peak or finding.waiting:
        return None
    alert.peak = _level(finding)
    alert.reopen(now)
    return "worsened"


def _same(old: Finding, new: Finding) -> bool:
    return (old.kind, old.foot, old.wound) == (new.kind, new.foot, new.wound)


def _better_known(old: Finding, new: Finding) -> bool:
    """The same problem, now that a later event has named its foot or its wound differently."""
    if old.kind != new.kind or (old.foot and new.foot and old.foot != new.foot):
        return False
    shared = {item.resource for item in old.evidence} & {item.resource for item in new.evidence}
    return bool(shared) or not (old.wound and new.wound)


def _level(finding: Finding) -> int:
    return (len(URGENCIES) - URGENCIES.index(finding.urgency)) * 1_000_000 + finding.severity


def _time_limit(finding: Finding) -> float:
    limit = KINDS[finding.kind].time_limit
    return (
        limit if finding.urgency == "routine" else min(limit, timedelta(days=1))
    ).total_seconds()


def _required(text: str, plea: str) -> str:
    if not text.strip():
        raise NotAllowed(plea)
    return text.strip()
