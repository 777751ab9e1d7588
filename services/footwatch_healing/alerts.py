"""The findings about one open wound."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from footwatch.chart.identity import Record
from footwatch.findings import day_text, evidence, finding, sign
from footwatch.v1.common_pb2 import Evidence, Finding, Sign
from footwatch_healing.areas import LEAD_DAYS, PHOTO, RULER, TRACED, Area
from footwatch_healing.course import Course
from footwatch_healing.four_weeks import FOUR_WEEKS, Change, shortfall
from footwatch_healing.visits import STRUCTURES
from footwatch_healing.worsening import deeper_structure, greater_depth, growth

# Worsening is urgent news for this long after it was measured.
_WORSENING_DAYS = 28
_HOW = {TRACED: "", RULER: " from length and width", PHOTO: " in a photo"}


def findings(course: Course) -> list[Finding]:
    rules = (_new_ulcer, _worsening, _not_healing, _visit_overdue)
    return [found for rule in rules if (found := rule(course))]


def _new_ulcer(course: Course) -> Finding | None:
    """Goes by when the ulcer was first charted, since a patient may wait a month to come in."""
    chart, wound = course.chart, course.wound
    said = [(d.time, evidence(chart, d, "Ulcer diagnosed")) for d in wound.diagnoses if d.time]
    said += [(v.time, evidence(chart, v, "Wound assessed")) for v in wound.values[:1]]
    if wound.stump or not (said and wound.began) or not course.is_recent(chart.day(wound.began)):
        return None
    charted, first = min(said, key=lambda pair: pair[0])
    if not chart.within(charted, timedelta(days=course.settings.new_ulcer_days)):
        return None
    summary = f"New ulcer on the {wound.site.label}, since {day_text(chart, wound.began)}."
    found = _about(course, "new_ulcer", summary, [first])
    found.charted_by.extend(_charted_by(chart.record, first.resource))
    return found


def _charted_by(record: Record, resource: str) -> list[str]:
    """The authors of a resource, and the places that its encounter names."""
    charted = [fact for fact in record.facts if fact.resource == resource]
    visits = {fact.encounter for fact in charted}
    charted += [fact for fact in record.facts if fact.resource in visits]
    return sorted({author for fact in charted for author in fact.authors})


def _worsening(course: Course) -> Finding | None:
    signs: list[Sign] = []
    shown: list[Evidence] = []
    if (change := _growth(course)) and course.days_since(change.after.day) <= _WORSENING_DAYS:
        shown += _areas(change)
        # One step, and one more for each doubling.
        signs.append(_area_sign("larger", change, 1 + int(math.log2(1 - change.reduction))))
    exposed = deeper_structure(course.structures)
    sounded = greater_depth(course.visits, course.debrided, course.settings.deeper_cm)
    for name, depths in (("deeper_structure", exposed), ("deeper", sounded)):
        if depths and course.days_since(depths[1].day) <= _WORSENING_DAYS:
            pair = [
                Evidence(resource=d.resource, text=f"Wound {d.text}", date=d.day.isoformat())
                for d in depths
            ]
            shown += pair
            text = f"now {depths[1].text} (it was {depths[0].text})"
            level = STRUCTURES.index(course.structures[-1][1]) if depths is exposed else 1
            signs.append(sign(name, text, pair, level=level, measurements=pair[1:]))
    summary = f"The {course.wound.site.label} wound is {' and '.join(s.text for s in signs)}."
    severity = sum(each.level for each in signs)
    return _about(course, "worsening", summary, shown, severity, signs) if signs else None


def _growth(course: Course) -> Change | None:
    """A less trusted method is used only if its measurement is newer than the others'."""
    changes, newest = [], date.min
    for path in course.paths.values():
        if path and path[-1].area.day > newest:
            newest = path[-1].area.day
            changes.append(growth(path, course.settings.worsening_threshold))
    standing = (c for c in changes if c and (newest - c.after.day).days <= LEAD_DAYS)
    return next(standing, None)


def _visit_overdue(course: Course) -> Finding | None:
    if course.last_examined is None:
        return None
    day, resource = course.last_examined
    waited, limit = course.days_since(day), course.settings.visit_overdue_days
    if waited <= limit:
        return None
    summary = f"The open {course.wound.site.label} wound has not been seen since {day}."
    last = Evidence(resource=resource, text="Last charted", date=day.isoformat())
    return _about(course, "visit_overdue", summary, [last], 1 if waited <= 2 * limit else 2)


def _not_healing(course: Course) -> Finding | None:
    settings = course.settings
    change = shortfall(course.baselined, settings)
    if change is None or not course.is_recent(change.after.day):
        return None
    summary = f"The {course.wound.site.label} wound is {_in_words(change)}"
    if change.days < settings.stalled_days:
        summary += f"; {settings.four_week_reduction:.0%} smaller is expected by four weeks"
    # One step for each further four weeks without progress.
    severity = max(1, change.days // FOUR_WEEKS)
    stalled = _area_sign("not_healing", change, severity)
    return _about(course, "not_healing", f"{summary}.", _areas(change), severity, [stalled])


def _about(
    course: Course,
    kind: str,
    summary: str,
    shown: Iterable[Evidence],
    severity: int = 0,
    signs: Sequence[Sign] = (),
) -> Finding:
    wound = course.wound
    return finding(
        kind, summary, shown, foot=wound.site.side, wound=wound.id, severity=severity, signs=signs
    )


def _area_sign(name: str, change: Change, level: int) -> Sign:
    shown = list(_areas(change))
    latest = [item for item in shown if item.resource in change.after.resources]
    return sign(name, _in_words(change), shown, level=level, measurements=latest)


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
