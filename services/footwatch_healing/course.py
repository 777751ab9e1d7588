"""One wound's course, gathered from the chart."""

from datetime import date
from functools import cached_property

from footwatch.chart.chart import Chart
from footwatch.chart.wounds import Wound
from footwatch_healing.areas import Area, Series, area_series, leading
from footwatch_healing.four_weeks import from_baseline


class Course:
    def __init__(self, chart: Chart, wound: Wound) -> None:
        self.chart = chart
        self.wound = wound
        self.series = area_series(chart, wound)
        self.current = chart.is_current(wound) and not chart.dead

    @property
    def status(self) -> str:
        if self.wound.open:
            return "open" if self.chart.is_current(self.wound) else "unknown"
        return "healed" if self.wound.healed else "amputated"

    @property
    def latest(self) -> Area | None:
        series = leading(self.series)
        return series[-1] if series else None

    @cached_property
    def debrided(self) -> list[date]:
        """The days of the debridements that could have been of this wound."""
        return [
            self.chart.day(done.time)
            for done in self.chart.treatments("debridement")
            if done.time and done.site.could_be(self.wound.site)
        ]

    @cached_property
    def baselined(self) -> list[Series]:
        return list(filter(None, (from_baseline(series, self.debrided) for series in self.series)))

    def days_since(self, day: date) -> int:
        return (self.chart.today - day).days

    def is_recent(self, day: date) -> bool:
        return self.days_since(day) <= self.chart.site.wound_current_days
