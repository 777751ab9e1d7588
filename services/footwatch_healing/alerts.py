"""The findings about one open wound."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from footwatch.findings import day_text, evidence, finding
from footwatch.v1.common_pb2 import Evidence, Finding
from footwatch_healing.areas import PHOTO, RULER, TRACED, Area
from footwatch_healing.course import Course
from footwatch_healing.four_weeks import FOUR_WEEKS, Change, shortfall
from footwatch_healing.settings import HealingSettings

_HOW = {TRACED: "", RULER: " from length and width", PHOTO: " in a photo"}


def findings(course: Course, settings: HealingSettings) -> list[Finding]:
    rules = (_new_ulcer, _not_healing)
    return [found for rule in rules if course.current and (found := rule(course, settings))]


def _new_ulcer(course: Course, settings: HealingSettings) -> Finding | None:
    """First charted lately, which covers the patient who waited a month before coming."""
    chart, wound = course.chart, course.wound
    signs = [(d.time, evidence(chart, d, "Ulcer diagnosed")) for d in wound.diagnoses if d.time]
    signs += [(v.time, evidence(chart, v, "Wound assessed")) for v in wound.values[:1]]
    if wound.stump or not (signs and wound.began) or not course.is_recent(chart.day(wound.began)):
        return None
    charted, first = min(signs, key=lambda sign: sign[0])
    if not chart.within(charted, timedelta(days=settings.new_ulcer_days)):
        return None
    summary = f"New ulcer on the {wound.site.label}, since {day_text(chart, wound.began)}."
    return _about(course, "new_ulcer", summary, [first])


def _not_healing(course: Course, settings: HealingSettings) -> Finding | None:
    change = shortfall(course.baselined, settings)
    if change is None or not course.is_recent(change.after.day):
        return None
    summary = f"The {course.wound.site.label} wound is {_in_words(change)}"
    if change.days < settings.stalled_days:
        summary += f"; {settings.four_week_reduction:.0%} smaller is expected by four weeks"
    # One step for each further four weeks without progress.
    severity = max(1, change.days // FOUR_WEEKS)
    return _about(course, "not_healing", f"{summary}.", _areas(change), severity)


def _about(
    course: Course, kind: str, summary: str, shown: Iterable[Evidence], severity: int = 0
) -> Finding:
    wound = course.wound
    return finding(kind, summary, shown, foot=wound.site.side, wound=wound.id, severity=severity)


def _in_words(change: Change) -> str:
    share = f"{abs(change.reduction):.0%}"
    size = "smaller" if change.reduction > 0 else "larger"
    return f"{'unchanged' if share == '0%' else f'{share} {size}'} after {change.days} days"


def _areas(change: Change) -> Iterator[Evidence]:
    for area in (change.before, change.after):
        for resource in area.resources:
            yield Evidence(resource=resource, text=_area_text(area), date=area.day.isoformat())


def _area_text(area: Area) -> str:
    return f"Area {area.cm2:.3g} cm²{_HOW[area.method]}"
