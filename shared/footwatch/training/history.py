"""The record with its past: each patient's chart as it was known on any day."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

import msgspec
from msgspec.structs import replace

from footwatch.chart.chart import Chart, Moment
from footwatch.chart.facts import AnyFact, Diagnosis, Encounter, Person, Result
from footwatch.chart.identity import Record
from footwatch.chart.memory import records_of
from footwatch.events import Envelope
from footwatch.fhir.dates import parse_time
from footwatch.fhir.reader import FactReader, NoPatient

_ALWAYS, _NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_TEST_DATA = b'"HTEST"'


class _Meta(msgspec.Struct, rename="camel"):
    last_updated: str | None = None


class _Times(msgspec.Struct):
    issued: str | None = None
    meta: _Meta | None = None


_read_times = msgspec.json.Decoder(_Times).decode


@dataclass(frozen=True, slots=True)
class _Version:
    stamp: bytes
    fact: AnyFact | None
    issued: datetime | None
    updated: datetime | None
    received: datetime | None


class History:
    def __init__(self, reader: FactReader, measures: Collection[str]) -> None:
        """It keeps only the results that describe a wound or hold one of `measures`."""
        self.reader = reader
        # For each patient, whether they are labelled as test data.
        self._tests: dict[str, bool] = {}
        wound = (name for name, measure in reader.terms.measures.items() if measure.wound)
        self._measures = {*measures, *wound}
        self._versions: dict[tuple[str, str], list[_Version]] = defaultdict(list)

    def add(self, event: Envelope, body: bytes, received: datetime | None = None) -> None:
        """`received` is when Footwatch got it. A file does not say."""
        try:
            fact = self.reader.read(event, body)
        except NoPatient:
            fact = None
        if not self.reader.reads(event.resource_type):
            return
        if isinstance(fact, Result) and not fact.members:
            fact = fact if any(r.measure in self._measures for r in fact.readings) else None
        if isinstance(fact, Person) and body:
            self._tests[fact.patient] = _TEST_DATA in body
        times, zone = _read_times(body) if body else _Times(), self.reader.site.timezone
        updated = parse_time(times.meta.last_updated if times.meta else None, zone)
        version = _Version(event.stamp, fact, parse_time(times.issued, zone), updated, received)
        self._versions[event.source, event.resource].append(version)

    @property
    def simulated(self) -> bool:
        return 2 * sum(self._tests.values()) > len(self._tests)

    def timelines(self) -> list["Timeline"]:
        """A timeline for everyone with diabetes, except test patients in a real record."""
        left_out = set() if self.simulated else {p for p, test in self._tests.items() if test}
        held: dict[str, list[list[_Version]]] = defaultdict(list)
        for versions in self._versions.values():
            versions.sort(key=lambda version: version.stamp)
            for patient in {version.fact.patient for version in versions if version.fact}:
                held[patient].append(versions)
        facts = [fact for versions in self._versions.values() if (fact := versions[-1].fact)]
        now = datetime.now(UTC)
        last = max((fact.time for fact in facts if fact.time and fact.time <= now), default=now)
        until = last.astimezone(self.reader.site.timezone).date()
        everyone = (
            Timeline(self.reader, record, [v for key in record.keys for v in held[key]], until)
            for record in records_of(facts)
            if record.patient not in left_out
        )
        return [timeline for timeline in everyone if timeline.latest().in_scope]


class Timeline:
    """One patient. Inputs come from `on`, and only outcomes may come from `latest`."""

    def __init__(
        self, reader: FactReader, record: Record, resources: list[list[_Version]], until: date
    ) -> None:
        self.patient = record.patient
        # The last day of the whole record. No outcome is known beyond it.
        self.until = until
        self._reader, self._record = reader, record
        self._resources = list({id(versions): versions for versions in resources}.values())
        self._visits = {f.resource: f.time for f in record.facts if isinstance(f, Encounter)}
        receipts = (v.received for versions in resources for v in versions if v.received)
        self._watched_since = min(receipts, default=_NEVER)

    def latest(self) -> Chart:
        """The chart with everything that is known now."""
        now = Moment.live(datetime.now(UTC), self._reader.site)
        return self._chart(self._record, now)

    def contacts(self) -> list[date]:
        """The days on which something was charted. An onset may lie years before any contact."""
        zone = self._reader.site.timezone
        days = {fact.time.astimezone(zone).date() for fact in self._record.facts if fact.time}
        return sorted(day for day in days if day <= self.until)

    def on(self, day: date, still_open: Collection[str] = ()) -> list[Chart]:
        """As known at the day's end: one chart, or several if they were merged later.

        An export keeps only a diagnosis's last state. `still_open` names those that it shows as
        resolved, with no date, and that had not been resolved by this day.
        """
        moment = Moment.end_of(day, self._reader.site)
        facts = [_undo_later(fact, still_open) for fact in self._known(moment.now)]
        mine = (record for record in records_of(facts) if record.keys & self._record.keys)
        return [self._chart(record, moment) for record in mine]

    def _known(self, then: datetime) -> Iterator[AnyFact]:
        for first, *later in self._resources:
            if then >= self._watched_since:
                known = [v for v in (first, *later) if (v.received or _NEVER) <= then]
            else:
                known = [first] if self._written(first) <= then else []
                known += [v for v in later if (v.updated or _NEVER) <= then]
            if known and (fact := known[-1].fact):
                yield fact

    def _written(self, version: _Version) -> datetime:
        """When a resource entered the EHR, by its own dates. A bulk load resets `lastUpdated`."""
        fact = version.fact
        if fact is None or isinstance(fact, Person):
            return _ALWAYS
        time = fact.time or self._visits.get(fact.encounter or "")
        if isinstance(fact, Diagnosis):
            time = time or fact.onset
            if time is None and all("diabetes" in concept for concept in fact.concepts):
                return _ALWAYS
        return max(time, version.issued or time) if time else version.updated or _NEVER

    def _chart(self, record: Record, moment: Moment) -> Chart:
        return Chart(record, moment, self._reader.site, self._reader.terms)


def _undo_later(fact: AnyFact, still_open: Collection[str]) -> AnyFact:
    if isinstance(fact, Diagnosis) and fact.resource in still_open and fact.ended is None:
        return replace(fact, active=True)
    if isinstance(fact, Person) and fact.dead and fact.died is None:
        return replace(fact, dead=False)
    return fact
