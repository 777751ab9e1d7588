"""The kinds of alert, and the pieces that a service builds an assessment from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.facts import NOWHERE, BodySite, Diagnosis, Fact
from footwatch.chart.values import Measured
from footwatch.v1.common_pb2 import Evidence, Finding, Input, Sign

URGENCIES = ("emergency", "urgent", "routine")


@dataclass(frozen=True)
class Kind:
    title: str
    urgency: str
    next_step: str
    time_limit: timedelta


_DAY = timedelta(days=1)
# For a routine finding of a kind that is usually urgent.
_ROUTINE_STEP = "Read the evidence, and review the foot within a week."
# The first five follow the timings of NICE NG19.
KINDS = {
    "limb_threat": Kind(
        "Limb threat",
        "emergency",
        "Refer to acute services now, and tell the foot team.",
        timedelta(hours=1),
    ),
    "suspected_charcot": Kind(
        "Suspected Charcot foot",
        "urgent",
        "No weight-bearing until reviewed. Refer to the foot team within 1 working day.",
        _DAY,
    ),
    "active_foot_problem": Kind(
        "Active foot problem", "urgent", "Refer to the foot team within 1 working day.", _DAY
    ),
    "possible_foot_problem": Kind(
        "Possible foot problem",
        "urgent",
        "Read the evidence. If it is right, refer to the foot team within 1 working day.",
        _DAY,
    ),
    "new_ulcer": Kind(
        "New ulcer", "urgent", "Offload, and refer to the foot team within 1 working day.", _DAY
    ),
    "worsening": Kind(
        "Wound worsening",
        "urgent",
        "Review within 1 working day for infection, perfusion and offloading.",
        _DAY,
    ),
    "hot_spot": Kind(
        "Hot spot", "urgent", "Advise less walking, and examine within 1 working day.", _DAY
    ),
    "photo_review": Kind("Photo to review", "routine", "Look at the photo.", 3 * _DAY),
    "not_healing": Kind(
        "Not healing",
        "routine",
        "Reassess perfusion, infection and offloading within a week.",
        7 * _DAY,
    ),
    "visit_overdue": Kind(
        "Wound visit overdue", "routine", "Book a wound review within a week.", 7 * _DAY
    ),
    "risk_raised": Kind(
        "Ulcer risk raised", "routine", "Refer to foot protection within 4 weeks.", 28 * _DAY
    ),
    "screening_overdue": Kind(
        "Screening overdue", "routine", "Book a foot examination within 4 weeks.", 28 * _DAY
    ),
}


def kind_of(found: Finding) -> Kind:
    """Its kind, in the finding's own words if it has any."""
    kind = KINDS[found.kind]
    if found.urgency == "routine" and kind.urgency != "routine":
        kind = replace(kind, next_step=_ROUTINE_STEP, time_limit=7 * _DAY)
    if not found.next_step:
        return kind
    return replace(kind, title=found.title or kind.title, next_step=found.next_step)


def finding(
    kind: str,
    summary: str,
    evidence: Iterable[Evidence],
    *,
    foot: str | None = None,
    wound: str | None = None,
    severity: int = 0,
    urgency: str | None = None,
    basis: str = "guideline",
    expires: datetime | None = None,
    signs: Sequence[Sign] = (),
) -> Finding:
    """Give at most one finding for each kind, foot and wound. Those three identify an alert.

    Without `signs`, the finding is its own sign, and pages again at each new highest severity.
    """
    return Finding(
        kind=kind,
        urgency=urgency or KINDS[kind].urgency,
        foot=foot or "",
        wound=wound or "",
        severity=severity,
        summary=summary,
        evidence=evidence,
        basis=basis,
        expires=expires.isoformat() if expires else "",
        signs=signs or [Sign(name=kind, text=summary, level=severity)],
    )


def sign(
    name: str,
    text: str,
    evidence: Sequence[Evidence],
    *,
    level: int = 0,
    site: BodySite = NOWHERE,
    measurements: Iterable[Evidence | Measured] = (),
    earlier: Iterable[Measured] = (),
    worst: Mapping[str, float] | None = None,
    until: datetime | None = None,
) -> Sign:
    """A closed alert reopens for a new one of its `measurements`, or a new `worst` value."""
    return Sign(
        name=name,
        text=text,
        level=level,
        regions=sorted(site.regions),
        toe=site.toe or 0,
        resources=dict.fromkeys(item.resource for item in evidence),
        measurements=dict.fromkeys(
            _measurement_name(item)
            for item in measurements
            if not item.resource.startswith("Condition/")
        ),
        earlier_measurements=dict.fromkeys(map(_measurement_name, earlier)),
        worst=worst,
        until=until.isoformat() if until else "",
    )


def _measurement_name(item: Evidence | Measured) -> str:
    if isinstance(item, Evidence):
        return f"{item.resource} {item.date} {item.text}"
    # A reading that comes again by another feed, or is corrected, is the same measurement.
    return f"{item.measure} {item.time.astimezone(UTC).isoformat()}"


def evidence(chart: Chart, item: Fact | Measured, text: str) -> Evidence:
    if isinstance(item, Diagnosis) and (words := item.quote or item.name):
        text = f"{text}: “{words}”"
    return Evidence(resource=item.resource, text=text, date=day_text(chart, item.time))


def as_input(chart: Chart, value: Measured) -> Input:
    return Input(
        value=None if value.value is None else float(f"{value.value:.6g}"),
        unit=chart.terms.measures[value.measure].unit if value.value is not None else "",
        bound=value.bound or "",
        answer=value.answer or "",
        date=day_text(chart, value.time),
        resource=value.resource,
    )


def day_text(chart: Chart, moment: datetime | None) -> str:
    return chart.day(moment).isoformat() if moment else ""
