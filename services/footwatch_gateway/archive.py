"""The archive: every event that was accepted. It is the record, and the outbox for `publishing`."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from footwatch import events
from footwatch.bus import Message
from footwatch.chart.facts import AnyFact, Photo
from footwatch.fhir.references import literal
from footwatch.runtime import tracing
from footwatch.runtime.outbox import Row
from footwatch.store.blobs import BlobStore
from footwatch.store.database import Database, Serial
from footwatch.store.frequent import run
from footwatch.store.lists import among
from footwatch_gateway.admission import Admitted, ranks

HISTORY = Path(__file__).parent / "migrations"
# The outbox is sent in this column's order, so that an import never holds up a live event.
_ORIGINS = {"derived": "0-derived", "entered": "1-entered", "live": "1-live", "import": "2-import"}
_PAGE = 1_000
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 4_000, 4_000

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
    sa.Column("cause", sa.Text),
    # Empty for a delete.
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("archive_resource", "source", "resource"),
    sa.Index("archive_received", "source", "origin", "received_at"),
    sa.Index("archive_outbox", "origin", "sequence"),
    sa.Index("archive_import", "import_id", "subject"),
    sa.Index("archive_attachment", "attachment"),
)
_HIGHEST = (
    sa.select(archive.c.resource, sa.func.max(archive.c.version))
    .where(archive.c.source == sa.bindparam("source"), among(archive.c.resource))
    .group_by(archive.c.resource)
)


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
        cause = None if import_id else batch[0].cause or tracing.new_cause()
        unnumbered = [item.entry.resource for item in batch if not item.version]
        with self.database.write() as connection:
            held = run(connection, _HIGHEST, source=source, these=unnumbered)
            ranked = ranks(batch, dict(held), now, imported=bool(import_id))
            rows = [
                _row(source, item.entry.resource, rank, origin, item.body)
                | {
                    "version": item.version,
                    "import_id": import_id,
                    "subject": item.fact and item.fact.subject,
                    "attachment": item.blob or attachment_of(item.fact),
                    "cause": cause and (item.cause or cause),
                }
                for item, rank in zip(batch, ranked, strict=True)
            ]
            self.database.send(connection, self._insert, rows)
            if origin == "live":
                self._remember(source, batch)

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
            rows.append(row | {"subject": message.key.partition("|")[2], "cause": event.cause})
        with self.database.write() as connection:
            connection.execute(archive.insert(), rows)

    def complete_import(self, source: str, import_id: str) -> int:
        """Sends a marker after each patient's last event, and says how many patients there were."""
        imported = (archive.c.source == source) & (archive.c.import_id == import_id)
        query = sa.select(archive.c.subject).where(imported, archive.c.subject.is_not(None))
        with self.database.read() as connection:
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
        return len(subjects)

    def newest(self, source: str, resource: str) -> Row | None:
        query = archive.select().where(archive.c.source == source, archive.c.resource == resource)
        with self.database.read() as connection:
            newest_first = query.order_by(archive.c.rank.desc(), archive.c.sequence.desc())
            return connection.execute(newest_first.limit(1)).first()

    def starting(self, source: str, prefix: str) -> list[str]:
        """The resources whose names are this prefix and then only hexadecimal digits."""
        within = archive.c.resource.between(prefix, f"{prefix}z")
        query = sa.select(archive.c.resource).where(archive.c.source == source, within)
        with self.database.read() as connection:
            return [name for name in connection.scalars(query) if name.startswith(prefix)]

    def rows(self, source: str | None = None, since: datetime | None = None) -> Iterator[Row]:
        """Every event so far, oldest first, read in pages that hold no transaction open."""
        with self.database.read() as connection:
            last = connection.scalar(sa.select(sa.func.max(archive.c.sequence))) or 0
        query = archive.select().where(archive.c.received_at >= (since.timestamp() if since else 0))
        query = query.where(~archive.c.resource.startswith(f"{events.IMPORT_COMPLETE}/"))
        # Not by the index on source, which would sort all of that source's events for each page.
        query = query.where(archive.c.source.concat("") == source) if source else query
        for start in range(0, last, _PAGE):
            page = query.where(archive.c.sequence.between(start + 1, start + _PAGE))
            with self.database.read() as connection:
                rows = connection.execute(page.order_by(archive.c.sequence)).all()
            yield from rows

    def _not_held(self, source: str, batch: Sequence[Admitted]) -> list[Admitted]:
        versions, newest = set(), {}
        named = among(archive.c.resource, {item.entry.resource for item in batch})
        query = archive.select().where(archive.c.source == source, named)
        with self.database.read() as connection:
            for row in connection.execute(query.order_by(archive.c.rank, archive.c.sequence)):
                versions.add((row.resource, row.version))
                newest[row.resource] = row.body
        return [
            item
            for item in batch
            if (
                (item.entry.resource, item.version) not in versions
                if item.version
                else newest.get(item.entry.resource) != item.body
            )
        ]

    def last_heard(self, source: str) -> datetime | None:
        """When the source last sent a live event."""
        live = (archive.c.source == source) & (archive.c.origin == _ORIGINS["live"])
        with self.database.read() as connection:
            at = connection.scalar(sa.select(sa.func.max(archive.c.received_at)).where(live))
        return datetime.fromtimestamp(at, UTC) if at else None


def envelope(row: Row) -> events.Envelope:
    stamp = events.stamp(row.rank, row.sequence)
    return events.Envelope(
        row.source, row.resource, stamp, row.origin[2:], row.import_id, cause=row.cause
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
