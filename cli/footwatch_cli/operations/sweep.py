"""Removes patients from every table. It is safe to repeat."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from footwatch import events
from footwatch.bus import Message, dead_letters, embedded
from footwatch.chart.facts import AnyFact
from footwatch.keys import join_key
from footwatch.runtime.outbox import Row
from footwatch.store.blobs import MissingBlob
from footwatch.store.charts import facts
from footwatch.store.database import Database
from footwatch.store.erased import Digests, digest
from footwatch.store.in_list import among
from footwatch_care.store.tables import audit
from footwatch_cli.operations.stores import MOVING, Stores, snapshot
from footwatch_cli.wiring import MODEL_SERVICES
from footwatch_gateway.archive.screening import Screen, binaries_in
from footwatch_gateway.archive.tables import archive
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.intake import refusal_letter

_KEY_COLUMNS = ("patient", "other", "alias")


class Leaving(Digests):
    # References under which what is held now is theirs, though what comes later may not be.
    this_once: frozenset[str] = frozenset()

    @classmethod
    def only(cls, digests: Iterable[str]) -> Self:
        leaving = cls(digests)
        leaving.this_once = frozenset(leaving)
        return leaving

    def bars(self, key: str) -> bool:
        return digest(key) in self.this_once or super().bars(key)


@dataclass
class Holdings:
    """What the archive holds of some patients."""

    rows: list[int] = field(default_factory=list)
    # Versions of resources that were also, at some time, filed under somebody who stays.
    shared_rows: list[int] = field(default_factory=list)
    # Other people's events that mention them, with the bodies that they are to have instead.
    mentions: dict[int, bytes] = field(default_factory=dict)
    # By name: every resource with a version that is theirs, and those with one that stays.
    resources: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)
    mentioning: set[str] = field(default_factory=set)
    # What came after this stays.
    before: float | None = None


def holdings(gateway: Database, leaving: Leaving, before: float | None = None) -> Holdings:
    """Reads the whole archive, since an event of an unused type names its patient only inside.

    Retention gives `before`. It leaves later events, and other people's mentions, as they are.
    """
    found = Holdings(before=before)
    theirs: dict[int, str] = {}
    binaries: dict[bool, set[str]] = {True: set(), False: set()}
    with snapshot(gateway) as connection:
        for row in connection.execute(archive.select().where(archive.c.body != b"")):
            screen = Screen(leaving, row.source)
            if row.subject:
                goes = screen.is_filed_under_them(row.resource, row.subject)
            else:
                goes = screen.is_theirs(row.resource, row.body)
            if before is not None:
                goes = goes and row.received_at < before
            elif not goes and (rest := screen.cleaned(row.resource, row.body)) != row.body:
                goes = rest is None
                if rest:
                    found.mentions[row.sequence] = rest
                    found.mentioning.add(_name(row))
            if goes:
                theirs[row.sequence] = _name(row)
            if not row.resource.startswith("Binary/"):
                binaries[goes].update(join_key(row.source, name) for name in binaries_in(row.body))
        names, deletes = set(theirs.values()), {}
        columns = [c for c in archive.c if c is not archive.c.body]
        sized = sa.select(*columns, sa.func.length(archive.c.body).label("size"))
        for row in connection.execute(sized):
            name = _name(row)
            if row.resource.startswith("Binary/"):
                if name not in binaries[False] and (name in binaries[True] or leaving.covers(name)):
                    theirs[row.sequence] = name
            elif name in names and row.sequence not in theirs:
                if row.size:
                    found.shared.add(name)
                else:
                    deletes[row.sequence] = name
    for sequence, name in (theirs | deletes).items():
        if name not in found.shared:
            found.rows.append(sequence)
        elif sequence in theirs:
            found.shared_rows.append(sequence)
    # A Binary that has yet to arrive is theirs as well.
    found.resources = set(theirs.values()) | (binaries[True] - binaries[False])
    return found


def sweep(stores: Stores, leaving: Leaving, held: Holdings) -> Counter[str]:
    """Says how much it removed, by kind."""
    gateway, own = stores.databases["gateway"], held.resources - held.shared

    def gone(key: str) -> bool:
        return key in own or leaving.bars(key)

    with gateway.read() as connection:
        sources = connection.scalars(sa.select(archive.c.source).distinct()).all()
    removed: Counter[str] = Counter()
    for service, database in stores.databases.items():
        removed["dead letters"] += _dead_letters(
            stores, database, leaving, gone, sources, held.before
        )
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
            _drop_authors(database, leaving, held.mentioning)
        if service == "care":
            # That somebody looked at a record stays on the trail. Whose it was does not.
            _change(database, audit.update().values(patient=None, detail=""), audit.c.patient, gone)
        # Assessments go last: without them, care writes a returning patient's other rows anew.
        for table in sorted(stores.tables(service).values(), key=lambda t: t.name == "assessments"):
            for column in (table.c[name] for name in _KEY_COLUMNS if name in table.c):
                removed["rows"] += _change(database, table.delete(), column, gone)
    asked = fetch_queue.table.c.source + "|" + fetch_queue.table.c.name
    removed["rows"] += _change(gateway, fetch_queue.table.delete(), asked, gone)
    with _embedded_bus(stores) as bus:
        if bus:
            removed["rows"] += _change(
                bus, embedded.messages.delete(), embedded.messages.c.key, gone
            )
            _revise_log(bus, gateway, held)
    # The archive goes last: it is what a second run would find the rest from.
    with gateway.write() as connection:
        connection.execute(archive.delete().where(among(archive.c.sequence, held.rows)))
        again = archive.update().values(published=False, trace=None)
        # As a delete it still outranks the older version that named the wrong patient.
        emptied = again.values(body=b"", subject=None, attachment=None)
        connection.execute(emptied.where(among(archive.c.sequence, held.shared_rows)))
        for sequence, body in held.mentions.items():
            connection.execute(again.values(body=body).where(archive.c.sequence == sequence))
    removed["events"] += len(held.rows) + len(held.shared_rows)
    removed["mentions"] += len(held.mentions)
    return removed


def scrub(stores: Stores) -> None:
    """SQLite leaves deleted rows in free pages and in its log."""
    with _embedded_bus(stores) as bus:
        for database in filter(None, [bus, *stores.databases.values()]):
            if database.engine.dialect.name == "sqlite":
                with database.read() as connection:
                    connection.exec_driver_sql("VACUUM")
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    # The copy that an interrupted move left behind.
    shutil.rmtree(stores.settings.data / MOVING, ignore_errors=True)


@contextmanager
def _embedded_bus(stores: Stores) -> Iterator[Database | None]:
    if (log := stores.settings.data / "db" / "bus.sqlite").exists():
        with closing(Database.sqlite(log)) as bus:
            yield bus
    else:
        yield None


def _drop_authors(database: Database, leaving: Leaving, resources: set[str]) -> None:
    """A patient can be the one who reported something about somebody else."""
    query = facts.select().where(among(facts.c.resource, resources), facts.c.body.is_not(None))
    with database.write() as connection:
        for row in connection.execute(query.with_for_update()).all():
            fact = msgspec.msgpack.decode(row.body, type=AnyFact)
            authors = tuple(a for a in fact.authors if not leaving.bars(join_key(fact.source, a)))
            body = msgspec.msgpack.encode(msgspec.structs.replace(fact, authors=authors))
            connection.execute(
                facts.update().where(facts.c.resource == row.resource), {"body": body}
            )


def _revise_log(bus: Database, gateway: Database, held: Holdings) -> None:
    """Does to the events' messages what is done to the events, whoever they are keyed by."""
    if not (changing := {*held.mentions, *held.rows, *held.shared_rows}):
        return
    query = sa.select(archive.c.rank, archive.c.sequence)
    with gateway.read() as connection:
        rows = connection.execute(query.where(among(archive.c.sequence, changing)))
        bodies = {events.stamp(*row): held.mentions.get(row.sequence) for row in rows}
    # A replay adds a byte.
    bodies |= {stamp + b"\x01": body for stamp, body in bodies.items()}
    messages, theirs, revised = embedded.messages, [], {}
    carrying = sa.select(messages.c.id, messages.c.header).where(messages.c.value != b"")
    with snapshot(bus) as connection:
        for row in connection.execute(carrying):
            if (event := _envelope(row.header)) and event.stamp in bodies:
                if body := bodies[event.stamp]:
                    header = events.encode_envelope(msgspec.structs.replace(event, fact=None))
                    revised[row.id] = {"value": body, "header": header}
                else:
                    theirs.append(row.id)
    with bus.write() as connection:
        connection.execute(messages.delete().where(among(messages.c.id, theirs)))
        for number, values in revised.items():
            connection.execute(messages.update().where(messages.c.id == number).values(values))


def _dead_letters(
    stores: Stores,
    database: Database,
    leaving: Leaving,
    gone: Callable[[str], bool],
    sources: Iterable[str],
    before: float | None,
) -> int:
    table, theirs, instead = dead_letters.table, [], []
    with snapshot(database) as connection:
        for row in connection.execute(table.select()):
            event, content = _envelope(row.header), row.value
            if before and row.failed_at >= before and row.topic != dead_letters.UNASSESSED:
                continue
            if gone(row.key) or (event and gone(join_key(event.source, event.resource))):
                theirs.append(row.id)
                continue
            # What the gateway refused is filed under no patient, and may be any text.
            refused = event if event and row.key == event.source else None
            with suppress(MissingBlob):
                content = stores.blobs.get(refused.blob) if refused and refused.blob else content
            rest: bytes | None = content
            # A record from a hospital's own topic does not say which source it is from.
            for source in [event.source] if event else sources if _is_foreign(row) else []:
                if rest is not None:
                    rest = Screen(leaving, source).refused(rest, event.resource if event else "")
            if rest != content:
                theirs.append(row.id)
            if rest and rest != content and refused:
                instead.append(refusal_letter(stores.blobs, refused.source, rest, refused.resource))
            elif rest and rest != content:
                instead.append(Message(row.topic, row.key, rest, row.header))
    with database.write() as connection:
        connection.execute(table.delete().where(among(table.c.id, theirs)))
        for letter in instead:
            # The reason that it had may quote what was removed.
            why = ValueError("a removed patient was taken out of it; replay it to see the fault")
            dead_letters.DeadLetters(database).add(connection, letter, why)
    return len(theirs)


def _is_foreign(letter: Row) -> bool:
    return letter.topic not in (*events.TOPICS, dead_letters.UNASSESSED, dead_letters.UNPUBLISHED)


def _envelope(header: bytes) -> events.Envelope | None:
    with suppress(msgspec.DecodeError):
        return events.decode_envelope(header)
    return None


def _change(
    database: Database,
    change: sa.Update | sa.Delete,
    key: sa.ColumnElement[Any],
    gone: Callable[[str], bool],
) -> int:
    """Applies the change to the rows whose key is gone, and says how many there were."""
    with snapshot(database) as connection:
        keys = set(filter(gone, connection.scalars(sa.select(key).where(key.is_not(None)))))
    with database.write() as connection:
        return connection.execute(change.where(among(key, keys))).rowcount


def _name(row: Row) -> str:
    return join_key(row.source, row.resource)
