"""Codes that go on being sent after an operation or healing has ended what they stand for."""

from datetime import datetime, timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Diagnosis, Encounter
from footwatch.chart.wounds import CONFIRMATION, VISIT_GAP
from footwatch_survival.signs import same_foot

_LED_TO_IT = timedelta(days=180)


def carried_past(
    chart: Chart, diagnosis: Diagnosis, concept: str, operated: datetime, well: list[datetime]
) -> bool:
    """Whether it repeats a code from before the operation, with no sign of being new.

    The copies must run on from the operation, or from a test since then that was `well`.
    """
    coded, side = diagnosis.time, diagnosis.site.side
    if (
        not coded
        or (diagnosis.onset and not diagnosis.quote)
        or _comes_back_ill(chart, diagnosis, operated)
    ):
        return False
    others = [*chart.diagnoses(concept), *(m for m in chart.mentions if concept in m.concepts)]
    times = [d.time for d in others if d.time and same_foot(d.site.side, side)]
    if not any(operated - _LED_TO_IT <= time <= operated for time in times):
        return False
    last = max([operated, *(time for time in well if time <= coded)])
    for time in sorted(time for time in times if last < time < coded):
        last = time if time - last <= VISIT_GAP else last
    return coded - last <= VISIT_GAP


def healed_over(chart: Chart, diagnosis: Diagnosis) -> bool:
    """Whether the foot's wounds have all healed since, which they do not over an infection."""
    here = [wound for wound in chart.wounds if same_foot(wound.site.side, diagnosis.site.side)]
    if not (coded := diagnosis.time) or any(map(chart.is_current, here)):
        return False
    return any(
        wound.closed
        and wound.began
        and wound.began - CONFIRMATION <= coded <= wound.closed - CONFIRMATION
        and wound.site.could_be(diagnosis.site)
        and (wound.site.side or not diagnosis.site.side)
        for wound in here
    )


def _comes_back_ill(chart: Chart, diagnosis: Diagnosis, operated: datetime) -> bool:
    """Whether it belongs to an emergency visit or an admission that began after the operation."""
    for visit in chart.facts(Encounter):
        if visit.setting != "other" and visit.time and visit.time > operated and diagnosis.time:
            same_day = chart.day(visit.time) == chart.day(diagnosis.time)
            if same_day or diagnosis.encounter == visit.resource:
                return True
    return False
