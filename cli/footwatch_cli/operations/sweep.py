"""Removes patients from every table and from the blob store. It is safe to repeat."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
import sqlalchemy as sa

from footwatch.bus import embedded
from footwatch.events import decode_envelope
from footwatch.fhir.subjects import subjects
from footwatch.runtime.outbox import Row
from footwatch.store import dead_letters
from footwatch.store.blobs import MissingBlob
from footwatch.store.charts import facts
from footwatch.store.database import Database
from footwatch.store.erased import Digests, digest
from footwatch.store.lists import among
from footwatch_care.tables import audit
from footwatch_cli.operations.people import about, number_key
from footwatch_cli.operations.stores import Stores, snapshot
from footwatch_cli.wiring import MODEL_SERVICES
from footwatch_gateway import pulls
from footwatch_gateway.archive import archive

_BLOB = re.compile(rb"urn:footwatch:blob:[0-9a-f]{64}")
_BINARY = re.compile(rb'Binary/[^\s/?#"\\]+')
_WORD = re.compile(rb"[\w.-]+")
_KEY_COLUMNS = ("patient", "other", "alias")


@dataclass
class Holdings:
    """What the archive holds of some patients."""

    rows: list[int] = field(default_factory=list)
    # Versions of resources that were also, at some time, filed under somebody who stays.
    shared_rows: list[int] = field(default_factory=list)
    resources: set[str] = field(default_factory=set)
    blobs: set[str] = field(default_factory=set)
    blobs_in_use: set[str] = field(default_factory=set)

    @property
    def digests(self) -> set[str]:
        return set(map(digest, self.resources))


def holdings(gateway: Database, gone: Digests, before: float = float("inf")) -> Holdings:
    """Reads the whole archive, since an event of an unused type names its patient only inside."""
    found = Holdings()
    theirs: dict[int, str] = {}
    binaries: dict[bool, set[str]] = {True: set(), False: set()}
    with snapshot(gateway) as connection:
        for row in connection.execute(archive.select()):
            if not row.body or row.resource.startswith("Binary/"):
                continue
            if erased := row.received_at < before and any(map(gone.covers, about(row))):
                theirs[row.sequence] = _name(row)
            (found.blobs if erased else found.blobs_in_use).update(_blobs(row))
            binaries[erased].update(
                f"{row.source}|{name.decode()}" for name in _BINARY.findall(row.body)
            )
        names = set(theirs.values())
        own_binaries = binaries[True] - binaries[False]
        shared, deletes = set(), {}
        columns = [c for c in archive.c if c is not archive.c.body]
        sized = sa.select(*columns, sa.func.length(archive.c.body).label("size"))
        for row in connection.execute(sized):
            name = _name(row)
            if row.resource.startswith("Binary/"):
                erased = name in own_binaries or gone.covers(name)
                (found.blobs if erased else found.blobs_in_use).add(row.attachment or "")
                if erased:
                    theirs[row.sequence] = name
            elif name in names and row.sequence not in theirs:
                if row.size:
                    shared.add(name)
                else:
                    deletes[row.sequence] = name
    for sequence, name in (theirs | deletes).items():
        if name not in shared:
            found.rows.append(sequence)
            found.resources.add(name)
        elif sequence in theirs:
            found.shared_rows.append(sequence)
    found.blobs -= found.blobs_in_use
    return found


def sweep(stores: Stores, patients: Collection[str], held: Holdings) -> Counter[str]:
    """`patients` are digests. Says how much it removed, by kind."""
    gone = Digests({*patients, *held.digests})
    removed: Counter[str] = Counter()
    for service, database in stores.databases.items():
        removed["dead letters"] += _dead_letters(stores, database, gone, held)
        if service in MODEL_SERVICES:
            removed["rows"] += _change(database, facts.delete(), facts.c.resource, gone)
            # What is left was once filed under somebody else, and needs its tombstone.
            _change(database, facts.update().values(patient=None, body=None), facts.c.patient, gone)
            _change(
                database,
                facts.update().values(previous_patient=None),
                facts.c.previous_patient,
                gone,
            )
        if service == "care":
            # That somebody looked at a record stays on the trail. Whose it was does not.
            _change(database, audit.update().values(patient=None, detail=""), audit.c.patient, gone)
        # Assessments go last: without them, care writes a returning patient's other rows anew.
        for table in sorted(stores.tables(service).values(), key=lambda t: t.name == "assessments"):
            for column in (table.c[name] for name in _KEY_COLUMNS if name in table.c):
                removed["rows"] += _change(database, table.delete(), column, gone)
    gateway = stores.databases["gateway"]
    asked = pulls.table.c.source + "|" + pulls.table.c.name
    removed["rows"] += _change(gateway, pulls.table.delete(), asked, gone)
    if (log := stores.settings.data / "db" / "bus.sqlite").exists():
        with closing(Database.sqlite(log)) as bus:
            removed["rows"] += _change(
                bus, embedded.messages.delete(), embedded.messages.c.key, gone
            )
            _scrub(bus)
    removed["files"] += sum(map(stores.blobs.delete, held.blobs))
    # The archive goes last: it is what a second run would find the rest from.
    with gateway.write() as connection:
        connection.execute(archive.delete().where(among(archive.c.sequence, held.rows)))
        # As a delete it still outranks the older version that named the wrong patient.
        emptied = archive.update().values(body=b"", subject=None, attachment=None)
        connection.execute(emptied.where(among(archive.c.sequence, held.shared_rows)))
    removed["events"] += len(held.rows) + len(held.shared_rows)
    if removed.total():
        for database in stores.databases.values():
            _scrub(database)
    return removed


def _dead_letters(stores: Stores, database: Database, gone: Digests, held: Holdings) -> int:
    table, theirs = dead_letters.table, []
    with snapshot(database) as connection:
        for row in connection.execute(table.select()):
            keys, blob = {row.key}, None
            with suppress(msgspec.DecodeError, MissingBlob):
                event = decode_envelope(row.header)
                keys.add(f"{event.source}|{event.resource}")
                if row.key == event.source:
                    # What the gateway refused is filed under no patient, and may be any text.
                    content = stores.blobs.get(blob) if (blob := event.blob) else row.value
                    keys.update(_mentions(event.source, content))
            if any(map(gone.covers, keys)):
                theirs.append(row.id)
                held.blobs.update({blob} - held.blobs_in_use if blob else ())
    with database.write() as connection:
        connection.execute(table.delete().where(among(table.c.id, theirs)))
    return len(theirs)


def _mentions(source: str, content: bytes) -> Iterable[str]:
    yield from (f"{source}|{reference}" for reference in subjects(content))
    yield from (number_key(source, word.decode()) for word in set(_WORD.findall(content)))


def _change(
    database: Database, change: sa.Update | sa.Delete, key: sa.ColumnElement[Any], gone: Digests
) -> int:
    """Applies the change to the rows whose key is gone, and says how many there were."""
    with snapshot(database) as connection:
        keys = set(filter(gone.covers, connection.scalars(sa.select(key).where(key.is_not(None)))))
    with database.write() as connection:
        return connection.execute(change.where(among(key, keys))).rowcount


def _scrub(database: Database) -> None:
    """SQLite leaves deleted rows in free pages and in its log."""
    if database.engine.dialect.name == "sqlite":
        with database.read() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _name(row: Row) -> str:
    return f"{row.source}|{row.resource}"


def _blobs(row: Row) -> Iterable[str]:
    return (url.decode() for url in _BLOB.findall(row.body))
