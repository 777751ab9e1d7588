"""What the EHR has of each resource that we write, so that only changes go."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

import msgspec
import sqlalchemy as sa

from footwatch.report import Json
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch_care.store.tables import ehr_copies

_JSON = ("body", "seen")


@dataclass(frozen=True)
class Copy:
    source: str
    # Our name for it, as Type/id.
    resource: str
    patient: str
    # What we last wanted it to say.
    body: Json | None = None
    # The EHR's name for it, once it has one.
    location: str | None = None
    etag: str | None = None
    # For a Task: the EHR's copy as we last dealt with it.
    seen: Json | None = None
    # When a write began whose outcome is not known.
    sent_at: float | None = None

    def says(self, resource: Json) -> bool:
        return self.body == resource and self.sent_at is None


def _load(connection: sa.Connection, source: str, where: sa.ColumnElement[bool]) -> list[Copy]:
    query = ehr_copies.select().where(ehr_copies.c.source == source, where)
    return [
        Copy(**{**row, **{name: row[name] and msgspec.json.decode(row[name]) for name in _JSON}})
        for row in connection.execute(query).mappings()
    ]


def copies_about(connection: sa.Connection, source: str, patients: Collection[str]) -> list[Copy]:
    return _load(connection, source, among(ehr_copies.c.patient, patients))


def copies_named(connection: sa.Connection, source: str, names: Collection[str]) -> dict[str, Copy]:
    found = _load(connection, source, among(ehr_copies.c.resource, names))
    return {copy.resource: copy for copy in found}


def copies_at(connection: sa.Connection, source: str, locations: Collection[str]) -> list[Copy]:
    return _load(connection, source, among(ehr_copies.c.location, locations))


def save_copy(database: Database, connection: sa.Connection, copy: Copy) -> None:
    database.save(connection, ehr_copies, [_row(copy)])


def claim_copy(database: Database, copy: Copy, now: float) -> bool:
    """Notes that a write begins. False if another has begun, or ended, since `copy` was loaded."""
    columns = ehr_copies.c
    unchanged = columns.sent_at.is_not_distinct_from(copy.sent_at)
    unchanged &= columns.location.is_not_distinct_from(copy.location)
    insert = database.insert(ehr_copies).values(_row(copy) | {"sent_at": now})
    claim = insert.on_conflict_do_update(
        index_elements=ehr_copies.primary_key, set_={"sent_at": now}, where=unchanged
    )
    with database.write() as connection:
        return bool(connection.execute(claim.returning(columns.resource)).first())


def update_copy(connection: sa.Connection, copy: Copy, **values: object) -> None:
    mine = (ehr_copies.c.source == copy.source) & (ehr_copies.c.resource == copy.resource)
    connection.execute(ehr_copies.update().where(mine).values(values))


def _row(copy: Copy) -> Json:
    row = asdict(copy)
    return row | {name: row[name] and msgspec.json.encode(row[name]) for name in _JSON}
