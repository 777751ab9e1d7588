"""The risk group of NICE guideline NG19: low, moderate, high, or an active foot problem."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from msgspec import Struct

from footwatch.chart.chart import Chart
from footwatch.chart.wounds import CONFIRMATION
from footwatch.clinical.feet import Feet, Source
from footwatch.findings import KINDS, day_text, evidence
from footwatch.v1.common_pb2 import Evidence, Finding
from footwatch_risk.iwgdf import FACTORS, NORMAL, Stratum

LOW, MODERATE, HIGH, ACTIVE = "low", "moderate", "high", "active"
# A code makes the foot active for this long. After that, only a standing alert does.
_ACTIVE_LASTS = timedelta(days=30)
_OF_THE_FOOT = {
    "foot_infection": "Foot infection",
    "foot_abscess": "Foot abscess",
    "osteomyelitis": "Bone infection",
    "deep_infection": "Deep infection",
    "gangrene": "Gangrene",
}
_OF_THE_LEG = {
    "limb_gangrene": "Gangrene",
    "rest_pain": "Rest pain",
    "critical_ischaemia": "Critical ischaemia",
    "acute_limb_ischaemia": "Acute limb ischaemia",
}


def group(numb: bool, arteries: bool, deformity: bool, callus: bool, history: bool) -> str:
    """`history` is an ulcer, an amputation or renal replacement therapy."""
    if history or (numb and arteries) or ((numb or arteries) and (callus or deformity)):
        return HIGH
    return MODERATE if numb or arteries or deformity else LOW


class Grouping(Struct, frozen=True):
    # Empty where the record proves nothing: an unexamined foot is never at low risk.
    group: str
    is_minimum: bool
    reasons: list[Evidence]


def classify(chart: Chart, feet: Feet, stratum: Stratum, charcot: Sequence[Finding]) -> Grouping:
    if problems := {item.text: item for item in _active_problems(chart, feet, charcot)}:
        return Grouping(ACTIVE, False, list(problems.values()))
    held = stratum.held
    numb, arteries = held["lost_sensation"], held["artery_disease"]
    callus = [d for d in feet.coded("callus") if d.active and d.site.on_foot is not False]
    history = bool(held["ulcer"] or held["amputation"] or held["kidneys"])
    others = bool(held["deformity"]), bool(callus), history
    lowest = group(bool(numb), bool(arteries), *others)
    is_minimum = lowest != group(numb is not False, arteries is not False, *others)
    if lowest == LOW and is_minimum:
        return Grouping("", False, [])
    texts = NORMAL if lowest == LOW else [text for name, text in FACTORS.items() if held[name]]
    reasons = [_reason(chart, text, stratum.criteria.get(text, ())) for text in texts]
    if callus and (numb or arteries):
        reasons.append(_reason(chart, "Callus", callus))
    return Grouping(lowest, is_minimum, reasons)


def _reason(chart: Chart, text: str, sources: Sequence[Source]) -> Evidence:
    """Cites the first source, so that coding it again changes nothing. A what-if has none."""
    return evidence(chart, sources[0], text) if sources else Evidence(text=text)


def _active_problems(chart: Chart, feet: Feet, charcot: Sequence[Finding]) -> Iterator[Evidence]:
    for wound in chart.current_wounds:
        text = f"Open wound, {wound.site.label}"
        yield Evidence(resource=wound.id, text=text, date=day_text(chart, wound.began))
    for found in charcot:
        first = found.evidence[0]
        yield Evidence(resource=first.resource, text=KINDS[found.kind].title, date=first.date)
    for concept, text in (_OF_THE_FOOT | _OF_THE_LEG).items():
        if concept not in feet.concepts:
            continue
        for coded in chart.current(concept, _ACTIVE_LASTS):
            placed = coded.site.on_foot or concept in _OF_THE_LEG
            if placed and not coded.suspected and not _lately_operated(chart):
                yield evidence(chart, coded, text)


def _lately_operated(chart: Chart) -> bool:
    """The survival service judges what an operation has ended, and the report adds its alerts."""
    done = chart.operations("amputation", "major_amputation", "revascularisation")
    return bool(done) and chart.within(done[-1].time, _ACTIVE_LASTS + CONFIRMATION)
