"""A clinician's mark on a problem: known and under treatment, or a Charcot foot in a cast."""

from collections.abc import Iterable

from footwatch.chart.chart import Chart
from footwatch.chart.facts import BodySite, Decision, KnownSign
from footwatch.findings import KINDS, day_text
from footwatch.v1.common_pb2 import Finding, Sign
from footwatch.v1.healing_pb2 import Mark

KNOWN, IN_CAST = "known", "in_cast"
WORDS = {KNOWN: "Known and under treatment", IN_CAST: "In a cast"}
# The kinds of finding that stand for a problem of the foot.
MARKABLE = ("limb_threat", "active_foot_problem", "suspected_charcot")


def as_known(sign: Sign) -> KnownSign:
    site = BodySite(regions=frozenset(sign.regions), toe=sign.toe or None)
    return KnownSign(sign.name, sign.level, site, tuple(sign.measurements))


def standing_marks(chart: Chart) -> list[Mark]:
    return [
        Mark(
            resource=mark.resource,
            foot=mark.site.side or "",
            date=day_text(chart, mark.time),
            text=_text(mark),
        )
        for mark in _standing(chart)
    ]


def mark_findings(chart: Chart, findings: Iterable[Finding]) -> None:
    for mark in _standing(chart):
        for finding in findings:
            if _covers(mark, finding):
                finding.mark, finding.marked_by = mark.kind, mark.resource


def _standing(chart: Chart) -> list[Decision]:
    if not (decisions := chart.facts(Decision)):
        return []
    ended = {resource for d in decisions if d.kind == "unmarked" for resource in d.others}
    return [d for d in decisions if d.kind in WORDS and d.resource not in ended]


def _covers(mark: Decision, finding: Finding) -> bool:
    """Whether the finding holds nothing that the clinician did not know of."""
    if (finding.foot or None) != mark.site.side:
        return False
    if mark.kind == IN_CAST:
        return finding.kind == "suspected_charcot"
    # What is left of an emergency is known too.
    if finding.kind != mark.finding and (mark.finding, finding.kind) != MARKABLE[:2]:
        return False
    emergency = finding.urgency == "emergency"
    return all(
        any(_is_known(as_known(sign), known, emergency) for known in mark.signs)
        for sign in finding.signs
    )


def _is_known(sign: KnownSign, known: KnownSign, emergency: bool) -> bool:
    """In an emergency a new measurement is news, though its sign is not."""
    same = sign.name == known.name and sign.level <= known.level and sign.site.could_be(known.site)
    return same and not (emergency and set(sign.measurements) - set(known.measurements))


def _text(mark: Decision) -> str:
    foot = f", {mark.site.side} foot" if mark.site.side else ""
    if mark.kind == IN_CAST:
        return f"Charcot foot in a cast{foot}"
    title = KINDS[mark.finding].title if mark.finding in KINDS else "Foot problem"
    return f"{title}{foot}: {WORDS[KNOWN].lower()}"
