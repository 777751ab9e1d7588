"""An alert's life: raised by a finding, worked on by people, and ended with the finding. No I/O."""

import uuid
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, Self

from footwatch import marks
from footwatch.findings import URGENCIES, kind_of
from footwatch.v1.common_pb2 import Finding, Sign
from footwatch_care.alerts.seen_signs import SeenSigns

State = Literal["open", "acknowledged", "snoozed", "resolved", "dismissed"]
# Why its finding is gone. One that has only `lapsed` is still on the worklist.
Ending = Literal["resolved", "withdrawn", "retired", "merged", "lapsed"]
# Why the team is being told.
Event = Literal[
    "raised", "worsened", "escalated", "overdue", "woken", "reopened", "closed", "moved"
]

LONGEST_SNOOZE = timedelta(days=30)
# Long enough for the survivor of a merge to take the alert over before it is reported closed.
CLOSING_SECONDS = 5
# Replicas' clocks may differ by this much.
CLOCK_SKEW_SECONDS = 30
# It follows the name of somebody who acted through the alert's Task.
IN_THE_EHR = "(in the EHR)"
_CLOSED = ("resolved", "dismissed")
_LEVELS = 1_000_000
_QUIET = "It was found by reading old events again, so nobody was notified."


class NotAllowed(Exception):
    """The message tells the person why."""


class Conflict(NotAllowed):
    """The alert is no longer as the person took it to be."""

    status = 409


class Step(NamedTuple):
    """One entry in an alert's history."""

    at: float
    # Empty for what Footwatch did by itself.
    user: str
    action: str
    reason: str
    note: str
    # The alert's deadline when the step was taken.
    due_at: float
    # What an undo would put back, if the step can be undone: see `undo`.
    before: bytes | None = None


@dataclass
class Alert:
    """Times are seconds since 1970."""

    id: str
    patient: str
    service: str
    finding: Finding
    raised_at: float
    due_at: float
    # The worst urgency and severity that the team has been told of. It is 0 for an alert that
    # history alone has raised, until somebody acts on it.
    peak: int
    seen: SeenSigns = field(default_factory=SeenSigns)
    # What people have done with it. It stays closed until a sign is new.
    state: State = "open"
    ended: Ending | None = None
    opened_at: float = 0
    acknowledged_at: float | None = None
    acted_at: float | None = None
    closed_at: float | None = None
    changed_at: float | None = None
    owner: str = ""
    # Why a person closed it.
    note: str = ""
    snoozed_until: float | None = None
    notices: int = 0
    # When the clock next has something to do with it.
    check_at: float | None = None
    # Those that are not yet stored.
    new_steps: list[Step] = field(default_factory=list)

    @classmethod
    def raised(cls, patient: str, service: str, finding: Finding, now: float) -> Self:
        due_at = now + _time_limit(finding)
        peak = 0 if is_history(finding) else _level(finding)
        alert = cls(uuid.uuid4().hex, patient, service, finding, now, due_at, peak)
        alert.seen.news(finding, closed=False, dismissed=False)
        alert.keep_time(now)
        alert._open(now)
        alert.log(now, "raised", note=finding.summary if peak else f"{finding.summary} {_QUIET}")
        return alert

    @property
    def closed(self) -> bool:
        """By a person."""
        return self.state in _CLOSED

    @property
    def active(self) -> bool:
        return self.ended in (None, "lapsed") and not self.closed

    @property
    def is_closing(self) -> bool:
        """Its finding is gone, and that is yet to be reported."""
        return not self.active and not self.closed and self.check_at is not None

    @property
    def status(self) -> str:
        if self.active or self.closed:
            return self.state
        return "resolved" if self.ended == "resolved" else "withdrawn"

    @property
    def emergency(self) -> bool:
        return self.finding.urgency == "emergency"

    @property
    def _awaits_action(self) -> bool:
        return self.emergency and not self.closed and not self.acted_at

    def log(
        self,
        now: float,
        action: str,
        user: str = "",
        reason: str = "",
        note: str = "",
        before: bytes | None = None,
    ) -> None:
        if user and self.finding.history_signs:
            # Whoever acts on it has seen all of its signs.
            self.seen.assume_seen(self.finding.signs)
            self.peak = max(self.peak, _level(self.finding))
        self.new_steps.append(Step(now, user, action, reason, note, self.due_at, before))

    # What people do

    def acknowledge(self, user: str, now: float) -> None:
        """The deadline stays where it is. If that has passed, it comes back after as long again."""
        self._require_active()
        if self.acted_at:
            self.check_at = None
        elif self.state != "acknowledged":
            self.check_at = self.due_at if self.due_at > now else now + _time_limit(self.finding)
        self.state, self.owner = "acknowledged", user
        self.acknowledged_at = self.acknowledged_at or now

    def record_action(self, user: str, now: float) -> None:
        """With an action on record, it does not come back at its deadline."""
        self._require_active()
        self.acted_at = self.acted_at or now
        self.acknowledge(user, now)
        self.seen.overlooked = False
        if self.ended == "lapsed":
            self.close("resolved", user, "", now)

    def snooze(self, user: str, days: float, now: float) -> None:
        self._require_active()
        if self.emergency:
            raise NotAllowed("An emergency cannot be snoozed.")
        if not 0 < days <= LONGEST_SNOOZE.days:
            raise NotAllowed(f"Give the days to snooze for, up to {LONGEST_SNOOZE.days}.")
        self.state, self.owner = "snoozed", user
        self.check_at = self.snoozed_until = now + timedelta(days).total_seconds()

    def close(
        self, state: Literal["resolved", "dismissed"], user: str, why: str, now: float
    ) -> None:
        self._require_active()
        self.state, self.owner, self.closed_at, self.check_at = state, user, now, now
        self.acknowledged_at, self.note = self.acknowledged_at or now, why
        self.seen.overlooked = False

    def reopen(self, now: float) -> Event:
        """Undoes what people did with it. Its deadline is the one that it had."""
        if self.ended not in (None, "lapsed"):
            raise Conflict("This alert cannot be reopened, since its finding no longer stands.")
        if self.state == "open":
            raise Conflict("This alert is already open.")
        self.acted_at = None
        self.seen.overlooked |= self.ended == "lapsed"
        self._open(now)
        return "reopened"

    def wake(self, now: float) -> Event:
        if self.status != "snoozed":
            raise Conflict(f"This alert is {self.status}, and not snoozed.")
        self._open(now)
        return "woken"

    # What findings do

    def update(self, finding: Finding, now: float) -> Event | None:
        """Takes the finding as it is now, and says whether the team must be told."""
        self._revive(now)
        if self.peak and not self.seen.signs and not self.finding.history_signs:
            self.seen.assume_seen(self._told_without_names(finding))
        self._note_lapses(finding, now)
        before, self.finding = self.finding, finding
        if finding.waiting:
            return None
        news = self.seen.news(finding, self.closed, self.state == "dismissed")
        if is_history(finding):
            return None
        untold = not self.peak
        more_urgent = _level(finding) // _LEVELS > self.peak // _LEVELS
        # A model service that has yet to be upgraded names no signs.
        more_severe = not finding.signs and _level(finding) > self.peak
        self.peak = max(self.peak, _level(finding))
        if self._is_marked(before, now):
            return None
        if news and before.marked_by:
            self.seen.spent_marks.append(before.marked_by)
        if not (news or more_urgent or more_severe):
            self.seen.drop_old_news(finding)
            return self._lose_mark(before, now)
        # A deadline that nobody has met is never put back, unless nobody was told of it.
        dealt_with, due_at = self.acted_at or self.closed or untold, now + _time_limit(finding)
        self.due_at, self.acted_at = due_at if dealt_with else min(due_at, self.due_at), None
        self.seen.tell(said := "; ".join(dict.fromkeys(sign.text for sign in news)))
        self._open(now)
        self.log(now, "worsened", note=said or finding.summary)
        return "raised" if untold else "worsened"

    def end(self, ending: Ending, now: float, note: str = "") -> None:
        self._note_lapses(None, now)
        if self.active:
            self.seen.resume_at = self.check_at
            self.closed_at, self.check_at = now, now + CLOSING_SECONDS
            # A record that is retired may yet turn out to be merged.
            if ending != "retired":
                self.log(now, "ended" if ending == "resolved" else ending, note=note)
        self.ended = ending

    def doubt(self, set_aside: Collection[str]) -> None:
        """Evidence that can no longer be used, such as a fever now misdated, proves no recovery."""
        if self._awaits_action and any(e.resource in set_aside for e in self.finding.evidence):
            self.seen.overlooked = True

    def lapses(self, now: float) -> bool:
        """Call it when its finding is gone. Time alone ends no emergency that awaits an action."""
        self._note_lapses(None, now)
        if self.closed or not self.seen.overlooked:
            return False
        if self.ended != "lapsed":
            self._revive(now)
            self.ended = "lapsed"
            self.seen.forget_standing()
            self.log(now, "lapsed")
        return True

    def absorb(self, other: "Alert", now: float) -> None:
        """Two alerts have turned out to be about one problem, and this one goes on."""
        self.seen.signs += other.seen.signs
        self.seen.overlooked |= other.seen.overlooked
        self.seen.tell(self.seen.latest_news)
        self.log(now, "joined", note=other.finding.summary)
        other.patient = self.patient
        other.end("merged", now)

    def move_to(self, patient: str, now: float) -> Event | None:
        """Its evidence was filed under the wrong patient, whose finding may already have ended."""
        self._revive(now)
        if patient == self.patient:
            return None
        self.patient = patient
        self.log(now, "moved")
        return "moved"

    def continue_from(self, earlier: "Alert", now: float) -> None:
        """For a new alert about what is left of one that the team has dealt with."""
        self.acted_at = now
        self.acknowledge(earlier.owner, now)
        self.log(now, "continued", note=earlier.finding.summary)

    # What the clock does

    def tick(self, now: float) -> Event | None:
        """Call it once `check_at` has come."""
        self.check_at = None
        if not self.active:
            if self.ended in ("withdrawn", "retired") and not self.closed:
                self.log(now, "withdrawn")
            return "closed"
        if not self.peak:
            return None
        if self.state == "open":
            return "raised" if not self.notices else "escalated" if self.emergency else None
        event: Event = "woken" if self.state == "snoozed" else "overdue"
        self._open(now)
        self.log(now, event)
        return event

    def keep_time(self, now: float) -> None:
        """Call it before any change. If our clock ran ahead and was put back, so are its times."""
        if (ahead := (self.changed_at or now) - now) > CLOCK_SKEW_SECONDS:
            self.check_at = self.check_at and self.check_at - ahead
            self.seen.resume_at = self.seen.resume_at and self.seen.resume_at - ahead
            self.snoozed_until = self.snoozed_until and self.snoozed_until - ahead
            self.due_at = min(self.due_at, now + _time_limit(self.finding))
            self.raised_at, self.opened_at = min(self.raised_at, now), min(self.opened_at, now)
            self.acknowledged_at, self.acted_at, self.closed_at = (
                at and min(at, now) for at in (self.acknowledged_at, self.acted_at, self.closed_at)
            )
        self.changed_at = now

    def _is_marked(self, before: Finding, now: float) -> bool:
        """A clinician's new mark closes it, and keeps all but an emergency closed."""
        mark = self.finding.marked_by
        if mark and self.active and mark not in (before.marked_by, *self.seen.spent_marks):
            self.close("resolved", self.owner, marks.WORDS[self.finding.mark], now)
            self.log(now, "marked", note=self.note)
            return True
        return bool(mark) and self.closed and not self.emergency

    def _lose_mark(self, before: Finding, now: float) -> Event | None:
        if self.finding.mark or not (self.closed and self.note == marks.WORDS.get(before.mark)):
            return None
        self.due_at = now + _time_limit(self.finding)
        event = self.reopen(now)
        self.log(now, "unmarked")
        return event

    def _open(self, now: float) -> None:
        self.state, self.opened_at, self.note = "open", now, ""
        self.closed_at = self.check_at = None

    def _revive(self, now: float) -> None:
        was_over = self.ended not in (None, "lapsed")
        self.ended = None
        if was_over and self.active:
            if reported := self.check_at is None:
                self.log(now, "returned")
            # Its clock was set to report the ending, so it is set again.
            self.closed_at = None
            if self.seen.resume_at is not None and not (reported and self.state == "open"):
                self.check_at = self.seen.resume_at
            elif self.state == "open":
                self.check_at = now if self.emergency else None
            elif self.state == "snoozed":
                self.check_at = self.snoozed_until or self.due_at
            else:
                self.check_at = None if self.acted_at else self.due_at

    def _note_lapses(self, finding: Finding | None, now: float) -> None:
        self.seen.overlooked |= self._awaits_action and self.seen.any_lapsed(finding, now)

    def _told_without_names(self, finding: Finding) -> Iterator[Sign]:
        """For an alert that was stored with a severity and no signs: those that it was about."""
        times = (self.opened_at, self.acknowledged_at, self.acted_at, self.closed_at)
        # The latest date that it was anywhere in the world.
        last = datetime.fromtimestamp(max(filter(None, times), default=0), UTC) + timedelta(
            hours=14
        )
        later = {item.resource for item in finding.evidence if item.date > str(last.date())}
        cited = {item.resource for item in self.finding.evidence}
        unchanged = finding.severity == self.finding.severity
        for sign in finding.signs:
            if not sign.resources:
                yield Sign(name=sign.name, level=self.peak % _LEVELS)
            elif later.isdisjoint(sign.resources) and (unchanged or cited >= set(sign.resources)):
                yield sign

    def _require_active(self) -> None:
        if not self.active:
            raise Conflict(f"This alert is already {self.status}.")


def is_history(finding: Finding) -> bool:
    """Whether all of its signs were found only by reading old events again."""
    names = set(finding.history_signs)
    return bool(names) and all(sign.name in names for sign in finding.signs)


def _level(finding: Finding) -> int:
    return (len(URGENCIES) - URGENCIES.index(finding.urgency)) * _LEVELS + finding.severity


def _time_limit(finding: Finding) -> float:
    limit = kind_of(finding).time_limit
    return (
        limit if finding.urgency == "routine" else min(limit, timedelta(days=1))
    ).total_seconds()
