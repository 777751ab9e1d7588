"""The two-way Task: what people did with it in the EHR, and how our changes join theirs. No I/O."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from footwatch.fhir.references import literal
from footwatch.report import Json
from footwatch_care.alerts.actions import LONGEST_NOTE, Action, apply
from footwatch_care.alerts.alert import IN_THE_EHR, Alert, Event, NotAllowed, Step
from footwatch_care.store.text import storable

# It says how the alert stood when we wrote the Task, and so what its reader can have seen.
_STAMP_URL = "urn:footwatch:alert-state"
_STAMP = re.compile(r"([a-z-]+) (\d{1,9}) (\d{1,9})")
_AUTHOR = "Footwatch"
_STATUSES = {
    "open": "requested",
    "acknowledged": "accepted",
    "snoozed": "on-hold",
    "resolved": "completed",
    "dismissed": "rejected",
    "withdrawn": "entered-in-error",
}
_ACTIONS = {
    **dict.fromkeys(("requested", "received", "ready"), "reopen"),
    **dict.fromkeys(("accepted", "in-progress"), "acknowledge"),
    "completed": "resolve",
}
ENDED = ("completed", "cancelled", "rejected", "failed", "entered-in-error")
# Steps that only report what was done in the EHR, and leave the alert as it was.
_NOTED, _DECLINED = _REMARKS = "noted", "declined"


class _Named(Struct):
    reference: str = ""
    display: str = ""


class _Note(Struct, rename="camel"):
    text: str = ""
    time: str = ""
    author_string: str = ""
    author_reference: _Named | None = None


class _Extension(Struct, rename="camel"):
    url: str = ""
    value_string: str = ""


class _Stamp(NamedTuple):
    status: str
    version: int
    steps: int


class Task(Struct):
    status: str
    subject: _Named | None = msgspec.field(name="for", default=None)
    owner: _Named | None = None
    note: list[_Note] = []
    extension: list[_Extension] = []

    @property
    def stamp(self) -> _Stamp | None:
        said = next((each.value_string for each in self.extension if each.url == _STAMP_URL), "")
        match = _STAMP.fullmatch(said)
        return _Stamp(match[1], int(match[2]), int(match[3])) if match else None

    def notes_since(self, earlier: "Task") -> list[_Note]:
        known = [(note.text, note.time) for note in earlier.note]
        theirs = (note for note in self.note if note.author_string != _AUTHOR and note.text.strip())
        return [note for note in theirs if (note.text, note.time) not in known]

    def differs_from(self, earlier: "Task") -> bool:
        return self.status != earlier.status or bool(self.notes_since(earlier))


def read_task(resource: Json) -> Task:
    """Raises ValueError."""
    return msgspec.convert(resource, Task)


def task_state(alert: Alert, history: Sequence[Step]) -> Json:
    """The Task's fields that say how the alert stands."""
    # A finding that ended by itself is not a task that somebody completed.
    lapsed = alert.status == "resolved" != alert.state
    status = "cancelled" if lapsed else _STATUSES[alert.status]
    steps = [number for number, step in enumerate(history, 1) if step.action not in _REMARKS]
    stamp = f"{status} {alert.seen.version} {len(steps)}"
    state: Json = {"status": status, "extension": [{"url": _STAMP_URL, "valueString": stamp}]}
    # Only the first is answered, so that a program in the EHR cannot start a loop with us.
    since = history[max(steps, default=0) :]
    if declined := next((step for step in since if step.action == _DECLINED), None):
        text = f"{declined.reason} The alert is still {alert.status}."
        state["note"] = [{"authorString": _AUTHOR, "text": text}]
    return state


def apply_task(
    task: Task,
    earlier: Task,
    written: Task,
    names: Collection[str],
    alert: Alert,
    history: Sequence[Step],
    now: float,
) -> Event | None:
    """Acts on what has changed since `earlier`, or else says in the history why not.

    `written` is the Task as we last wanted it, and `names` are the references to the patient.
    """
    if not task.differs_from(earlier):
        return None
    notes = task.notes_since(earlier)
    person = _person(notes, task)
    user = f"{person or 'Somebody'} {IN_THE_EHR}"
    note = storable(" ".join(each.text.strip() for each in notes), LONGEST_NOTE)
    stamp = task.stamp or _assumed(written, alert)

    def remark(action: str, reason: str, said: str = note) -> None:
        alert.new_steps.append(Step(now, user, action, reason, said, alert.due_at))

    status = storable(task.status, 20)
    if literal(task.subject.reference if task.subject else "") not in names:
        remark(_DECLINED, f"The Task was set to {status}, but it names another patient.", "")
        return None
    if _meaning(status) == _meaning(stamp.status) or _asks_nothing(status, alert):
        if note:
            remark(_NOTED, "")
        return None
    name = _ACTIONS.get(status)
    try:
        if name is None:
            raise NotAllowed("An alert can be snoozed or dismissed only in Footwatch.")
        if alert.emergency and name != "reopen" and not person:
            raise NotAllowed("It names nobody as its owner, and this is an emergency.")
        if alert.emergency and name == "resolve" and not note:
            raise NotAllowed("Closing an emergency needs a new note in the same save.")
        reason = "Completed in the EHR" if name == "resolve" else ""
        action = Action(name, user, note, reason, version=stamp.version, steps=stamp.steps)
        return apply(action, alert, [s for s in history if s.action not in _REMARKS], now)
    except NotAllowed as error:
        remark(_DECLINED if alert.active else _NOTED, f"The Task was set to {status}. {error}")
        return None


def joined_task(theirs: Json, merged: Json, ours: Json, before: Json) -> Json:
    """`merged`, with their notes and extensions, and their status where it agrees with ours."""
    task, status = read_task(theirs), ours["status"]
    if before and task.stamp != read_task(before).stamp:
        merged = merged | ours  # They saved an older copy over ours.
    agrees = _meaning(task.status) == _meaning(status) or (status in ENDED and task.status in ENDED)
    # An ending of ours may still turn out to be another, so only an ending of theirs is kept.
    by_us = task.stamp is not None and task.stamp.status == task.status
    others = [each for each in theirs.get("extension", []) if each.get("url") != _STAMP_URL]
    notes = theirs.get("note", [])
    notes = [*notes, *(note for note in ours.get("note", []) if note not in notes)]
    return merged | {
        "status": task.status if agrees and not by_us else status,
        "extension": [*others, *ours["extension"]],
        **({"note": notes} if notes else {}),
    }


def _meaning(status: str) -> str:
    return _ACTIONS.get(status, status)


def _asks_nothing(status: str, alert: Alert) -> bool:
    return _ACTIONS.get(status) == "reopen" and alert.status == "open"


def _assumed(written: Task, alert: Alert) -> _Stamp:
    """For a Task that has lost its stamp. Of an emergency, only the first signs count as seen."""
    stamp = written.stamp
    return stamp if stamp and not alert.emergency else _Stamp(written.status, 1, 0)


def _person(notes: Sequence[_Note], task: Task) -> str:
    def called(who: _Named | None) -> str:
        return who.display or who.reference if who else ""

    authors = [note.author_string or called(note.author_reference) for note in reversed(notes)]
    return storable(next(filter(None, [*authors, called(task.owner)]), ""), 200).strip()
