"""Which facts had happened by a given moment, and when each of them did."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, tzinfo

from msgspec.structs import replace

from footwatch.chart.facts import AnyFact, Diagnosis, Encounter, Person, Result, Treatment
from footwatch.chart.placeholders import is_placeholder
from footwatch.chart.set_aside import needs_date


class Dating:
    """Facts dated after `horizon` have not happened yet."""

    def __init__(self, now: datetime, horizon: datetime, zone: tzinfo) -> None:
        self.now, self.horizon, self._zone = now, horizon, zone
        # These are filled in as `dated` goes through the facts.
        self.awaits_future = False
        self.set_aside: list[tuple[str, str]] = []

    def dated(self, facts: Sequence[AnyFact]) -> Iterator[AnyFact]:
        """The facts that had happened by now. A missing date is the visit's or the arrival's."""
        visits = {f.resource: f.time for f in facts if isinstance(f, Encounter)}
        shifted: bool | None = None
        for fact in _with_arrivals(facts, visits):
            if fact.unread and not (fact.time and fact.time > self.horizon):
                self.set_aside.append((fact.resource, fact.unread))
            if _only_refers(fact):
                continue
            if isinstance(fact, Diagnosis):
                fact = self._as_it_stood(fact, visits.get(fact.encounter or ""))
                if fact.time and fact.time > self.horizon > self.now:
                    shifted = self._shifted(facts) if shifted is None else shifted
                    fact = fact if shifted else self._as_todays(fact)
            elif fact.time is None and fact.encounter in visits:
                fact = replace(fact, time=visits[fact.encounter])
            if fact.time and fact.time > self.horizon:
                self.awaits_future = True
                # Looking back at a past date, what came later is not a fault.
                if self.horizon > self.now and not isinstance(fact, Encounter):
                    self.set_aside.append((fact.resource, "it is dated in the future"))
            elif fact.time is None and isinstance(fact, Result) and fact.readings:
                self.set_aside.append((fact.resource, "it has no date"))
            elif isinstance(fact, Treatment) and fact.unfinished:
                self.set_aside.append((fact.resource, "it is not recorded as completed"))
            else:
                yield fact

    def _shifted(self, facts: Sequence[AnyFact]) -> bool:
        """A de-identified record may have all of its dates moved into the future."""
        born = (fact.born for fact in facts if isinstance(fact, Person))
        return any(day and day > self._day(self.horizon) for day in born)

    def _as_todays(self, diagnosis: Diagnosis) -> Diagnosis:
        """Nobody is diagnosed in advance, so either its date or our clock is wrong."""
        reason = "it is dated in the future, so it counts as today's; correct its date"
        self.set_aside.append((diagnosis.resource, reason))
        today = datetime.combine(self._day(self.now), time.min, self._zone)
        return replace(diagnosis, time=today, onset=diagnosis.onset and today)

    def _as_it_stood(self, diagnosis: Diagnosis, visit: datetime | None) -> Diagnosis:
        onset, recorded = diagnosis.onset, diagnosis.time
        if onset and is_placeholder(onset) and not _dates_from_then(diagnosis):
            diagnosis = replace(diagnosis, onset=None)
        if recorded and is_placeholder(recorded):
            diagnosis = replace(diagnosis, time=None)
        asserted = diagnosis.time or visit or diagnosis.onset
        if asserted and asserted > self.horizon and diagnosis.onset:
            asserted = diagnosis.onset
        elif asserted and diagnosis.onset:
            asserted = max(asserted, diagnosis.onset)
        if self._has_false_end(diagnosis):
            if not diagnosis.said_ended:
                reason = "its end is a placeholder or before its onset; check whether it is over"
                self.set_aside.append((diagnosis.resource, reason))
            return replace(diagnosis, time=asserted, active=not diagnosis.said_ended, ended=None)
        if diagnosis.ended and diagnosis.ended > self.horizon:
            return replace(diagnosis, time=asserted, active=True, ended=None)
        return diagnosis if asserted == diagnosis.time else replace(diagnosis, time=asserted)

    def _has_false_end(self, diagnosis: Diagnosis) -> bool:
        ended, onset = diagnosis.ended, diagnosis.onset
        if ended is None:
            return False
        return is_placeholder(ended) or (onset is not None and self._day(ended) < self._day(onset))

    def _day(self, moment: datetime) -> date:
        return moment.astimezone(self._zone).date()


def _only_refers(fact: AnyFact) -> bool:
    """A note or a report that says nothing itself is no sign that the patient was seen."""
    if not isinstance(fact, Result) or not (fact.unread or fact.supersedes or fact.results):
        return False
    return not (fact.readings or fact.statements)


def _with_arrivals(
    facts: Sequence[AnyFact], visits: Mapping[str, datetime | None]
) -> Iterator[AnyFact]:
    """A foot problem that came live with no date is as old as its arrival.

    A guessed date must end nothing, so it is given to no measurement, operation or healing.
    """
    for fact in facts:
        if fact.arrived is None or fact.time or visits.get(fact.encounter or ""):
            yield fact
            continue
        said = tuple(statement for statement in fact.statements if not statement.ended)
        if isinstance(fact, Diagnosis):
            # A bill's codes come long after the visit that they name, so they wait for its date.
            coded = needs_date(fact) and (fact.encounter is None or fact.encounter in visits)
            news = fact.active and fact.onset is None and (said or coded)
            yield replace(fact, time=fact.arrived, statements=said) if news else fact
        elif not said:
            yield fact
        elif isinstance(fact, Encounter):
            yield replace(fact, time=fact.arrived, statements=said)
        else:
            yield replace(fact, statements=())
            yield Result(
                source=fact.source,
                resource=fact.resource,
                subject=fact.subject,
                time=fact.arrived,
                encounter=fact.encounter,
                authors=fact.authors,
                statements=said,
            )


def _dates_from_then(diagnosis: Diagnosis) -> bool:
    """A year with no day is read as 1 January, and diabetes may well have begun in 1980."""
    onset = diagnosis.onset
    return onset is not None and onset.year > 1905 and "diabetes_itself" in diagnosis.concepts
