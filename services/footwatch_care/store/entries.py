"""The versions of what people have entered.

A version's row is claimed before its resources go to the gateway, so that of two replicas only
one sends it. It is `sending` until the gateway answers, and then `saved`. With no answer it is
`lost`: the gateway may hold it or not. Once that has been put right it is `undone`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

import msgspec
import sqlalchemy as sa

from footwatch.report import Json
from footwatch.store.database import Database
from footwatch_care.store.tables import entries

State = Literal["sending", "saved", "lost", "undone"]
Action = Literal["entered", "corrected", "withdrawn", "restored"]
# By field, the text that a form sends for it. A field that was left empty is left out.
Typed = dict[str, list[str]]


class Line(msgspec.Struct, frozen=True):
    """One field, as it is shown back."""

    field: str
    group: str
    label: str
    text: str


class Version(msgspec.Struct, frozen=True, kw_only=True):
    entry: str
    number: int
    # The record that it was first entered on, whatever that has been merged into since.
    patient: str
    kind: str
    title: str
    subject: str
    # The subject in words.
    about: str
    action: Action
    user: str
    at: float
    # The time that its resources give, which is a moment before the first version was saved.
    entered_at: float = 0
    note: str = ""
    typed: Typed
    lines: list[Line]
    # A withdrawn version keeps these, so that it can be restored.
    resources: list[Json]


@dataclass(frozen=True)
class Entry:
    # Those that were saved, oldest first.
    versions: list[Version]

    @property
    def resource_names(self) -> set[str]:
        return {f"{r['resourceType']}/{r['id']}" for r in self.latest.resources}

    def names(self, resource: str) -> bool:
        """Whether any of its resources refers to this one."""
        return msgspec.json.encode(resource) in msgspec.json.encode(self.latest.resources)

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    @property
    def id(self) -> str:
        return self.latest.entry

    @property
    def kind(self) -> str:
        return self.latest.kind

    @property
    def subject(self) -> str:
        return self.latest.subject

    @property
    def withdrawn(self) -> bool:
        return self.latest.action == "withdrawn"


_decode = msgspec.json.Decoder(Version).decode


def entries_of(connection: sa.Connection, patients: Collection[str]) -> list[Entry]:
    """The one that was changed last comes first."""
    query = sa.select(entries.c.id, entries.c.body).order_by(entries.c.version)
    query = query.where(entries.c.patient.in_(patients), entries.c.state == "saved")
    versions = defaultdict(list)
    for entry, body in connection.execute(query):
        versions[entry].append(_decode(body))
    return sorted(map(Entry, versions.values()), key=lambda e: (e.latest.at, e.id), reverse=True)


def attempts(connection: sa.Connection, entry: str) -> list[tuple[State, Version]]:
    """Every version of one entry, saved or not, oldest first."""
    query = sa.select(entries.c.state, entries.c.body).where(entries.c.id == entry)
    rows = connection.execute(query.order_by(entries.c.version))
    return [(state, _decode(body)) for state, body in rows]


def in_doubt(connection: sa.Connection, abandoned_before: float) -> list[Version]:
    """Versions that the gateway may hold, though nobody was told that they were saved."""
    abandoned = (entries.c.state == "sending") & (entries.c.at < abandoned_before)
    query = sa.select(entries.c.body).where((entries.c.state == "lost") | abandoned)
    return list(map(_decode, connection.scalars(query.order_by(entries.c.at).limit(20))))


def claim(database: Database, version: Version) -> bool:
    """False if another request has taken this version's number."""
    insert = database.insert(entries).values(
        id=version.entry,
        version=version.number,
        patient=version.patient,
        state="sending",
        at=version.at,
        body=msgspec.json.encode(version),
    )
    with database.write() as connection:
        claimed = connection.execute(insert.on_conflict_do_nothing().returning(entries.c.id))
        return bool(claimed.first())


def move(connection: sa.Connection, version: Version, before: State, after: State) -> bool:
    """False if the version was no longer in the state `before`."""
    update = entries.update().where(_row(version), entries.c.state == before).values(state=after)
    return bool(connection.execute(update).rowcount)


def release(connection: sa.Connection, version: Version) -> None:
    connection.execute(entries.delete().where(_row(version), entries.c.state == "sending"))


def _row(version: Version) -> sa.ColumnElement[bool]:
    return (entries.c.id == version.entry) & (entries.c.version == version.number)


def entry_holding(listed: Iterable[Entry], resource: str) -> Entry | None:
    return next((entry for entry in listed if resource in entry.resource_names), None)
