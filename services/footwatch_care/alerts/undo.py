"""Taking back one's own last action on an alert. The history keeps both steps. No I/O."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from footwatch_care.alerts.alert import CLOCK_SKEW_SECONDS, Alert, Conflict, Event, State, Step

UNDO_SECONDS = 15 * 60


class _Handling(Struct):
    """The fields of an alert that an action can change."""

    state: State
    owner: str
    note: str
    opened_at: float
    acknowledged_at: float | None
    acted_at: float | None
    closed_at: float | None
    snoozed_until: float | None
    check_at: float | None


class _Before(Struct):
    """It is stored as it is defined here, so give a new field a default."""

    handling: _Handling
    overlooked: bool
    version: int


def snapshot(alert: Alert) -> bytes:
    handling = msgspec.convert(alert, _Handling, from_attributes=True)
    return msgspec.json.encode(_Before(handling, alert.seen.overlooked, alert.seen.version))


def obstacle(alert: Alert, history: Sequence[Step], user: str, now: float) -> str:
    """Why this user cannot undo the alert's last step. Empty if they can."""
    last = history[-1] if history else None
    if last is None or last.user != user or last.before is None:
        return "You can undo only your own action, and only while it is the alert's last step."
    if not -CLOCK_SKEW_SECONDS <= now - last.at <= UNDO_SECONDS:
        return f"An action can be undone for only {UNDO_SECONDS // 60} minutes."
    if alert.ended not in (None, "lapsed"):
        return "This alert has ended, since its finding no longer stands."
    before = msgspec.json.decode(last.before, type=_Before)
    quieter = last.action in ("reopen", "wake") or before.handling.state == "snoozed"
    if quieter and alert.emergency:
        return "An undo cannot silence an emergency. Acknowledge it or close it instead."
    if quieter and before.version != alert.seen.version:
        return "This alert has a worse reading since then. Look again."
    return ""


def undo(alert: Alert, history: Sequence[Step], user: str, now: float) -> Event | None:
    """A repeat or a deadline that fell due meanwhile comes at once. Raises Conflict."""
    if why := obstacle(alert, history, user, now):
        raise Conflict(why)
    before, was_closed = msgspec.json.decode(history[-1].before or b"", type=_Before), alert.closed
    for name, value in msgspec.structs.asdict(before.handling).items():
        setattr(alert, name, value)
    alert.seen.overlooked = before.overlooked
    if alert.closed:
        alert.check_at = now  # Those who heard of the reopening must hear of the end again.
    return "reopened" if was_closed else None
