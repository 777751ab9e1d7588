"""One wound's course, gathered from the chart."""

from datetime import date, timedelta
from functools import cached_property

from footwatch.chart.wounds import CONFIRMATION, Wound
from footwatch.clinical.profile import Profile
from footwatch_healing.areas import Area, Series, area_series, leading
from footwatch_healing.background import Background
from footwatch_healing.four_weeks import from_baseline
from footwatch_healing.margolis import LARGE_CM2, OLD_DAYS, MargolisItems
from footwatch_healing.path import Estimate, follow
from footwatch_healing.settings import HealingSettings
from footwatch_healing.visits import STRUCTURES, Visit, visits_of

_CODED_DEPTHS = {f"ulcer_to_{name}": name for name in ("skin", "fat", "muscle", "bone")}
_SEVERE = ("osteomyelitis", "foot_abscess", "gangrene")


class Course:
    def __init__(self, background: Background, wound: Wound, settings: HealingSettings) -> None:
        self.chart = chart = background.chart
        self.wound = wound
        self.settings = settings
        self.current = chart.is_open(wound) and not chart.dead
        self.debrided = background.debridements(wound.site).days
        self.series = area_series(background, wound)
        self._background = background

    @property
    def status(self) -> str:
        if self.wound.healed:
            return "healed"
        if self.wound.amputated:
            return "amputated"
        return "open" if self.chart.is_open(self.wound) else "unknown"

    @property
    def latest(self) -> Area | None:
        series = leading(self.series)
        return series[-1] if series else None

    @cached_property
    def baselined(self) -> list[Series]:
        return list(filter(None, map(from_baseline, self.series)))

    @cached_property
    def visits(self) -> list[Visit]:
        return visits_of(self.chart, self.wound, self.series, set(self.debrided))

    @cached_property
    def paths(self) -> dict[str, list[Estimate]]:
        """By method of measuring."""
        prior = self.margolis.healed_by_20_weeks
        return {
            series[0].method: follow(series, self.settings.error_of(series[0].method), prior)
            for series in self.series
        }

    @property
    def profile(self) -> Profile:
        return self._background.profile

    @cached_property
    def margolis(self) -> MargolisItems:
        first = min((series[0] for series in self.series), key=lambda a: a.day, default=None)
        if first is None:
            return MargolisItems(None, None, None)
        waited = self.days_old(first.day)
        by = first.day + CONFIRMATION
        depths = [STRUCTURES.index(name) for day, name, _ in self.structures if day <= by]
        return MargolisItems(
            old=None if waited is None else waited > OLD_DAYS,
            large=first.cm2 > LARGE_CM2,
            deep=max(depths) >= STRUCTURES.index("muscle") if depths else None,
        )

    @cached_property
    def structures(self) -> list[tuple[date, str, str]]:
        """(day, structure, resource) for each time that its depth was charted or coded."""
        day = self.chart.day
        charted = [
            (day(value.time), value.answer, value.resource)
            for value in self.wound.series("wound_structure")
            if value.answer
        ]
        coded = [
            (day(diagnosis.time), _CODED_DEPTHS[concept], diagnosis.resource)
            for diagnosis in self.wound.diagnoses
            for concept in diagnosis.concepts & _CODED_DEPTHS.keys()
            if diagnosis.time
        ]
        return sorted(charted + coded, key=lambda seen: (seen[0], STRUCTURES.index(seen[1])))

    @cached_property
    def severe(self) -> bool | None:
        """Wagner 3 to 5. Unknown until somebody says how deep the wound is."""
        since = (self.wound.began or self.chart.now) - CONFIRMATION
        window = timedelta(days=(self.chart.now - since).days)
        found = (d for concept in _SEVERE for d in self.chart.current(concept, window))
        if any(d.site.could_be(self.wound.site) and not d.suspected for d in found):
            return True
        return self.structures[-1][1] == "bone" if self.structures else None

    @cached_property
    def last_examined(self) -> tuple[date, str] | None:
        """The day and resource of the latest sign that a clinician saw it."""
        from_home = self._background.home_photos
        signs = [(v.time, v.resource) for v in self.wound.values if v.resource not in from_home]
        signs += [(d.time, d.resource) for d in self.wound.diagnoses if d.time]
        if not signs:
            return None
        time, resource = max(signs)
        # A code too vague to tell this wound from another still shows that the foot was seen.
        coded = self._background.ulcer_coded(self.wound.site)
        return max([self.chart.day(max([time, *coded])), *self.debrided[-1:]]), resource

    def days_old(self, day: date) -> int | None:
        """None unless the record gives an onset, or already shows that the wound is old."""
        if self.wound.began is None:
            return None
        days = max(0, (day - self.chart.day(self.wound.began)).days)
        dated = self.wound.stump or any(diagnosis.onset for diagnosis in self.wound.diagnoses)
        return days if dated or days > OLD_DAYS else None

    def days_since(self, day: date) -> int:
        return (self.chart.today - day).days

    def is_recent(self, day: date) -> bool:
        return self.days_since(day) <= self.chart.site.wound_current_days
