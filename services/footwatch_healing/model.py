"""The healing service's assessment: each wound's course, and the findings about it."""

from collections.abc import Sequence

from footwatch.chart.chart import Chart
from footwatch.findings import day_text
from footwatch.site import Site
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.healing_pb2 import AreaPoint, Healing, WoundCourse
from footwatch_healing.alerts import findings
from footwatch_healing.course import Course
from footwatch_healing.four_weeks import at_four_weeks
from footwatch_healing.settings import HealingSettings


class HealingModel:
    name = "healing"
    version = "rules-1"
    measures = ()

    def __init__(self, site: Site) -> None:
        self.settings = site.section("healing", HealingSettings)

    def assess(self, charts: Sequence[Chart]) -> list[Assessment]:
        return [self._assess(chart) for chart in charts]

    def _assess(self, chart: Chart) -> Assessment:
        courses = [Course(chart, wound) for wound in chart.wounds]
        return Assessment(
            healing=Healing(wounds=map(_describe, courses)),
            findings=[found for course in courses for found in findings(course, self.settings)],
        )


def _describe(course: Course) -> WoundCourse:
    chart, wound = course.chart, course.wound
    areas = sorted((area for series in course.series for area in series), key=lambda a: a.day)
    described = WoundCourse(
        id=wound.id,
        foot=wound.site.side or "",
        site=wound.site.label,
        status=course.status,
        began=day_text(chart, wound.began),
        last_seen=day_text(chart, wound.last_seen),
        ended=day_text(chart, wound.ended),
        areas=[
            AreaPoint(
                date=area.day.isoformat(),
                area_cm2=round(area.cm2, 3),
                method=area.method,
                resource=area.resources[0],
            )
            for area in areas
        ],
    )
    if latest := course.latest:
        described.area_cm2, described.area_method = round(latest.cm2, 3), latest.method
    if change := at_four_weeks(course.baselined):
        described.area_reduction_4w = round(change.reduction, 4)
    return described
