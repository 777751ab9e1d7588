"""Who is who in the archive, whether or not Footwatch follows them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from footwatch import canary
from footwatch.chart.facts import Person
from footwatch.chart.memory import records_of
from footwatch.fhir.reader import FactReader
from footwatch.fhir.references import alias
from footwatch.fhir.resources import Identifier
from footwatch.fhir.subjects import identifiers, subjects
from footwatch.keys import join_key, key_source
from footwatch.runtime.outbox import Row
from footwatch.site import Site
from footwatch.store.database import Database
from footwatch.store.erased import Digests, digest
from footwatch_gateway.archive.screening import number_key
from footwatch_gateway.archive.tables import archive, envelope

# A shorter record number could be any number in another patient's message.
_SHORTEST_NUMBER = 6
# A deleted Patient is still known by what it last said.
_IS_PATIENT = archive.c.resource.startswith("Patient/") & (archive.c.body != b"")


@dataclass(frozen=True)
class Somebody:
    name: str
    # Every reference to them: merged records, and the identifiers that nobody else holds.
    keys: frozenset[str]


def _about(row: Row) -> set[str]:
    """The keys of the patients whom an archived event is about."""
    named = {row.subject} if row.subject else subjects(row.resource, row.body)
    return {join_key(row.source, reference) for reference in named}


def everybody(gateway: Database) -> Iterator[Somebody]:
    """Those who have a Patient resource."""
    reader = FactReader(Site())
    rows = _patient_versions(gateway)
    newest = {(row.source, row.resource): reader.read(envelope(row), row.body) for row in rows}
    found = []
    for record in records_of(filter(None, newest.values())):
        people = [fact for fact in record.facts if isinstance(fact, Person)]
        keys = set(record.keys).union(*(person.links for person in people))
        for person in people:
            keys.add(join_key(person.source, person.resource))
            keys.update(_bare_number(person.source, person.record_number))
        names = sorted({f"{p.name} {p.record_number}".strip() for p in people})
        found.append((", ".join(names), record.keys, keys))
    holders = Counter(key for *_, keys in found for key in keys)
    for name, own, keys in found:
        yield Somebody(name, own | {key for key in keys if holders[key] == 1})


def inactive(gateway: Database, before: float) -> list[frozenset[str]]:
    last: dict[str, float] = defaultdict(float)
    with gateway.snapshot() as connection:
        for row in connection.execute(archive.select()):
            for key in _about(row):
                last[key] = max(last[key], row.received_at)
    active = {key for key, at in last.items() if at >= before or key_source(key) == canary.SOURCE}
    people = [person.keys for person in everybody(gateway)]
    people += [frozenset({key}) for key in last.keys() - set().union(*people)]
    return [keys for keys in people if active.isdisjoint(keys)]


def identifiers_held(
    gateway: Database, gone: Digests, asked: Collection[str]
) -> tuple[set[str], set[str]]:
    theirs: set[str] = set()
    others: dict[tuple[str, str], set[str]] = {}
    for row in _patient_versions(gateway):
        held = {digest(join_key(row.source, name)) for name in identifiers(row.body)}
        key = join_key(row.source, row.subject or row.resource)
        if gone.bars(key) or digest(key) in asked:
            theirs |= held
        else:
            others[row.source, row.resource] = held
    return theirs, set().union(*others.values())


def still_archived(gateway: Database, gone: Digests) -> bool:
    """Whether an erased patient's own resource is there, which an erasure removes last."""
    query = sa.select(archive.c.source, archive.c.subject).where(_IS_PATIENT).distinct()
    with gateway.read() as connection:
        return any(gone.bars(join_key(*row)) for row in connection.execute(query))


def _patient_versions(gateway: Database) -> Iterator[Row]:
    """Oldest first."""
    query = archive.select().where(_IS_PATIENT).order_by(archive.c.rank, archive.c.sequence)
    with gateway.read() as connection:
        yield from connection.execution_options(yield_per=500).execute(query)


def _bare_number(source: str, number: str) -> list[str]:
    """The keys of a record number that is given without its system."""
    if len(number) < _SHORTEST_NUMBER or not (bare := alias(Identifier(value=number))):
        return []
    return [number_key(source, number), join_key(source, bare)]
