"""The findings `limb_threat` and `active_foot_problem`: at most one of each for a foot."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from footwatch.chart.facts import Diagnosis, Side
from footwatch.findings import evidence, finding
from footwatch.v1.common_pb2 import Finding
from footwatch.v1.survival_pb2 import WoundGrade
from footwatch_survival.examination import Depth, Examination
from footwatch_survival.limbs import Limbs, same_foot
from footwatch_survival.signs import Sign, distinct

# With or without an ulcer: (concept, wording, severity).
_ALWAYS = (("acute_limb_ischaemia", "acute limb ischaemia", 4), ("gangrene", "gangrene", 3))
# These codes may not say where. They count on a foot, or beside an ulcer.
_DEEP = (
    ("osteomyelitis", "bone infection", 2),
    ("foot_abscess", "foot abscess", 2),
    ("deep_infection", "deep infection", 3),
)
_ACTIVE = (
    ("foot_infection", "foot infection", 2),
    ("rest_pain", "rest pain", 3),
    ("critical_ischaemia", "critical ischaemia", 3),
)
_CODED = {concept for concept, _, _ in (*_ALWAYS, *_DEEP, *_ACTIVE)}


def foot_findings(
    limbs: Limbs, wounds: Sequence[Examination], grades: Sequence[WoundGrade]
) -> list[Finding]:
    if not wounds and limbs.concepts.isdisjoint(_CODED):
        return []
    threats = [*_coded_threats(limbs), *(s for wound in wounds for s in _wound_threats(wound))]
    problems = [_coded(limbs, d, *rule[1:]) for rule in _ACTIVE for d in limbs.standing(rule[0])]
    for wound, grade in zip(wounds, grades, strict=True):
        problems += _wound_problems(wound, grade)
    found = _by_foot("limb_threat", threats, limbs)
    # One emergency for a foot is enough: an urgent alert beside it would only add noise.
    covered = {threat.foot for threat in found}
    lesser = _by_foot("active_foot_problem", problems, limbs)
    return found + [problem for problem in lesser if problem.foot not in covered]


def _coded(limbs: Limbs, diagnosis: Diagnosis, text: str, severity: int) -> Sign:
    text = f"suspected {text}" if diagnosis.suspected else text
    shown = [evidence(limbs.chart, diagnosis, text.capitalize())]
    return Sign(text, shown, diagnosis.site.side, severity)


def _with(sign: Sign, illness: Sign) -> Sign:
    text, shown = f"{sign.text} with {illness.text}", sign.evidence + illness.evidence
    return Sign(text, shown, sign.side, sign.severity + illness.severity, illness.expires)


def _coded_threats(limbs: Limbs) -> Iterator[Sign]:
    for concept, text, severity in _ALWAYS:
        yield from (_coded(limbs, d, text, severity) for d in limbs.standing(concept))
    for concept, text, severity in _DEEP:
        for d in limbs.standing(concept):
            beside = any(same_foot(d.site.side, w.site.side) for w in limbs.chart.current_wounds)
            if d.site.on_foot or "foot_joint_infection" in d.concepts or beside:
                yield _coded(limbs, d, text, severity)
    for d in limbs.standing("foot_infection"):
        if limbs.sepsis:
            yield _with(_coded(limbs, d, "foot infection", 1), limbs.sepsis)


def _wound_threats(seen: Examination) -> Iterator[Sign]:
    limbs, wound = seen.limbs, seen.wound
    named = seen.cite(wound.diagnoses or wound.values, f"Ulcer of the {wound.site.label}")
    ulcer = Sign("ulcer", named, seen.side)
    yield from (_with(ulcer, illness) for illness in (limbs.fever, limbs.sepsis) if illness)
    flow = limbs.perfusion(seen.side)
    if flow.low >= limbs.settings.threat_ischaemia_grade:
        text = "severe ischaemia" if flow.low == 3 else "limb ischaemia"
        yield _with(ulcer, Sign(text, flow.evidence, severity=1 + (flow.low == 3)))
    elif coded := limbs.ischaemic_diagnoses(wound):
        yield _with(ulcer, Sign("limb ischaemia", seen.cite(coded, "Ischaemia"), severity=1))
    if seen.bone_exposed and not seen.bone_infection:
        text = "bone or joint exposed, so infection there is suspected"
        yield _with(ulcer, Sign(text, seen.depth.evidence, severity=1))
    elif seen.infection.low >= 3 and seen.depth.low >= Depth.MUSCLE and not seen.deep_infection:
        yield _with(ulcer, Sign("deep infection", seen.infection.evidence, severity=2))
    elif seen.infection.low == 4 and not limbs.sepsis:
        yield _with(ulcer, Sign("severe infection", seen.infection.evidence, severity=2))


def _wound_problems(seen: Examination, grade: WoundGrade) -> Iterator[Sign]:
    if seen.infection.low >= 2:
        yield Sign("foot infection", seen.infection.evidence, seen.side, seen.infection.low)
    if (stage := grade.wifi_stage_at_least) >= seen.limbs.settings.active_wifi_stage:
        text = f"WIfI stage {stage}" + ("" if grade.HasField("wifi_stage") else " or worse")
        yield Sign(text, list(grade.grounds["wifi"].evidence), seen.side, stage)


def _by_foot(kind: str, signs: list[Sign], limbs: Limbs) -> list[Finding]:
    wounds = limbs.chart.current_wounds
    # A sign with no side belongs to the one foot that is ill, if only one is.
    ill = {sign.side for sign in signs if sign.side} or {w.site.side for w in wounds if w.site.side}
    only = next(iter(ill)) if len(ill) == 1 else None
    feet: dict[Side | None, list[Sign]] = defaultdict(list)
    for sign in sorted(signs, key=lambda sign: -sign.severity):
        feet[sign.side or only].append(sign)
    found = []
    for side, here in feet.items():
        severities = {sign.text: sign.severity for sign in reversed(here)}
        summary = "; ".join(dict.fromkeys(sign.text for sign in here))
        ends = [sign.expires for sign in here if sign.expires]
        found.append(
            finding(
                kind,
                f"{side.capitalize()} foot: {summary}"
                if side
                else summary[0].upper() + summary[1:],
                distinct(item for sign in here for item in sign.evidence),
                foot=side,
                wound=next((w.id for w in wounds if w.site.side in (side, None)), None),
                severity=sum(severities.values()),
                expires=min(ends, default=None),
            )
        )
    return found
