"""Marking a problem as known and under treatment, or a Charcot foot as in a cast."""

from collections.abc import Iterator, Sequence

from footwatch.findings import kind_of
from footwatch.marks import MARKABLE, as_known
from footwatch.report import Json
from footwatch.v1.common_pb2 import Finding
from footwatch_care.web import wording
from footwatch_care.web.entries import (
    Date,
    Draft,
    Field,
    Hidden,
    Kind,
    Problem,
    Text,
)
from footwatch_care.web.errors import HttpError
from footwatch_care.web.wounds.subject import (
    as_first_named,
    decision,
    foot_field,
    has_changed,
    some_evidence,
    state_field,
    wounds_of,
)
from footwatch_care.wound_ids import all_evidence


def _finding(draft: Draft) -> Finding | None:
    """The subject is a finding's kind and foot, with a colon between."""
    found = (finding for part in draft.assessments.values() for finding in part.findings)
    markable = (finding for finding in found if finding.kind in MARKABLE)
    return next((f for f in markable if f"{f.kind}:{f.foot}" == draft.subject), None)


def _about_finding(draft: Draft) -> str:
    if not (finding := _finding(draft)):
        raise HttpError(404, "The record no longer shows this problem.")
    return kind_of(finding).title.lower() + (f", {finding.foot} foot" if finding.foot else "")


def _seen_signs(draft: Draft) -> Hidden:
    signs = finding.signs if (finding := _finding(draft)) else ()
    return state_field((s.name, s.level, list(s.regions), list(s.measurements)) for s in signs)


def _known_fields(draft: Draft) -> Sequence[Field]:
    return Text("note", "Treatment", required=True), _seen_signs(draft)


def _check_known(draft: Draft) -> Iterator[Problem]:
    if has_changed(draft, _seen_signs(draft)):
        yield Problem(
            "", "There is a new sign since you opened this form. Cancel, and read it first."
        )


def _known(draft: Draft) -> Iterator[Json]:
    finding = _finding(draft) or Finding()
    signs = list(map(as_known, finding.signs))
    # If all its signs are one wound's, it follows that wound when its place is corrected.
    shown = {resource for sign in finding.signs for resource in sign.resources}
    own = (w for w in wounds_of(draft) if shown and shown.issubset(all_evidence(w)))
    wound, site = next(map(some_evidence, own), []), f"{finding.foot} foot".strip()
    made = decision(draft, "known", site, wound=wound, finding=finding.kind, signs=signs)
    yield as_first_named(draft, made)


def _in_cast(draft: Draft) -> Iterator[Json]:
    values = draft.values
    yield decision(draft, "in_cast", f"{values['foot']} foot", time=draft.moment(values["date"]))


def _about_mark(draft: Draft) -> str:
    for mark in draft.assessments["healing"].healing.marks:
        if mark.resource == draft.subject:
            return f"{mark.text}, since {wording.day(mark.date)}"
    raise HttpError(404, "This mark has already been ended or withdrawn.")


KINDS = (
    Kind(
        name="known-problem",
        title="Known and under treatment",
        fields=_known_fields,
        resources=_known,
        check=_check_known,
        about=_about_finding,
        template="mark_form.html",
        page=lambda request, draft: {"finding": _finding(draft)},
    ),
    Kind(
        name="in-cast",
        title="Charcot foot in a cast",
        fields=(foot_field(), Date("date", "Since", required=True, default="today")),
        resources=_in_cast,
        template="mark_form.html",
    ),
    Kind(
        name="mark-ended",
        title="Mark ended",
        fields=(Text("note", "Why it is over", required=True),),
        resources=lambda draft: [decision(draft, "unmarked", "foot", others=[draft.subject])],
        about=_about_mark,
    ),
)
