"""What Footwatch would have raised over a site's history, by the rules that it runs live."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from footwatch.assessor import Assessor
from footwatch.training.history import Timeline
from footwatch_care.alerts.alert import Alert
from footwatch_care.alerts.matching import reconcile

# An alert warns of an amputation if it stood on any day this long before it.
WARNING = timedelta(days=90)
# Between contacts only the passing of time changes anything, and it is looked at this often.
_STEP_DAYS = 7


@dataclass(frozen=True)
class Amputation:
    patient: str
    resource: str
    day: date
    warned_by: list[str]


@dataclass
class LookBack:
    assessors: Sequence[Assessor]
    # None follows each patient from their own first contact.
    start: date | None
    patients: int = 0
    patient_weeks: float = 0
    raised: Counter[str] = field(default_factory=Counter)
    amputations: list[Amputation] = field(default_factory=list)

    def add(self, timeline: Timeline) -> None:
        if not timeline.days:
            return
        start = self.start or (timeline.contacts() or timeline.days)[0]
        # Alerts that already stood at the start are not counted as raised.
        first = max(timeline.days[0], start - WARNING)
        weekly = range(first.toordinal(), timeline.until.toordinal() + 1, _STEP_DAYS)
        days = {*map(date.fromordinal, weekly), start, timeline.until, *timeline.days}
        standing: dict[str, list[Alert]] = {a.model.name: [] for a in self.assessors}
        stood: list[tuple[date, Alert, str]] = []
        followed = []
        for day in sorted(day for day in days if first <= day <= timeline.until):
            charts = [chart for chart in timeline.on(day) if chart.in_scope and not chart.dead]
            if charts and day >= start:
                followed.append(day)
            for assessor in self.assessors:
                name = assessor.model.name
                findings = [
                    f
                    for assessment in assessor.assess(charts).values()
                    for f in assessment.findings
                ]
                changes = reconcile(
                    timeline.patient, name, findings, standing[name], 0, attended=False
                )
                new = [alert for alert, event in changes if event == "raised"]
                self.raised.update(alert.finding.kind for alert in new if day >= start)
                standing[name] = [alert for alert in standing[name] + new if alert.active]
                stood += [(day, alert, alert.finding.foot) for alert in standing[name]]
        if followed:
            self.patients += 1
            self.patient_weeks += ((followed[-1] - followed[0]).days + 1) / 7
        self._check_amputations(timeline, start, stood)

    def _check_amputations(
        self, timeline: Timeline, start: date, stood: list[tuple[date, Alert, str]]
    ) -> None:
        chart = timeline.latest()
        operations = chart.treatments("amputation", "major_amputation")
        # One operation is often coded twice.
        once = {
            (chart.day(operation.time), operation.site.side): operation
            for operation in operations
            if operation.time
        }
        for (day, side), operation in once.items():
            kinds = {
                alert.finding.kind
                for then, alert, foot in stood
                if day - WARNING <= then < day and (not foot or side in (None, foot))
            }
            if day >= start:
                found = Amputation(timeline.patient, operation.resource, day, sorted(kinds))
                self.amputations.append(found)
