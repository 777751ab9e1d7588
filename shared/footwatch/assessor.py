"""From records to assessments: the same pure step in a service and in `footwatch assess`."""

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from operator import attrgetter
from typing import Protocol

from footwatch.chart.bounds import surplus
from footwatch.chart.chart import Chart, Moment
from footwatch.chart.facts import AnyFact, Encounter, Result
from footwatch.chart.identity import Record
from footwatch.fhir.reader import FactReader
from footwatch.findings import day_text
from footwatch.keys import to_key
from footwatch.v1.assessment_pb2 import Assessment, Stay
from footwatch.v1.common_pb2 import Finding

MOST_SET_ASIDE = 100
# An older stay that is still open was never closed in the record.
_LONGEST_STAY = timedelta(days=180)
_measure_of = attrgetter("measure")


class Model(Protocol):
    """The clinical part of a service. It does no I/O and reads no clock."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    @property
    def measures(self) -> Collection[str]:
        """The measures that it reads, besides those of wounds. Its service keeps no others."""

    def assess(self, charts: Sequence[Chart]) -> list[Assessment]:
        """For each chart of a person with diabetes: the detail, findings, inputs and missing."""


# A chart's findings without its forecasts.
Rules = Callable[[Chart], list[Finding]]


class Assessor:
    def __init__(self, model: Model, reader: FactReader, rules: Rules | None = None) -> None:
        self._rules = rules
        self.model = model
        self.reader = reader
        self._of_wounds = reader.terms.wound_measures
        self._measures = self._of_wounds.union(model.measures)

    def uses(self, fact: AnyFact) -> bool:
        if not isinstance(fact, Result) or fact.members:
            return True
        return not self._measures.isdisjoint(map(_measure_of, fact.readings))

    def surplus(self, facts: Sequence[AnyFact], moment: Moment) -> set[AnyFact]:
        return surplus(facts, moment.now, self._of_wounds)

    def used(self, record: Record, moment: Moment) -> Record:
        """The part of the record that a chart holds."""
        facts = list(filter(self.uses, record.facts))
        if unread := self.surplus(facts, moment):
            facts = [fact for fact in facts if fact not in unread]
        return Record(record.patient, record.keys, facts)

    def chart(self, record: Record, moment: Moment) -> Chart:
        return self.whole_chart(self.used(record, moment), moment)

    def whole_chart(self, used: Record, moment: Moment) -> Chart:
        return Chart(used, moment, self.reader.site, self.reader.terms)

    def assess(self, charts: Sequence[Chart]) -> dict[str, Assessment]:
        """The assessments, by patient, of those whom Footwatch follows."""
        followed = [chart for chart in charts if chart.in_scope]
        made = self.model.assess(followed) if followed else []
        return {
            chart.record.patient: self._complete(assessment, chart)
            for chart, assessment in zip(followed, made, strict=True)
        }

    def findings_alone(self, chart: Chart) -> Assessment | None:
        """For a chart that breaks the model: a forecast's fault must not hide an alert."""
        if self._rules is None or not chart.in_scope:
            return None
        assessment = self._complete(Assessment(findings=self._rules(chart)), chart)
        reason = f"the {self.model.name} figures could not be worked out; its alerts are current"
        assessment.set_aside.add(resource=assessment.patient.reference, reason=reason)
        return assessment

    def retired(self, patient: str) -> Assessment:
        return Assessment(patient=to_key(patient), service=self.model.name, retired=True)

    def _complete(self, assessment: Assessment, chart: Chart) -> Assessment:
        record, person, dead = chart.record, chart.person, chart.dead
        assessment.patient.CopyFrom(to_key(record.patient))
        if others := record.keys - {record.patient}:
            assessment.also_known_as.extend(map(to_key, sorted(others)))
        assessment.service = self.model.name
        assessment.model = self.model.version
        if person:
            shown = assessment.demographics
            shown.name, shown.record_number = person.name, person.record_number
            shown.birth_date = person.born.isoformat() if person.born else ""
            shown.sex, shown.deceased = person.sex or "", dead
        for resource, reason in chart.set_aside[-MOST_SET_ASIDE:]:
            assessment.set_aside.add(resource=resource, reason=reason)
        if assessment.HasField("risk"):
            assessment.stay.CopyFrom(_stay(chart))
        if dead:
            for forecast in ("findings", "missing", "risk", "survival"):
                assessment.ClearField(forecast)
        for finding in assessment.findings:
            rests_on = {item.resource for item in finding.evidence}
            finding.waiting = bool(chart.importing) and rests_on <= chart.importing
            if finding.kind == "new_ulcer":
                finding.charted_by.extend(_authors(record, rests_on))
        return assessment


def _stay(chart: Chart) -> Stay:
    stay, last_visit = Stay(), None
    for visit in chart.facts(Encounter):
        if visit.setting == "other":
            last_visit = visit.time
        elif visit.setting == "inpatient" and visit.end and chart.day(visit.end) <= chart.today:
            stay.admitted, stay.discharged = "", day_text(chart, visit.end)
        elif visit.setting == "inpatient" and (visit.end or not visit.finished):
            stay.admitted = (
                day_text(chart, visit.time) if chart.within(visit.time, _LONGEST_STAY) else ""
            )
    stay.last_visit = day_text(chart, last_visit)
    return stay


def _authors(record: Record, resources: set[str]) -> list[str]:
    charted = [fact for fact in record.facts if fact.resource in resources]
    visits = {fact.encounter for fact in charted}
    charted += [fact for fact in record.facts if fact.resource in visits]
    return sorted({author for fact in charted for author in fact.authors})
