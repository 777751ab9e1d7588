"""The archive: every event that was accepted. It is the record, and the outbox for `publishing`."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
import structlog

from footwatch import canary, events
from footwatch.bus import Message
from footwatch.chart.facts import AnyFact, Photo
from footwatch.fhir.references import literal
from footwatch.keys import key_reference
from footwatch.runtime import metrics, tracing
from footwatch.runtime.outbox import Row
from footwatch.store.blobs import BlobStore
from footwatch.store.database import Database, Serial
from footwatch.store.prepared import run
from footwatch_gateway.archive.ordering import CLOCK_SKEW, Place, places
from footwatch_gateway.parsing.admission import Admitted

HISTORY = Path(__file__).parents[1] / "migrations"
# The outbox is sent in this column's order, so that an import never holds up a live event.
_ORIGINS = {"derived": "0-derived", "entered": "1-entered", "live": "1-live", "import": "2-import"}
_PAGE = 1_000
# An import with no event for so long has stopped, and what rests on it must wait no longer.
IMPORT_IDLE_SECONDS = 600
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 4_000, 4_000

log = structlog.get_logger()

metadata = sa.MetaData()
archive = sa.Table(
    "archive",
    metadata,
    sa.Column("sequence", Serial, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("resource", sa.Text, nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("rank", sa.LargeBinary, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("import_id", sa.Text),
    # The patient's reference as sent, where Footwatch has a use for the resource.
    sa.Column("subject", sa.Text),
    # For a photo or a Binary: its blob, the Binary/id that holds it, or "elsewhere".
    sa.Column("attachment", sa.Text),
    sa.Column("received_at", sa.Double, nullable=False),
    sa.Column("published", sa.Boolean, nullable=False),
    sa.Column("cause", sa.Text, key="trace"),
    # Empty for a delete.
    sa.Column("body", sa.LargeBinary, nullable=False),
    # See ordering.Place. Both are null unless a time of the resource has been in doubt.
    sa.Column("earned", sa.LargeBinary),
    sa.Column("fingerprint", sa.Text),
    sa.Index("archive_versions", "source", "resource", "rank", "sequence"),
    sa.Index("archive_fingerprint", "fingerprint", "source"),
    sa.Index("archive_received", "source", "origin", "received_at"),
    sa.Index("archive_outbox", "origin", "sequence"),
    sa.Index("archive_import", "import_id", "subject"),
    sa.Index("archive_attachment", "attachment"),
)
open_imports = sa.Table(
    "open_imports",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("import_id", sa.Text, primary_key=True),
    sa.Column("last_event", sa.Double, nullable=False),
)

_OF_SOURCE = archive.c.source == sa.bindparam("source")
_AT_RANK = sa.select(archive.c.rank).where(
    _OF_SOURCE,
    archive.c.resource == sa.bindparam("resource"),
    archive.c.rank.between(sa.bindparam("lowest"), sa.bindparam("highest")),
)
_HIGHEST = _AT_RANK.order_by(archive.c.rank.desc()).limit(1)
_COPY = _AT_RANK.where(archive.c.body == sa.bindparam("body")).limit(1)
_VERSION = _AT_RANK.where(archive.c.version == sa.bindparam("version")).limit(1)
_FINGERPRINT = (
    sa.select(archive.c.sequence)
    .where(archive.c.fingerprint == sa.bindparam("fingerprint"), _OF_SOURCE)
    .limit(1)
)
_PLACE = ("resource", "rank", "received_at", "origin", "earned")


@cache
def _newest_of(dialect: str, *columns: str) -> sa.Executable:
    """One step into the index for each resource, however many versions it has."""
    listed = sa.bindparam("resources", type_=sa.Text)
    each = (
        sa.func.json_each(listed)
        if dialect == "sqlite"
        else sa.func.json_array_elements_text(sa.cast(listed, sa.JSON))
    )
    names, version = each.table_valued("value"), archive.alias("version")
    newest = (
        sa.select(version.c.sequence)
        .where(version.c.source == sa.bindparam("source"), version.c.resource == names.c.value)
        .order_by(version.c.rank.desc(), version.c.sequence.desc())
        .limit(1)
        .correlate(names)
        .scalar_subquery()
    )
    return sa.select(*archive.c[columns]).join_from(names, archive, archive.c.sequence == newest)


class _Past:
    """One source's events, as `ordering` asks about them."""

    def __init__(self, connection: sa.Connection, source: str) -> None:
        self._connection, self._source = connection, source

    def newest_rows(self, resources: Iterable[str], *columns: str) -> list[Any]:
        return self._run(_newest_of(self._connection.dialect.name, *columns), resources=resources)

    def newest(self, resources: Iterable[str]) -> dict[str, Place]:
        return {
            name: Place(rank, datetime.fromtimestamp(at, UTC), origin == _ORIGINS["import"], earned)
            for name, rank, at, origin, earned in self.newest_rows(resources, *_PLACE)
        }

    def has_fingerprint(self, fingerprint: str) -> bool:
        return bool(self._run(_FINGERPRINT, fingerprint=fingerprint))

    def has_copy(self, item: Admitted, rank: bytes) -> bool:
        resource = item.entry.resource
        return bool(self._run(_COPY, resource=resource, lowest=rank, highest=rank, body=item.body))

    def highest_rank(self, resource: str, limit: bytes) -> bytes | None:
        rows = self._run(_HIGHEST, resource=resource, lowest=b"", highest=limit)
        return rows[0].rank if rows else None

    def has_version(self, item: Admitted) -> bool:
        first, beyond = events.rank(item.version, None), events.rank(item.version + 1, None)
        query = {"resource": item.entry.resource, "lowest": first, "highest": beyond}
        return bool(self._run(_VERSION, version=item.version, **query))

    def _run(self, statement: sa.Executable, **values: object) -> list[Any]:
        return run(self._connection, statement, source=self._source, **values)


class Archive:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._insert = database.bulk_insert(archive)
        # By source, resource and body: the facts of live events that have yet to be published.
        self.read_lately: dict[tuple[str, str, bytes], AnyFact] = {}

    def append(
        self,
        source: str,
        batch: Sequence[Admitted],
        import_id: str | None = None,
        entered: bool = False,
        only_new: bool = False,
    ) -> None:
        """One transaction: when it returns, the events cannot be lost.

        `entered` marks what a clinician put into Footwatch, as against what the EHR sent.
        `only_new` leaves out what the archive has, for a search that overlaps what was pushed.
        """
        batch = self._not_held(source, batch) if only_new else batch
        if not batch:
            return
        origin = "import" if import_id else "entered" if entered else "live"
        now = datetime.now(UTC)
        trace = None if import_id else batch[0].trace or tracing.new_trace()
        with self.database.write() as connection:
            placed = places(batch, _Past(connection, source), now, imported=bool(import_id))
            rows = [
                _row(source, item.entry.resource, place.rank, origin, item.body)
                | {
                    "version": item.version,
                    "import_id": import_id,
                    "subject": item.fact and item.fact.subject,
                    "attachment": item.blob or attachment_of(item.fact),
                    "trace": trace and (item.trace or trace),
                    "earned": place.earned,
                    "fingerprint": place.fingerprint,
                }
                for item, place in zip(batch, placed, strict=True)
            ]
            self.database.send(connection, self._insert, rows)
            if origin == "live":
                self._remember(source, batch)
            elif import_id:
                going = {"source": source, "import_id": import_id, "last_event": time.time()}
                self.database.save(connection, open_imports, [going])
        if foreign := sum(1 for item in batch if item.foreign):
            metrics.RECEIVED.labels(source, "other_server").inc(foreign)
            log.warning("events name another server; see `footwatch coverage`", source=source)

    def _remember(self, source: str, batch: Sequence[Admitted]) -> None:
        # Those that another replica published are never taken.
        if len(self.read_lately) > _MOST_REMEMBERED:
            self.read_lately.clear()
        for item in batch[:_MOST_REMEMBERED]:
            if item.fact and len(item.body) < _LONGEST_REMEMBERED:
                self.read_lately[source, item.entry.resource, item.body] = item.fact

    def append_derived(self, batch: Sequence[Message]) -> None:
        """Takes what a service worked out. It keeps the rank of the event that it came from."""
        rows = []
        for message in batch:
            event = events.decode_envelope(message.header)
            row = _row(event.source, event.resource, event.stamp, "derived", message.value)
            rows.append(row | {"subject": key_reference(message.key), "trace": event.trace})
        with self.database.write() as connection:
            connection.execute(archive.insert(), rows)

    def refile(self, row: Row, resource: str, subject: str | None, attachment: str | None) -> Row:
        """Files an event under what it is now read as. Its body stays as it was sent."""
        filed = archive.update().where(archive.c.sequence == row.sequence).returning(archive)
        with self.database.write() as connection:
            values = {"resource": resource, "subject": subject, "attachment": attachment}
            return connection.execute(filed.values(values)).first() or row

    def complete_import(self, source: str, import_id: str) -> int:
        """Sends a marker after each patient's last event, and says how many patients there were."""
        imported = (archive.c.source == source) & (archive.c.import_id == import_id)
        query = sa.select(archive.c.subject).where(imported, archive.c.subject.is_not(None))
        this = (open_imports.c.source == source) & (open_imports.c.import_id == import_id)
        with self.database.read() as connection:
            last_event = connection.scalar(sa.select(open_imports.c.last_event).where(this))
            subjects = connection.scalars(query.distinct()).all()
        for start in range(0, len(subjects), _PAGE):
            rows = []
            for subject in subjects[start : start + _PAGE]:
                name = hashlib.sha256(f"{import_id}|{subject}".encode()).hexdigest()[:32]
                body = msgspec.json.encode({"subject": {"reference": subject}})
                row = _row(source, f"{events.IMPORT_COMPLETE}/{name}", b"", "import", body)
                rows.append(row | {"subject": subject, "import_id": import_id})
            with self.database.write() as connection:
                connection.execute(archive.insert(), rows)
        # It stays open if another event has come since.
        closing = open_imports.delete().where(this, open_imports.c.last_event == last_event)
        with self.database.write() as connection:
            connection.execute(closing)
        return len(subjects)

    def idle_imports(self) -> list[Row]:
        """Each one's source and import_id. The last event may be dated by a wrong clock."""
        idle = sa.func.abs(open_imports.c.last_event - time.time()) > IMPORT_IDLE_SECONDS
        with self.database.read() as connection:
            return list(connection.execute(open_imports.select().where(idle)))

    def newest(self, source: str, resource: str) -> Row | None:
        query = archive.select().where(archive.c.source == source, archive.c.resource == resource)
        with self.database.read() as connection:
            newest_first = query.order_by(archive.c.rank.desc(), archive.c.sequence.desc())
            return connection.execute(newest_first.limit(1)).first()

    def starting(self, source: str, prefix: str) -> list[str]:
        """The resources whose names are this prefix and then only hexadecimal digits."""
        within = archive.c.resource.between(prefix, f"{prefix}z")
        query = sa.select(archive.c.resource).where(archive.c.source == source, within).distinct()
        with self.database.read() as connection:
            return [name for name in connection.scalars(query) if name.startswith(prefix)]

    def rows(self, source: str | None = None, since: datetime | None = None) -> Iterator[Row]:
        """Every event so far, oldest first, read in pages that hold no transaction open."""
        with self.database.read() as connection:
            last = connection.scalar(sa.select(sa.func.max(archive.c.sequence))) or 0
        query = archive.select().where(archive.c.received_at >= (since.timestamp() if since else 0))
        query = query.where(~archive.c.resource.startswith(f"{events.IMPORT_COMPLETE}/"))
        query = query.where(archive.c.source != canary.SOURCE)
        # Not by the index on source, which would sort all of that source's events for each page.
        query = query.where(archive.c.source.concat("") == source) if source else query
        for start in range(0, last, _PAGE):
            page = query.where(archive.c.sequence.between(start + 1, start + _PAGE))
            with self.database.read() as connection:
                rows = connection.execute(page.order_by(archive.c.sequence)).all()
            yield from rows

    def _not_held(self, source: str, batch: Sequence[Admitted]) -> list[Admitted]:
        unnumbered = {item.entry.resource for item in batch if not item.version}
        with self.database.read() as connection:
            past = _Past(connection, source)
            newest = dict(past.newest_rows(unnumbered, "resource", "body"))
            return [
                item
                for item in batch
                if (
                    not past.has_version(item)
                    if item.version
                    else newest.get(item.entry.resource) != item.body
                )
            ]

    def last_heard(self, source: str) -> datetime | None:
        """When the source last sent a live event, of those that our clock dated believably."""
        live = (archive.c.source == source) & (archive.c.origin == _ORIGINS["live"])
        live &= archive.c.received_at <= time.time() + CLOCK_SKEW.total_seconds()
        with self.database.read() as connection:
            at = connection.scalar(sa.select(sa.func.max(archive.c.received_at)).where(live))
        return datetime.fromtimestamp(at, UTC) if at else None


def envelope(row: Row) -> events.Envelope:
    stamp = events.stamp(row.rank, row.sequence)
    return events.Envelope(
        row.source, row.resource, stamp, row.origin[2:], row.import_id, trace=row.trace
    )


def attachment_of(fact: object) -> str | None:
    if not isinstance(fact, Photo):
        return None
    if BlobStore.holds(fact.url):
        return fact.url
    named = literal(fact.url) or ""
    return named if named.startswith("Binary/") else "elsewhere"


def _row(source: str, resource: str, rank: bytes, origin: str, body: bytes) -> dict[str, Any]:
    return {
        "source": source,
        "resource": resource,
        "version": 0,
        "rank": rank,
        "origin": _ORIGINS[origin],
        "received_at": time.time(),
        "published": False,
        "body": body,
    }
