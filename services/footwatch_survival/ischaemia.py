"""The signs that a wounded foot has too little blood."""

from dataclasses import replace
from datetime import datetime, timedelta

from footwatch.chart.facts import Side
from footwatch.chart.values import Measured
from footwatch.chart.wounds import Wound
from footwatch.clinical.feet import SIDES
from footwatch.findings import evidence
from footwatch_survival.limbs import Limbs
from footwatch_survival.signs import Sign, before_newest, measured_sign, newest, same_foot
from footwatch_survival.wifi import ISCHAEMIA_LIMITS

MEASURES = ("tbi", *ISCHAEMIA_LIMITS)
# A pressure from further back than this, that is sent late, is history and not news.
_LATE_RESULT = timedelta(days=7)
# A good pressure this close before the pulses were missed shows that they are only hard to feel.
_SAME_ILLNESS = timedelta(days=30)


def measured_ischaemia(limbs: Limbs, side: Side | None) -> Sign | None:
    settings, flow = limbs.settings, limbs.perfusion(side)
    if flow.low >= settings.threat_ischaemia_grade:
        grade = settings.threat_ischaemia_grade
        limits = {measure: each[grade - 1] for measure, each in ISCHAEMIA_LIMITS.items()}
        text, severity = ("severe ischaemia", 2) if flow.low == 3 else ("limb ischaemia", 1)
        shown, level = flow.evidence, flow.low
    elif index := _low_toe_index(limbs, side):
        limits, text, severity, level = {"tbi": settings.threat_tbi}, "limb ischaemia", 1, 2
        shown = [
            evidence(limbs.chart, index, f"Toe-brachial index {index.bound or ''}{index.value:g}")
        ]
    else:
        return None
    low = [
        value
        for measure, limit in limits.items()
        for value in limbs.chart.series(measure)
        if same_foot(value.site.side, side) and value.below(limit)
    ]
    tests, earlier = newest(low, limbs.chart.now), before_newest(low, limbs.chart.now)
    lately = [v for v in low if tests and tests[0].time - v.time <= _LATE_RESULT]
    # The lowest of each measure comes last, and so is kept.
    worst = dict(sorted((v.measure, -(v.value or 0)) for v in lately))
    sign = measured_sign(limbs.chart, "ischaemia", text, shown, severity, settings.perfusion_days)
    return replace(sign, level=level, measurements=tests, earlier=earlier, worst=worst)


def coded_ischaemia(limbs: Limbs, wound: Wound) -> Sign | None:
    if not (coded := limbs.ischaemic_diagnoses(wound)):
        return None
    # A code for the ulcer itself stands as long as the ulcer does.
    ends = (
        limbs.stands_until(coded[-1], concept)
        for concept in ("critical_ischaemia", "rest_pain")
        if coded[-1] in limbs.standing(concept)
    )
    shown = [evidence(limbs.chart, coded[-1], "Ischaemia")]
    return Sign("ischaemia", "limb ischaemia", shown, severity=1, until=max(ends, default=None))


def lost_pulse(limbs: Limbs, side: Side | None) -> tuple[Sign, bool] | None:
    """A pulse that is newly absent, and whether no other was felt in that foot."""
    chart, days = limbs.chart, limbs.settings.acute_ischaemia_days
    tests = [v for v in chart.series("pedal_pulse") if same_foot(v.site.side, side)]
    felt = {chart.day(v.time) for v in tests if v.answer != "absent"}
    missed = [v for v in tests if v.answer == "absent"]
    # It is new from the first of the examinations that have all missed a pulse.
    whole = max(felt - {chart.day(v.time) for v in missed}, default=None)
    since = [v for v in missed if whole is None or chart.day(v.time) > whole]
    pulseless = [v for v in since if not felt or chart.day(v.time) > max(felt)]
    for run, text in ((pulseless, "no pulse felt"), (since, "a newly absent pulse")):
        if run and chart.within(run[0].time, timedelta(days)):
            if _revascularised_since(limbs, run[-1]) or is_reassuring(limbs, side, run[0].time):
                return None
            shown = [evidence(chart, run[0], text.capitalize())]
            sign = measured_sign(chart, "absent_pulse", text, shown, 1, days)
            return replace(sign, side=side, level=1 + (run is pulseless)), run is pulseless
    return None


def is_reassuring(limbs: Limbs, side: Side | None, missed: datetime) -> bool:
    """Whether a pressure shows enough flow, at about the time when a pulse was missed or since."""
    indices = [v for each in _each(side) for v in limbs.latest_tests("tbi", each)]
    good = [v.time for v in indices if not v.below(limbs.settings.threat_tbi)]
    told = (e for e in limbs.chart.endings if "low_perfusion" in e.concepts)
    good += [e.time for e in told if e.time and same_foot(e.site.side, side)]
    return any(time >= missed - _SAME_ILLNESS for time in [*limbs.well_perfused(side), *good])


def _low_toe_index(limbs: Limbs, side: Side | None) -> Measured | None:
    """The toe's own pressure outranks an index that is no newer."""
    day = limbs.chart.day
    for each in _each(side):
        pressures = [v for v in limbs.latest_tests("toe_pressure", each) if v.site.side]
        for index in limbs.latest_tests("tbi", each):
            outranked = any(day(v.time) >= day(index.time) for v in pressures)
            if index.below(limbs.settings.threat_tbi) and not outranked:
                return index
    return None


def _revascularised_since(limbs: Limbs, test: Measured) -> bool:
    return not any(test in limbs.latest_tests("pedal_pulse", each) for each in SIDES)


def _each(side: Side | None) -> tuple[Side, ...]:
    return (side,) if side else SIDES
