"""The wound that an entry is about, and how the entry's resources name it."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from footwatch.chart.facts import DecisionKind
from footwatch.fhir.decisions import write_decision
from footwatch.report import Json
from footwatch.v1.healing_pb2 import WoundCourse
from footwatch_care.store.entries import Entry
from footwatch_care.web import wording
from footwatch_care.web.entries import SIDES, Buttons, Draft, Hidden, Problem, Query
from footwatch_care.web.errors import HttpError
from footwatch_care.wound_ids import all_evidence, find_wound

# Enough to find a wound by, though the EHR retracts some.
_FEW = 4


def wounds_of(draft: Draft) -> Sequence[WoundCourse]:
    return draft.assessments["healing"].healing.wounds


def is_open(wound: WoundCourse) -> bool:
    return wound.status in ("open", "unknown")


def wound_in_words(wound: WoundCourse) -> str:
    return wording.sentence(f"{wound.title}, {wound.status}, began {wording.day(wound.began)}")


def foot_field(default: str = "") -> Buttons:
    feet = {side: side.capitalize() for side in reversed(SIDES)}
    return Buttons("foot", "Foot", required=True, options=feet, default=default)


def some_evidence(wound: WoundCourse) -> list[str]:
    evidence = all_evidence(wound)
    return list(dict.fromkeys(evidence[:_FEW] + evidence[-_FEW:]))


def subject_of(draft: Draft) -> WoundCourse | None:
    return find_wound(wounds_of(draft), draft.subject)


def entries_about(entries: Iterable[Entry], wound: WoundCourse) -> list[Entry]:
    held = set(all_evidence(wound))
    return [entry for entry in entries if entry.subject in held or held & entry.resource_names]


def about_wound(draft: Draft) -> str:
    if wound := subject_of(draft):
        return wound.title
    # A colleague has just taken it off the chart. A check says so, and keeps what was typed.
    for entry in draft.entries:
        if entry.subject == draft.subject and entry.latest.about:
            return entry.latest.about
    raise HttpError(404, "This patient has no such wound.")


def check_open(draft: Draft) -> Iterator[Problem]:
    wound = subject_of(draft)
    if not draft.earlier and not (wound and is_open(wound)):
        state = f"recorded as {wound.status}" if wound else "no longer on the chart"
        yield Problem("", f"This wound is now {state}. Withdraw that first, or add a new wound.")


def state_field(state: Iterable[object]) -> Hidden:
    """It holds a digest of what the person saw, so that a change since then can be told."""
    digest = hashlib.sha256(repr(list(state)).encode()).hexdigest()[:16]
    return Hidden("seen", default=digest)


def has_changed(draft: Draft, now: Hidden) -> bool:
    return not draft.earlier and draft.values.get("seen", now.default) != now.default


def seen_field(draft: Draft) -> Hidden:
    return state_field(all_evidence(wound) if (wound := subject_of(draft)) else ())


def check_on_chart(draft: Draft) -> Iterator[Problem]:
    if not (draft.earlier or subject_of(draft)):
        yield Problem("", "This wound is no longer on the chart.")


def check_unchanged(draft: Draft) -> Iterator[Problem]:
    if subject_of(draft) and has_changed(draft, seen_field(draft)):
        yield Query("seen", "More has been charted of this wound since you opened the form.")


def earlier_resource(draft: Draft, new: Json) -> Json:
    """The version of this resource that a correction replaces. Empty if there is none."""
    held = draft.earlier.latest.resources if draft.earlier else []
    return next((old for old in held if old["id"] == new["id"]), {})


def as_first_named(draft: Draft, new: Json) -> Json:
    """A correction is about what the entry was about, whatever has become of that since."""
    old = {} if draft.moved else earlier_resource(draft, new)
    return new | {name: old[name] for name in ("extension", "bodySite") if name in old}


def with_earlier(draft: Draft, name: str, options: Mapping[str, str]) -> dict[str, str]:
    """A correction may keep a choice that the entry itself has taken off the chart."""
    latest = draft.earlier.latest if draft.earlier else None
    chosen = latest.typed.get(name, []) if latest else []
    shown = next((line.text for line in latest.lines if line.field == name), "") if latest else ""
    kept = {key: shown if len(chosen) == 1 else f"As entered ({key})" for key in chosen}
    return kept | dict(options)


def decision(draft: Draft, kind: DecisionKind, site: str, key: str = "", **named: Any) -> Json:
    """`named` are the arguments of `write_decision`."""
    made = draft.resource("Observation", key or "decision") | {"bodySite": {"text": site}}
    note = {"note": [{"text": draft.values["note"]}]} if "note" in draft.values else {}
    return made | write_decision(kind, draft.moment(), **named) | note
