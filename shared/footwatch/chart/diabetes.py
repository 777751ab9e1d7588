"""Diabetes that no diagnosis states, but that HbA1c, drugs or a note make probable.

The rule follows SUPREME-DM (Nichols et al., Prev Chronic Dis 2012;9:E110).
"""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import TYPE_CHECKING

from footwatch.chart.facts import Diagnosis, Encounter, Treatment
from footwatch.chart.values import Measured
from footwatch.chart.wounds import DAY

if TYPE_CHECKING:
    from footwatch.chart.chart import Chart

DIAGNOSTIC_HBA1C = 6.5
# Nothing but diabetes gives this, and a foot cannot wait for the second test.
_UNMISTAKABLE_HBA1C = 8.0
_ENOUGH_ALONE = ("insulin", "sulfonylurea")
_TWO_WITHIN = timedelta(days=730)
_PREGNANCY = timedelta(days=280)
# A stay whose end was never recorded is taken to be over after this long.
_LONGEST_STAY = timedelta(days=30)


def probable_diabetes(chart: "Chart") -> str:
    """What makes it probable, in words. Empty if nothing does."""
    if any("diabetes" in mention.concepts for mention in chart.mentions):
        return "a note"
    tests = [v for v in chart.series("hba1c") if v.value and not v.below(DIAGNOSTIC_HBA1C)]
    tests = [v for v in tests if v.bound not in ("<", "<=") and not _in_pregnancy(chart, v.time)]
    drugs = [
        drug
        for drug in chart.treatments(*_ENOUGH_ALONE, "diabetes_drug", "shared_diabetes_drug")
        if not _in_hospital(chart, drug) and not _in_pregnancy(chart, drug.time)
    ]
    for name in _ENOUGH_ALONE:
        if any(name in drug.concepts for drug in drugs):
            return "insulin" if name == "insulin" else "a sulfonylurea"
    if any(not test.below(_UNMISTAKABLE_HBA1C) for test in tests):
        return "HbA1c"
    events: list[Measured | Treatment | Diagnosis] = [*tests, *drugs, *chart.diagnoses("diabetes")]
    dated = sorted((event.time, _kind(event)) for event in events if event.time)
    for (earlier, one), (later, other) in pairwise(dated):
        alike = one == other and (one == _SHARED or chart.day(earlier) == chart.day(later))
        if later - earlier <= _TWO_WITHIN and not alike:
            return " and ".join(sorted({one, other}))
    return ""


# Metformin and the like are given for other illnesses too, so they never count twice.
_SHARED = "a glucose-lowering drug"


def _kind(event: Measured | Treatment | Diagnosis) -> str:
    if isinstance(event, Treatment):
        return "a diabetes drug" if "diabetes_drug" in event.concepts else _SHARED
    return "HbA1c" if isinstance(event, Measured) else "a provisional diagnosis"


def _in_pregnancy(chart: "Chart", time: datetime | None) -> bool:
    return any(
        time is None or (d.time is not None and abs(time - d.time) <= _PREGNANCY)
        for d in chart.diagnoses("pregnancy")
    )


def _in_hospital(chart: "Chart", drug: Treatment) -> bool:
    """A hospital gives insulin for high potassium, with steroids and in critical illness."""
    if drug.in_hospital is not None:
        return drug.in_hospital
    for visit in chart.facts(Encounter):
        if drug.encounter == visit.resource:
            # Some senders class a planned admission as ambulatory.
            overnight = visit.time and visit.end and visit.end - visit.time > DAY
            return visit.setting != "other" or bool(overnight)
    return any(
        visit.setting != "other"
        and visit.time
        and drug.time
        and visit.time <= drug.time <= (visit.end or visit.time + _stay(visit))
        for visit in chart.facts(Encounter)
    )


def _stay(visit: Encounter) -> timedelta:
    return _LONGEST_STAY if visit.setting == "inpatient" else timedelta(days=1)
