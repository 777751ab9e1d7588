"""What all of a chart's wounds have in common, worked out once however many there are."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from footwatch.chart.chart import Chart
from footwatch.chart.facts import BodySite, Photo, Result
from footwatch.clinical.profile import Profile, read_profile


@dataclass(frozen=True)
class Debridements:
    """Oldest first."""

    times: list[datetime]
    days: list[date]


class Background:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self._debridements: dict[BodySite, Debridements] = {}

    @cached_property
    def profile(self) -> Profile:
        return read_profile(self.chart)

    @cached_property
    def home_photos(self) -> set[str]:
        return {photo.resource for photo in self.chart.facts(Photo) if photo.from_home}

    @cached_property
    def measured_on(self) -> dict[str, tuple[str, ...]]:
        """By result, the photos that a clinician derived it from."""
        return {r.resource: r.derived_from for r in self.chart.facts(Result) if r.derived_from}

    def debridements(self, site: BodySite) -> Debridements:
        if site not in self._debridements:
            done = self.chart.treatments("debridement")
            times = [cut.time for cut in done if cut.time and cut.site.could_be(site)]
            self._debridements[site] = Debridements(times, list(map(self.chart.day, times)))
        return self._debridements[site]

    def ulcer_coded(self, site: BodySite) -> list[datetime]:
        """When an active ulcer was last coded at each place that could be this one."""
        return [time for place, time in self._last_coded.items() if place.could_be(site)]

    @cached_property
    def _last_coded(self) -> dict[BodySite, datetime]:
        return {d.site: d.time for d in self.chart.diagnoses("foot_ulcer") if d.time and d.active}
