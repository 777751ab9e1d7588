"""Which evidence is whose: joining two wounds, splitting one, and assigning what was set aside."""

from collections.abc import Iterator, Sequence

from footwatch.report import Json
from footwatch.v1.healing_pb2 import WoundEvidence
from footwatch_care.web import wording
from footwatch_care.web.entries import Buttons, Choice, Choices, Draft, Field, Kind, Problem
from footwatch_care.web.visit_wording import visit_summary
from footwatch_care.web.wounds.new_wound import PLACE_OPTIONS
from footwatch_care.web.wounds.subject import (
    about_wound,
    as_first_named,
    check_on_chart,
    decision,
    is_open,
    some_evidence,
    subject_of,
    with_earlier,
    wound_in_words,
    wounds_of,
)
from footwatch_care.wound_ids import find_wound

_NO_WOUND = "none"


def _dated(evidence: WoundEvidence) -> str:
    return f"{wording.day(evidence.date)}: {evidence.text}"


def _unchanged(draft: Draft, name: str) -> bool:
    return draft.earlier is not None and draft.earlier.latest.typed[name] == [draft.values[name]]


def _join_fields(draft: Draft) -> Sequence[Field]:
    wound = subject_of(draft)
    options = {
        other.id: wound_in_words(other)
        for other in wounds_of(draft)
        if wound and other.id != wound.id and {other.foot, wound.foot} != {"left", "right"}
    }
    options = with_earlier(draft, "other", options)
    return [Buttons("other", "It is the same wound as", required=True, options=options)]


def _join(draft: Draft) -> Iterator[Json]:
    wound, other = subject_of(draft), find_wound(wounds_of(draft), draft.values["other"])
    if wound and other:
        # Once two are joined, only the id of each still tells its evidence from the other's.
        mine = [draft.subject] if draft.earlier else some_evidence(wound)
        made = decision(draft, "joined", wound.site, wound=mine, others=some_evidence(other))
        yield as_first_named(draft, made) if _unchanged(draft, "other") else made


def _parts(draft: Draft) -> dict[str, tuple[str, list[str]]]:
    """By the first of its resources, each code and visit, in words and with all its resources."""
    moved = draft.earlier.latest.typed["moved"] if draft.earlier else []
    found = (find_wound(wounds_of(draft), key) for key in (draft.subject, *moved))
    parts = []
    for wound in {wound.id: wound for wound in found if wound}.values():
        parts += [(code.date, _dated(code), [code.key]) for code in wound.codes]
        parts += [
            (v.date, f"{wording.day(v.date)}: {visit_summary(v)}", list(v.resources))
            for v in wound.visits
        ]
    return {keys[0]: (text, keys) for _, text, keys in sorted(parts)}


def _split_fields(draft: Draft) -> Sequence[Field]:
    parts = {key: text for key, (text, _) in _parts(draft).items()}
    return (
        Choices("moved", "These belong to another wound", required=True, options=parts),
        Choice("place", "Where that wound is", options=PLACE_OPTIONS, blank="As they say"),
    )


def _check_split(draft: Draft) -> Iterator[Problem]:
    yield from check_on_chart(draft)
    if len(draft.values["moved"]) == len(_parts(draft)):
        yield Problem("moved", "Leave at least one with this wound.")


def _split(draft: Draft) -> Iterator[Json]:
    parts, moved = _parts(draft), draft.values["moved"]
    leave = [key for part in moved for key in parts[part][1]]
    stay = [key for part, (_, keys) in parts.items() if part not in moved for key in keys]
    chosen = draft.values.get("place", "")
    site, place = (PLACE_OPTIONS[chosen], chosen.split()[1]) if chosen else ("foot", "")
    yield decision(draft, "split", site, wound=stay, others=leave, place=place)


def _assign_fields(draft: Draft) -> Sequence[Field]:
    waiting = {item.key: _dated(item) for item in draft.assessments["healing"].healing.unassigned}
    wounds = sorted(wounds_of(draft), key=lambda wound: (is_open(wound), wound.began), reverse=True)
    options = {wound.id: wound_in_words(wound) for wound in wounds} | {
        _NO_WOUND: "No wound of a foot"
    }
    only = "".join(waiting) if len(waiting) == 1 else ""
    return (
        Choices(
            "items",
            "What was charted",
            required=True,
            options=with_earlier(draft, "items", waiting),
            default=only,
        ),
        Buttons(
            "wound", "Belongs to", required=True, options=with_earlier(draft, "wound", options)
        ),
    )


def _check_assignment(draft: Draft) -> Iterator[Problem]:
    wound, items = find_wound(wounds_of(draft), draft.values["wound"]), draft.values["items"]
    if wound is None and draft.values["wound"] != _NO_WOUND:
        yield Problem("wound", "That wound is no longer on the chart.")
    for item in draft.assessments["healing"].healing.unassigned if wound else ():
        if wound and item.key in items and {item.foot, wound.foot} == {"left", "right"}:
            yield Problem("wound", f"This is of the {item.foot} foot: {_dated(item)}.")


def _assign(draft: Draft) -> Iterator[Json]:
    items = draft.values["items"]
    if wound := find_wound(wounds_of(draft), draft.values["wound"]):
        evidence = [key for key in some_evidence(wound) if key not in items]
        yield decision(draft, "assigned", wound.site, wound=evidence, others=items)
    else:
        yield decision(draft, "of_no_wound", "foot", others=items)


KINDS = (
    Kind(
        name="wound-join",
        title="Join two wounds",
        fields=_join_fields,
        resources=_join,
        check=check_on_chart,
        about=about_wound,
        template="wound_choices.html",
    ),
    Kind(
        name="wound-split",
        title="Split a wound",
        fields=_split_fields,
        resources=_split,
        check=_check_split,
        about=about_wound,
        template="wound_choices.html",
    ),
    Kind(
        name="wound-assign",
        title="Assign to a wound",
        fields=_assign_fields,
        resources=_assign,
        check=_check_assignment,
        template="wound_choices.html",
    ),
)
