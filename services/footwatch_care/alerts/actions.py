"""What a person does to an alert, on a page or through a pager system. No I/O."""

from collections.abc import Sequence

from msgspec import Struct

from footwatch_care.alerts.alert import Alert, Conflict, Event, NotAllowed, Step
from footwatch_care.alerts.undo import snapshot, undo

ACTIONS = ("acknowledge", "record", "snooze", "wake", "resolve", "dismiss", "reopen", "undo")
WRONG = "Wrong alert"
_OTHER = "Other"
DISMISSALS = (WRONG, "Already being treated", "Patient declines", _OTHER)
LONGEST_NAME, LONGEST_NOTE = 300, 1_000


class Action(Struct):
    """Also the body of a request to the API, where a field that is not needed may be null."""

    action: str
    user: str
    note: str | None = None
    reason: str | None = None
    days: float | None = None
    # Of the alert that they were shown, so that nobody closes a sign that they have not seen.
    version: int | None = None
    # How many steps its history had then. With it, a repeat acts once, a colleague's later step
    # is not overwritten, and the action can be undone.
    steps: int | None = None


def apply(action: Action, alert: Alert, history: Sequence[Step], now: float) -> Event | None:
    """Changes the alert, adds to its history, and says what to tell the team. Raises NotAllowed.

    A repeat changes nothing, and adds no step.
    """
    name, user = action.action.strip().lower(), _tidy(action.user, LONGEST_NAME)
    note, reason = _tidy(action.note, LONGEST_NOTE), _tidy(action.reason, LONGEST_NOTE)
    _require(name in ACTIONS, f"There is no such action. Use one of: {', '.join(ACTIONS)}.")
    _require(user, "Name the user who did it.")
    days = action.days or 0
    if name == "snooze":
        reason = reason or f"For {days:g} day{'' if days == 1 else 's'}"
    since = [] if action.steps is None else history[action.steps :]
    if any((s.user, s.action, s.reason, s.note) == (user, name, reason, note) for s in since):
        return None
    if colleague := next((step.user for step in since if step.user not in ("", user)), None):
        raise Conflict(f"{colleague} has acted on this alert since you saw it. Look again.")
    before = None if action.steps is None or name == "undo" else snapshot(alert)
    closing, opening = name in ("resolve", "dismiss"), name in ("reopen", "wake", "undo")
    if action.version is not None and not opening and alert.seen.is_stale(action.version, closing):
        raise Conflict("This alert has a new sign or a worse reading since you saw it. Look again.")
    why, event = ": ".join(filter(None, [reason if reason != _OTHER else "", note])), None
    match name:
        case "acknowledge":
            alert.acknowledge(user, now)
        case "record":
            _require(note, "Say what was done.")
            alert.record_action(user, now)
        case "snooze":
            alert.snooze(user, days, now)
        case "undo":
            event = undo(alert, history, user, now)
        case "wake":
            event = alert.wake(now)
        case "reopen":
            event = alert.reopen(now)
        case _:
            _require(why, "Give a reason.")
            alert.close("resolved" if name == "resolve" else "dismissed", user, why, now)
    alert.log(now, name, user, reason, note, before)
    return event


def _tidy(text: str | None, longest: int) -> str:
    text = (text or "").replace("\x00", "").strip()
    _require(len(text) <= longest, f"That is longer than {longest} characters.")
    return text


def _require(met: object, plea: str) -> None:
    if not met:
        raise NotAllowed(plea)
