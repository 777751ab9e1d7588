"""For models of what befalls a patient within a year: when to predict, and what followed."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

import numpy as np

from footwatch.chart.chart import Chart
from footwatch.learning.features import Table, features
from footwatch.training.history import Timeline

LANDMARK_DAYS = 180
_YEAR = timedelta(days=365)
_FEWEST_KNOWN = 20


class FollowUp:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.whole = whole = timeline.latest()
        self._contacts = timeline.contacts()
        self.died = self.day(whole.died)
        self.last_day = self.died or max(self._contacts, default=date.min)

    def day(self, moment: datetime | None) -> date | None:
        return self.whole.day(moment) if moment else None

    def landmarks(self) -> Iterator[Chart]:
        """The chart as known at contacts half a year or more apart, while alive with diabetes."""
        if self.whole.dead and self.died is None:
            return
        last = date.min
        for day in self._contacts:
            if (day - last).days < LANDMARK_DAYS:
                continue
            unhealed = [
                diagnosis.resource
                for wound in self.whole.wounds
                if (self.day(wound.ended) or date.max) > day
                for diagnosis in wound.diagnoses
            ]
            charts = (chart for chart in self._timeline.on(day, unhealed) if chart.in_scope)
            chart = max(charts, key=lambda chart: len(chart.record.facts), default=None)
            if chart and not chart.dead:
                last = day
                yield chart

    def within_a_year(self, day: date, event: date | None) -> float | None:
        """None if the record stops too soon, or the patient was lost before the year was out."""
        if day + _YEAR > self._timeline.until:
            return None
        if event and event <= day + _YEAR:
            return 1
        return 0 if self.died or self.last_day >= day + _YEAR else None


def informative(table: Table, names: Sequence[str]) -> list[str]:
    """The columns that this site records, and that vary."""
    known = (column[~np.isnan(column)] for column in features(table, names).T)
    counts = (np.unique(column, return_counts=True)[1] for column in known)
    return [
        name
        for name, count in zip(names, counts, strict=True)
        if count.sum() - count.max(initial=0) >= _FEWEST_KNOWN
    ]
