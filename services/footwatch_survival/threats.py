"""The findings `limb_threat` and `active_foot_problem`: at most one of each for a foot."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from footwatch.chart.facts import Diagnosis, Side
from footwatch.findings import evidence, finding
from footwatch.v1.common_pb2 import Evidence, Finding
from footwatch.v1.survival_pb2 import WoundGrade
from footwatch_survival.examination import Depth, Examination
from footwatch_survival.limbs import Limbs, same_foot
from footwatch_survival.reported import REPORTED_FEVER, reported
from footwatch_survival.signs import (
    CONFIRMED,
    SUSPECTED,
    Sign,
    as_messages,
    before_newest,
    distinct,
    newest,
)
from footwatch_survival.wifi import ISCHAEMIA_LIMITS

# With or without an ulcer: (concept, wording, severity).
_ALWAYS = (("acute_limb_ischaemia", "acute limb ischaemia", 4), ("gangrene", "gangrene", 3))
# These codes may not say where. They count on a foot, or beside an ulcer.
_DEEP = (
    ("osteomyelitis", "bone infection", 2),
    ("foot_abscess", "foot abscess", 2),
    ("deep_infection", "deep infection", 3),
)
_ACTIVE = (
    ("rest_pain", "rest pain", 3),
    ("critical_ischaemia", "critical ischaemia", 3),
)
_INFECTIONS = ("foot_infection", "lower_limb_cellulitis")
_CODED = {concept for concept, _, _ in (*_ALWAYS, *_DEEP, *_ACTIVE)}.union(_INFECTIONS)
# A pressure from further back than this, that is sent late, is history and not news.
_LATE_RESULT = timedelta(days=7)

# Signs that call for an alert together, such as an ulcer and a fever. The first has the side.
Problem = tuple[Sign, ...]


def foot_findings(
    limbs: Limbs, wounds: Sequence[Examination], grades: Sequence[WoundGrade]
) -> list[Finding]:
    from_home = list(_reported_threats(limbs, wounds))
    if not wounds and not from_home and limbs.concepts.isdisjoint(_CODED):
        return []
    illness = limbs.illness
    threats = [*_coded_threats(limbs, illness), *from_home]
    problems: list[Problem] = [(sign,) for sign in _foot_infections(limbs, 2)]
    problems += [(_coded(limbs, d, *rule),) for rule in _ACTIVE for d in limbs.standing(rule[0])]
    for wound, grade in zip(wounds, grades, strict=True):
        threats += _wound_threats(wound, illness)
        problems += ((sign,) for sign in _wound_problems(wound, grade))
    threatened, lesser = _by_foot(threats, limbs), _by_foot(problems, limbs)
    # One alert for a foot is enough. An emergency carries the lesser signs, and those of illness,
    # so that a new one is still heard of after the emergency has been closed.
    found = [
        _finding("limb_threat", limbs, side, here, illness, lesser.pop(side, []))
        for side, here in threatened.items()
    ]
    return found + [_finding("active_foot_problem", limbs, *foot) for foot in lesser.items()]


def _coded(limbs: Limbs, diagnosis: Diagnosis, concept: str, text: str, severity: int) -> Sign:
    text = f"suspected {text}" if diagnosis.suspected else text
    return Sign(
        concept,
        text,
        [evidence(limbs.chart, diagnosis, text.capitalize())],
        diagnosis.site.side,
        severity,
        level=SUSPECTED if diagnosis.suspected else CONFIRMED,
        site=diagnosis.site,
        until=limbs.stands_until(diagnosis, concept),
    )


def _measured(
    limbs: Limbs, name: str, text: str, shown: list[Evidence], severity: int, days: int
) -> Sign:
    """It may count for `days` after the oldest of its evidence, and no sooner grows too old."""
    dates = [date.fromisoformat(item.date) for item in shown if item.date]
    oldest = datetime.combine(min(dates), time.min, limbs.chart.site.timezone) if dates else None
    until = oldest and limbs.chart.window_end(oldest, timedelta(days))
    return Sign(name, text, shown, severity=severity, measurements=shown, until=until)


def _ulcer(seen: Examination) -> Sign:
    wound = seen.wound
    named = seen.cite(wound.diagnoses or wound.values, f"Ulcer of the {wound.site.label}")
    until = seen.chart.current_until(wound)
    return Sign("ulcer", "ulcer", named, seen.side, site=wound.site, until=until)


def _coded_threats(limbs: Limbs, illness: list[Sign]) -> Iterator[Problem]:
    for rule in _ALWAYS:
        yield from ((_coded(limbs, d, *rule),) for d in limbs.standing(rule[0]))
    gangrene = limbs.standing("gangrene")
    for d in gangrene:
        # Gas in a foot that already had gangrene is a turn for the worse.
        others = (o for o in gangrene if "gas_gangrene" not in o.concepts)
        if "gas_gangrene" in d.concepts and any(_precedes(other, d) for other in others):
            sign = _coded(limbs, d, "gangrene", "gas gangrene", 0)
            yield (replace(sign, name="gas_gangrene"),)
    for rule in _DEEP:
        for d in limbs.standing(rule[0]):
            beside = any(same_foot(d.site.side, w.site.side) for w in limbs.chart.current_wounds)
            if d.site.on_foot or "foot_joint_infection" in d.concepts or beside:
                yield (_coded(limbs, d, *rule),)
    for infection in _foot_infections(limbs, 1):
        yield from ((infection, sign) for sign in illness)


def _foot_infections(limbs: Limbs, severity: int) -> Iterator[Sign]:
    """A code for cellulitis of the leg counts if its site is the foot."""
    for concept in _INFECTIONS:
        for d in limbs.standing(concept):
            if concept == "foot_infection" or d.site.on_foot:
                sign = _coded(limbs, d, concept, "foot infection", severity)
                yield replace(sign, name="foot_infection")


def _precedes(one: Diagnosis, other: Diagnosis) -> bool:
    earlier = bool(one.time and other.time and one.time <= other.time)
    return earlier and same_foot(one.site.side, other.site.side)


def _reported_threats(limbs: Limbs, wounds: Sequence[Examination]) -> Iterator[Problem]:
    for sign, new_wound in reported(limbs.chart, limbs.settings):
        if beside := [seen for seen in wounds if same_foot(seen.side, sign.side)]:
            yield from ((_ulcer(seen), sign) for seen in beside)
        elif new_wound:
            yield new_wound, sign
        elif sign.name == REPORTED_FEVER:
            # A fever belongs to no foot, whichever one the photo is of.
            yield from ((_ulcer(seen), sign) for seen in wounds)
            yield from ((infection, sign) for infection in _foot_infections(limbs, 1))
        elif wounds:
            yield (sign,)


def _wound_threats(seen: Examination, illness: list[Sign]) -> Iterator[Problem]:
    ulcer = _ulcer(seen)
    return ((ulcer, sign) for sign in (*illness, _ischaemia(seen), _depth(seen)) if sign)


def _ischaemia(seen: Examination) -> Sign | None:
    limbs, settings = seen.limbs, seen.limbs.settings
    flow = limbs.perfusion(seen.side)
    if flow.low >= settings.threat_ischaemia_grade:
        text, severity = ("severe ischaemia", 2) if flow.low == 3 else ("limb ischaemia", 1)
        sign = _measured(limbs, "ischaemia", text, flow.evidence, severity, settings.perfusion_days)
        low = [
            value
            for measure, limits in ISCHAEMIA_LIMITS.items()
            for value in seen.chart.series(measure)
            if same_foot(value.site.side, seen.side)
            and value.below(limits[settings.threat_ischaemia_grade - 1])
        ]
        tests = newest(low, seen.chart.now)
        earlier = before_newest(low, seen.chart.now)
        lately = [v for v in low if tests and tests[0].time - v.time <= _LATE_RESULT]
        # The lowest of each measure comes last, and so is kept.
        worst = dict(sorted((v.measure, -(v.value or 0)) for v in lately))
        return replace(sign, level=flow.low, measurements=tests, earlier=earlier, worst=worst)
    if coded := limbs.ischaemic_diagnoses(seen.wound):
        # A code for the ulcer itself stands as long as the ulcer does.
        ends = (
            limbs.stands_until(coded[-1], concept)
            for concept in ("critical_ischaemia", "rest_pain")
            if coded[-1] in limbs.standing(concept)
        )
        shown = seen.cite(coded, "Ischaemia")
        return Sign("ischaemia", "limb ischaemia", shown, severity=1, until=max(ends, default=None))
    return None


def _depth(seen: Examination) -> Sign | None:
    limbs, infection, days = seen.limbs, seen.infection, seen.limbs.settings.infection_days
    if seen.bone_exposed and not seen.bone_infection:
        text = "bone or joint exposed, so infection there is suspected"
        days = limbs.settings.lasting_threat_days
        sign = _measured(limbs, "exposed_bone", text, seen.depth.evidence, 1, days)
    elif infection.low >= 3 and seen.depth.low >= Depth.MUSCLE and not seen.deep_infection:
        sign = _measured(limbs, "deep_infection", "deep infection", infection.evidence, 2, days)
    elif infection.low == 4 and not limbs.sepsis:
        sign = _measured(limbs, "severe_infection", "severe infection", infection.evidence, 2, days)
    else:
        return None
    return replace(sign, site=seen.wound.site)


def _wound_problems(seen: Examination, grade: WoundGrade) -> Iterator[Sign]:
    if (level := seen.infection.low) >= 2:
        shown = seen.infection.evidence
        yield Sign(
            "foot_infection", "foot infection", shown, seen.side, level, level, measurements=shown
        )
    if (stage := grade.wifi_stage_at_least) >= seen.limbs.settings.active_wifi_stage:
        text = f"WIfI stage {stage}" + ("" if grade.HasField("wifi_stage") else " or worse")
        yield Sign("wifi", text, list(grade.grounds["wifi"].evidence), seen.side, stage, stage)


def _by_foot(problems: list[Problem], limbs: Limbs) -> dict[Side | None, list[Problem]]:
    """Each foot's problems, the worst first."""
    wounds = limbs.chart.current_wounds
    # A problem with no side belongs to the one foot that is ill, if only one is.
    ill = {p[0].side for p in problems if p[0].side} or {w.site.side for w in wounds if w.site.side}
    only = next(iter(ill)) if len(ill) == 1 else None
    feet: dict[Side | None, list[Problem]] = defaultdict(list)
    for problem in sorted(problems, key=_severity, reverse=True):
        feet[problem[0].side or only].append(problem)
    return feet


def _severity(problem: Problem) -> int:
    return sum(sign.severity for sign in problem)


def _finding(
    kind: str,
    limbs: Limbs,
    side: Side | None,
    problems: list[Problem],
    illness: Sequence[Sign] = (),
    lesser: Sequence[Problem] = (),
) -> Finding:
    severities: dict[str, int] = {}
    for problem in problems:
        severities.setdefault(" with ".join(sign.text for sign in problem), _severity(problem))
    signs = [sign for problem in problems for sign in problem]
    said = {sign.text for sign in signs}
    unsaid = [sign for sign in illness if sign.text not in said]
    cited = {item.resource for sign in (*signs, *unsaid) for item in sign.evidence}
    # A WIfI stage, and an infection that is known only from these signs, add nothing to them.
    carried = [
        replace(sign, until=None)
        for (sign,) in lesser
        if sign.name != "wifi" and not cited.issuperset(item.resource for item in sign.evidence)
    ]
    besides = [*unsaid, *carried]
    more = dict.fromkeys(sign.text for sign in besides if sign.text not in said)
    summary = "; ".join([*severities, *more])
    return finding(
        kind,
        f"{side.capitalize()} foot: {summary}" if side else summary[0].upper() + summary[1:],
        distinct(item for sign in (*signs, *besides) for item in sign.evidence),
        foot=side,
        wound=next((w.id for w in limbs.chart.current_wounds if w.site.side in (side, None)), None),
        severity=sum(severities.values()),
        expires=min((sign.expires for sign in (*signs, *unsaid) if sign.expires), default=None),
        signs=as_messages([*problems, *((sign,) for sign in besides)]),
    )
