"""What a person does to an alert, on a page or through a pager system. No I/O."""

from msgspec import Struct

from footwatch_care.alerts.alert import Alert, Conflict, Event, NotAllowed

ACTIONS = ("acknowledge", "record", "snooze", "wake", "resolve", "dismiss", "reopen")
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


def apply(action: Action, alert: Alert, now: float) -> Event | None:
    """Changes the alert, adds to its history, and says what to tell the team. Raises NotAllowed."""
    name, user = action.action.strip().lower(), _tidy(action.user, LONGEST_NAME)
    note, reason = _tidy(action.note, LONGEST_NOTE), _tidy(action.reason, LONGEST_NOTE)
    _require(name in ACTIONS, f"There is no such action. Use one of: {', '.join(ACTIONS)}.")
    _require(user, "Name the user who did it.")
    closing, opening = name in ("resolve", "dismiss"), name in ("reopen", "wake")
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
            alert.snooze(user, days := action.days or 0, now)
            reason = reason or f"For {days:g} day{'' if days == 1 else 's'}"
        case "wake":
            event = alert.wake(now)
        case "reopen":
            event = alert.reopen(now)
        case _:
            _require(why, "Give a reason.")
            alert.close("resolved" if name == "resolve" else "dismissed", user, why, now)
    alert.log(now, name, user, reason, note)
    return event


def _tidy(text: str | None, longest: int) -> str:
    text = (text or "").replace("\x00", "").strip()
    _require(len(text) <= longest, f"That is longer than {longest} characters.")
    return text


def _require(met: object, plea: str) -> None:
    if not met:
        raise NotAllowed(plea)
