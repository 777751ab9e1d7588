"""The ready lists, and who belongs on each. No I/O."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from footwatch.findings import URGENCIES, kind_of
from footwatch.report import has_died
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding

DUE_NOW = "due-now"
LISTS = {
    "meeting": "Weekly team meeting",
    "admitted": "Admitted with a foot problem",
    "admission-check": "Admission foot check due",
    "no-follow-up": "Discharged without follow-up",
    "healed": "Lately healed",
    DUE_NOW: "High risk, examination due now",
    "never-examined": "Never examined",
    "everyone": "All patients",
}
# A list that has no page. The clinic page counts it.
SCREENED = "screened"
LATELY = timedelta(days=90)
_ALWAYS = "9999-12-31"


class Entry(NamedTuple):
    list: str
    # Lowest first. It rests on alerts and on ulcer risk, and never on mortality.
    place: float
    note: str
    until: str = _ALWAYS


# "dismissed" or "resolved", by the kind, foot and wound of each finding whose alert was closed.
Closed = Mapping[tuple[str, str, str], str]


def memberships(assessments: Mapping[str, Assessment], closed: Closed) -> Iterator[Entry]:
    """The lists that one patient belongs on, from their assessments by service."""
    if not assessments or has_died(assessments.values()):
        return
    risk, stay = (at_risk := assessments.get("risk", Assessment())).risk, at_risk.stay
    wounds = assessments.get("healing", Assessment()).healing.wounds
    if risk.next_screening:
        yield Entry(SCREENED, 0, "", risk.next_screening)
    open_wounds = [wound for wound in wounds if wound.status == "open"]
    findings = [
        f for assessment in assessments.values() for f in assessment.findings if not f.waiting
    ]
    urgent = [f for f in findings if f.urgency != "routine" and f.kind != "photo_review"]
    urgent.sort(key=lambda finding: URGENCIES.index(finding.urgency))
    problems = [_titled(f, closed) for f in urgent if not f.mark]
    problems += (f"Ulcer, {w.title or w.site}" for w in open_wounds)
    problems += (mark.text for mark in assessments.get("healing", Assessment()).healing.marks)
    problem = "; ".join(dict.fromkeys(problems))
    standing = [f for f in urgent if closed.get((f.kind, f.foot, f.wound)) != "dismissed"]
    urgency = min((URGENCIES.index(f.urgency) for f in standing), default=2 if problem else 3)
    place = 100 * urgency - 10 * risk.care_category - risk.priority

    yield Entry("everyone", place, problem)
    if problem:
        yield Entry("meeting", place, problem)
    if stay.admitted and problem:
        yield Entry("admitted", place, f"Admitted {stay.admitted}. {problem}")
    if stay.admitted and risk.last_screening < stay.admitted:
        yield Entry("admission-check", place, f"Admitted {stay.admitted}")
    seen = max([stay.last_visit, *(wound.last_seen for wound in open_wounds)])
    if problem and stay.discharged and not stay.admitted and seen <= stay.discharged:
        note = f"Discharged {stay.discharged}. {problem}"
        yield Entry("no-follow-up", place, note, _until(stay.discharged))
    healed = [(w.ended or w.last_seen, w.ended) for w in wounds if w.status == "healed"]
    since, ended = max(healed, default=("", ""))
    if since:
        note = f"Healed {ended}" if ended else f"Healed, with no date. Last on record {since}"
        yield Entry("healed", place, note, _until(since))
    if "risk" in assessments and not risk.last_screening:
        yield Entry("never-examined", place, problem)
    if risk.screening_due_now:
        yield Entry(DUE_NOW, place, "; ".join(reason.text for reason in risk.nice_reasons))


def _titled(finding: Finding, closed: Closed) -> str:
    state = closed.get((finding.kind, finding.foot, finding.wound))
    return kind_of(finding).title + (f" (alert {state})" if state else "")


def _until(day: str) -> str:
    return (date.fromisoformat(day) + LATELY).isoformat()
