"""Who is being removed, and the rules by which a table says how it lets go of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import sqlalchemy as sa

from footwatch.bus import Message
from footwatch.store.database import Database
from footwatch.store.erased import Digests, digest
from footwatch.store.in_list import among


class Leaving(Digests):
    """The digests of the patients who are being removed."""

    # References whose present data is theirs, though later data may be somebody else's.
    this_once: frozenset[str] = frozenset()

    @classmethod
    def only(cls, digests: Iterable[str]) -> Self:
        leaving = cls(digests)
        leaving.this_once = frozenset(leaving)
        return leaving

    def bars(self, key: str) -> bool:
        return digest(key) in self.this_once or super().bars(key)


@dataclass
class Removal:
    """What is to be removed. The gateway works it out, and every service then applies it."""

    leaving: Leaving
    # Gives a dead letter without them: the same one if it names none of them, and None if
    # nothing is left of it.
    redact: Callable[[Message], Message | None]
    # Retention sets this, and what came later stays.
    before: float | None = None

    # Resources, by key: those with a version that is theirs, those of them that also have a
    # version that stays, and other people's resources that mention them.
    resources: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)
    mentioning: set[str] = field(default_factory=set)

    # Events, by sequence number: those that go, their versions of shared resources, and the new
    # bodies of other people's events that mention them.
    deleted_events: list[int] = field(default_factory=list)
    emptied_events: list[int] = field(default_factory=list)
    rewritten_events: dict[int, bytes] = field(default_factory=dict)
    # The same events by stamp, as the bus knows them, each with its new body if it has one.
    bodies_by_stamp: dict[bytes, bytes | None] = field(default_factory=dict)

    def covers(self, key: str) -> bool:
        """Whether the key names one of these patients, or a resource that is only theirs."""
        return (key in self.resources and key not in self.shared) or self.leaving.bars(key)


@dataclass(frozen=True)
class NoPatientData:
    """Says that erasure leaves a table alone, and why it may."""

    holds: str


# Removes the patients from one table, and counts what went by kind. It is safe to repeat.
Eraser = Callable[[Database, Removal], Counter[str]]
# A rule for each table, in the order in which the tables are erased.
ErasureRules = Mapping[sa.Table, Eraser | NoPatientData]


def apply_rules(database: Database, rules: ErasureRules, removal: Removal) -> Counter[str]:
    removed: Counter[str] = Counter()
    for rule in rules.values():
        if not isinstance(rule, NoPatientData):
            removed += rule(database, removal)
    return removed


def delete_by(*columns: sa.Column[Any]) -> Eraser:
    """Deletes each row that has one of their keys in any of these columns of a table."""

    def erase(database: Database, removal: Removal) -> Counter[str]:
        counts = [change_rows(database, key.table.delete(), key, removal) for key in columns]
        return Counter(rows=sum(counts))

    return erase


def change_rows(
    database: Database, change: sa.Update | sa.Delete, key: sa.ColumnElement[Any], removal: Removal
) -> int:
    """Applies the change to the rows whose key is being removed, and says how many there were."""
    # Only digests of the keys are known, so each stored key has to be tested here.
    with database.snapshot() as connection:
        stored = connection.scalars(sa.select(key).where(key.is_not(None)))
        keys = set(filter(removal.covers, stored))
    with database.write() as connection:
        return connection.execute(change.where(among(key, keys))).rowcount
