"""Which facts had happened by a given moment, and when each of them did."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, tzinfo

from msgspec.structs import replace

from footwatch.chart.facts import AnyFact, Diagnosis, Encounter, Result, Treatment
from footwatch.chart.placeholders import is_placeholder


class Dating:
    """Facts dated after `horizon` have not happened yet."""

    def __init__(self, now: datetime, horizon: datetime, zone: tzinfo) -> None:
        self.now, self.horizon, self._zone = now, horizon, zone
        # These are filled in as `dated` goes through the facts.
        self.awaits_future = False
        self.set_aside: list[tuple[str, str]] = []

    def dated(self, facts: Sequence[AnyFact]) -> Iterator[AnyFact]:
        """The facts that had happened by now, with missing dates taken from their encounters."""
        visits = {f.resource: f.time for f in facts if isinstance(f, Encounter)}
        for fact in facts:
            if isinstance(fact, Diagnosis):
                fact = self._as_it_stood(fact, visits.get(fact.encounter or ""))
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

    def _as_it_stood(self, diagnosis: Diagnosis, visit: datetime | None) -> Diagnosis:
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
