"""Whether a recorded death is to be believed. It ends every alert, so a doubtful one does not."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from footwatch.chart.facts import Diagnosis, Encounter, Fact, Person, Photo, Result, Treatment
from footwatch.chart.identity import retired_keys
from footwatch.chart.placeholders import is_placeholder

if TYPE_CHECKING:
    from footwatch.chart.chart import Chart

# A death may be a date with no hour, and the last observations may be charted late.
_LAST_CARE = timedelta(days=2)
# Laboratory results, discharge codes and bills go on arriving for months.
_PAPERWORK = timedelta(days=180)
_VITAL_SIGNS = {"temperature", "heart_rate", "respiratory_rate"}


@dataclass
class Death:
    believed: bool = False
    time: datetime | None = None
    # (resource, reason) for each report that a person must check.
    doubts: list[tuple[str, str]] = field(default_factory=list)


def judge_death(chart: "Chart") -> Death:
    reports = [person for person in chart.facts(Person) if person.dead or person.doubted_death]
    if not reports:
        return Death()
    evidence = _Evidence(chart)
    judged = [(report, evidence.against(report)) for report in reports if evidence.is_due(report)]
    if believed := [report for report, doubt in judged if doubt is None]:
        return Death(True, max(filter(None, (report.died for report in believed)), default=None))
    ask = "so the patient counts as alive; check whether they have died"
    return Death(doubts=[(report.resource, f"{doubt}, {ask}") for report, doubt in judged])


class _Evidence:
    def __init__(self, chart: "Chart") -> None:
        self._chart = chart
        people = chart.facts(Person)
        self._retired = retired_keys(chart.record.patient, people)
        self._denials = [p for p in people if p.alive and p.patient not in self._retired]
        self._born = max(filter(None, (person.born for person in people)), default=None)

    def is_due(self, report: Person) -> bool:
        """Looking back at a past date, a later death is not a fault."""
        chart = self._chart
        return not report.died or report.died <= chart.horizon or chart.horizon > chart.now

    def against(self, report: Person) -> str | None:
        if not report.dead:
            return report.doubted_death
        if died := report.died:
            if is_placeholder(died):
                return "its date of death is a placeholder"
            if died > self._chart.horizon:
                return "its date of death is in the future"
            if self._born and self._chart.day(died) <= self._born:
                return "its date of death is not after the birth"
        latest = report.dead_by or died
        if report.patient in self._retired and self._outlived(latest):
            return "the death came with a merged record, and the other record disagrees"
        if latest and (sign := self._sign_of_life(latest)):
            return f"the death is followed by {sign.resource}"
        return None

    def _outlived(self, death: datetime | None) -> bool:
        """A merge may have joined two people, so anything later on the other record counts."""
        if self._denials:
            return True
        last = self._last_on_own_record
        return last is not None and (death is None or last > death + _LAST_CARE)

    @cached_property
    def _last_on_own_record(self) -> datetime | None:
        own = (f for f, _ in self._signs() if f.patient not in self._retired)
        return max((fact.time or self._chart.now for fact in own), default=None)

    def _sign_of_life(self, death: datetime) -> Fact | None:
        if self._last_sign and self._last_sign[0] > death:
            return self._last_sign[1]
        return None

    @cached_property
    def _last_sign(self) -> tuple[datetime, Fact] | None:
        """The time before which no death is credible, and the fact that shows it."""
        dated = [
            (time - lag, fact)
            for fact, lag in self._signs()
            if (time := (isinstance(fact, Diagnosis) and fact.onset) or fact.time)
        ]
        dated += [(p.alive_at - _LAST_CARE, p) for p in self._denials if p.alive_at]
        return max(dated, key=lambda sign: sign[0], default=None)

    def _signs(self) -> Iterator[tuple[Fact, timedelta]]:
        """Each fact of care, with how long after a real death it could still be dated."""
        chart = self._chart
        for visit in chart.facts(Encounter):
            # A stay that is sent with no start takes its message's time, which is after its end.
            in_order = not (visit.time and visit.end and visit.end < visit.time)
            yield visit, _LAST_CARE if visit.setting != "other" and in_order else _PAPERWORK
        at_the_bedside = _VITAL_SIGNS | chart.terms.wound_measures
        for result in chart.facts(Result):
            seen = any(r.measure in at_the_bedside and r.value for r in result.readings)
            yield result, _LAST_CARE if seen else _PAPERWORK
        for diagnosis in chart.facts(Diagnosis):
            # The onset of a visit's code is often just the day on which it was coded.
            yield diagnosis, _LAST_CARE if diagnosis.listed and diagnosis.onset else _PAPERWORK
        # Prescriptions renew themselves, and sessions are booked ahead.
        operations: list[Treatment] = chart.operations("amputation", "revascularisation")
        for fact in (*operations, *chart.facts(Photo)):
            yield fact, _LAST_CARE
