"""Who is who in the archive, whether or not Footwatch follows them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from footwatch.chart.facts import Person, patient_key
from footwatch.chart.memory import records_of
from footwatch.fhir.reader import FactReader
from footwatch.fhir.subjects import subjects
from footwatch.runtime.outbox import Row
from footwatch.site import Site
from footwatch.store.database import Database
from footwatch_gateway.archive import archive, envelope

# A shorter record number could be any number in another patient's message.
_SHORTEST_NUMBER = 6


@dataclass(frozen=True)
class Somebody:
    name: str
    # Every reference to them: merged records, and the identifiers that nobody else holds.
    keys: frozenset[str]


def number_key(source: str, number: str) -> str:
    """Finds a patient in a message that could not be read."""
    return f"{source}|#{number}"


def about(row: Row) -> set[str]:
    """The keys of the patients whom an archived event is about."""
    named = {row.subject} if row.subject else subjects(row.body)
    return {patient_key(row.source, reference) for reference in named}


def everybody(gateway: Database) -> Iterator[Somebody]:
    """Those who have a Patient resource."""
    reader = FactReader(Site())
    # A deleted Patient is still known by what it last said.
    query = archive.select().where(archive.c.resource.startswith("Patient/"), archive.c.body != b"")
    with gateway.read() as connection:
        rows = connection.execution_options(yield_per=500).execute(
            query.order_by(archive.c.rank, archive.c.sequence)
        )
        newest = {(row.source, row.resource): reader.read(envelope(row), row.body) for row in rows}
    found = []
    for record in records_of(filter(None, newest.values())):
        people = [fact for fact in record.facts if isinstance(fact, Person)]
        keys = set(record.keys).union(*(person.links for person in people))
        for person in people:
            keys.add(patient_key(person.source, person.resource))
            if len(person.record_number) >= _SHORTEST_NUMBER:
                keys.add(number_key(person.source, person.record_number))
        names = sorted({f"{p.name} {p.record_number}".strip() for p in people})
        found.append((", ".join(names), record.keys, keys))
    holders = Counter(key for *_, keys in found for key in keys)
    for name, own, keys in found:
        yield Somebody(name, own | {key for key in keys if holders[key] == 1})
