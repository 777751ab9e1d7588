"""The audit log: writing an entry, and the query behind the audit page."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch_care.store import tables
from footwatch_care.store.listing import fetch
from footwatch_care.store.search import narrowed
from footwatch_care.store.search_words import split
from footwatch_care.store.text import LONGEST_DETAIL, storable

# Their details are about no one patient, and are shown whole.
_IMPERSONAL = ("sign-in", "export")
# Any other detail may begin with a kind of alert and end with a note, and only its id is shown.
_ID = re.compile(
    r"(?:[a-z_]+ )?((?:[0-9a-f]{32}|[A-Z][A-Za-z]+/\S+)(?: \(by API\)| accepted| overridden)?)"
)


class AuditEntry(NamedTuple):
    """Who did what to whose record, and nothing that the record says."""

    id: int
    at: float
    user: str
    action: str
    patient: str | None
    # Not for someone who is only an auditor.
    name: str | None
    record_number: str | None
    detail: str


def record_audit(
    connection: sa.Connection,
    now: float,
    user: str,
    action: str,
    patient: str | None,
    detail: str = "",
) -> int:
    """Gives the entry's id."""
    given = {"user": storable(user), "detail": storable(detail, LONGEST_DETAIL)}
    entry = {"at": now, "action": action, "patient": patient} | given
    return int(connection.scalars(tables.audit.insert().returning(tables.audit.c.id), entry).one())


def record_export(
    database: Database, now: float, user: str, detail: str, patients: Iterable[str]
) -> None:
    with database.write() as connection:
        entry = record_audit(connection, now, user, "export", None, detail)
        if rows := [{"entry": entry, "patient": patient} for patient in sorted(set(patients))]:
            database.send(connection, database.bulk_insert(tables.exported), rows)


def audit_entries(
    connection: sa.Connection, search: str, export: int | None, limit: int, offset: int
) -> list[AuditEntry]:
    """Newest first. Given an export's id, it gives that entry once for each patient in it."""
    audit, exported, people = tables.audit, tables.exported, tables.patients
    aliases = tables.aliases
    patient = audit.c.patient if export is None else exported.c.patient
    # A record that was merged away has no name of its own.
    merged = sa.select(sa.func.min(aliases.c.patient)).where(aliases.c.alias == patient)
    standing = sa.func.coalesce(merged.correlate_except(aliases).scalar_subquery(), patient)
    person = (
        sa.select(column).where(people.c.patient == standing).scalar_subquery()
        for column in people.c["name", "record_number"]
    )
    query = sa.select(*audit.c["id", "at", "user", "action"], patient, *person, audit.c.detail)
    query = query.order_by(audit.c.id.desc())
    if export is not None:
        query = query.where(exported.c.entry == audit.c.id, audit.c.id == export).order_by(patient)
    elif search:
        query = query.where(_matching(connection, search))
    entries = (AuditEntry(*row) for row in fetch(connection, query, limit, offset))
    return [entry._replace(detail=_shown(entry)) for entry in entries]


def _shown(entry: AuditEntry) -> str:
    if entry.action in _IMPERSONAL:
        return entry.detail
    return match[1] if (match := _ID.match(entry.detail)) else ""


def _matching(connection: sa.Connection, search: str) -> sa.ColumnElement[bool]:
    """By a part of a user's name, or by a patient and every record that was merged into theirs."""
    audit, aliases, exported = tables.audit, tables.aliases, tables.exported
    typed, everyone = split(search), connection.scalars(sa.select(audit.c.user).distinct())
    users = [u for u in everyone if typed and all(word in "".join(split(u)) for word in typed)]
    found = sa.select(narrowed(connection, tables.patients, search).c.patient)
    keys = found.union(sa.select(aliases.c.alias).where(aliases.c.patient.in_(found)))
    exports = sa.select(exported.c.entry).where(exported.c.patient.in_(keys))
    return among(audit.c.user, users) | audit.c.patient.in_(keys) | audit.c.id.in_(exports)
