"""What the bus gets for each event in the archive."""

from collections.abc import Iterator
from functools import cache

import sqlalchemy as sa
from msgspec.structs import replace

from footwatch import events
from footwatch.bus import Bus, Message
from footwatch.fhir.reader import FactReader
from footwatch.keys import join_key
from footwatch.runtime.outbox import Outbox, Row, Throttle
from footwatch.store.blobs import BlobStore
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.archive.tables import archive, envelope

# Kafka limits a message's header and value together.
_LONGEST_HEADER = 50_000
# This gives every later step a batch to work on. A lone event does not wait.
_GATHER_SECONDS = 0.075

_other = archive.alias("other")
_newer = sa.tuple_(_other.c.rank, _other.c.sequence) > sa.tuple_(archive.c.rank, archive.c.sequence)
# Null if the row is its resource's only version, 1 if a newer one is there, and 0 otherwise.
# The newest of the others tells, and the index finds that one without reading the rest.
_SUPERSEDED = (
    sa.select(sa.case((_newer, 1), else_=0))
    .where(_other.c.source == archive.c.source, _other.c.resource == archive.c.resource)
    .where(_other.c.sequence != archive.c.sequence)
    .order_by(_other.c.rank.desc(), _other.c.sequence.desc())
    .limit(1)
    .scalar_subquery()
    .label("superseded")
)
_UNSENT = ("version", "received_at", "published", "body", "earned", "fingerprint")
_COLUMNS = (
    *(c for c in archive.c if c.name not in _UNSENT),
    # An event that gave no fact can only retract one, which an empty message does.
    sa.case((archive.c.subject.is_not(None), archive.c.body), else_=b"").label("body"),
    _SUPERSEDED,
)


class Publisher:
    """The archive's outbox. Most of a hospital's events are of no use, and are not published."""

    def __init__(self, store: Archive, bus: Bus, reader: FactReader) -> None:
        self._store, self._reader = store, reader
        # Looked up once for each batch, however many of a resource's versions are in it.
        self._newest = cache(store.newest)
        query = sa.select(*_COLUMNS).order_by(archive.c.origin, archive.c.sequence)
        throttle = Throttle(lambda row: not row.import_id, _GATHER_SECONDS)
        self._outbox = Outbox(store.database, bus, query, self._messages, throttle=throttle)

    def step(self) -> bool:
        self._newest.cache_clear()
        return self._outbox.step()

    def _messages(self, row: Row) -> list[Message]:
        if row.subject is None and row.attachment is None and row.superseded is None:
            return []
        messages = self._event_messages(row)
        # Only the newest version's analysis would count.
        if row.attachment and not row.superseded:
            messages += photo_messages(self._store, row)
        return messages

    def _event_messages(self, row: Row) -> list[Message]:
        """The event's own message, after that of any newer version."""
        event, topic = envelope(row), events.BACKFILL if row.import_id else events.LIVE
        if not self._reader.reads(event.resource_type):
            return []
        messages = []
        if row.superseded and (newest := self._newest(row.source, row.resource)):
            messages.append(_message(topic, envelope(newest), newest))
        try:
            fact = self._store.fact_of(event, row.body, self._reader)
        except Exception:
            # It must not stop the outbox. Each service will meet it too, and keep a dead letter.
            fact = None
        own = _message(topic, replace(event, only_version=row.superseded is None, fact=fact), row)
        messages.append(own if len(own.header) <= _LONGEST_HEADER else _message(topic, event, row))
        return messages


def replayed(row: Row) -> Message:
    """The event again, behind live ones, for the services to read afresh. It waits on no import."""
    event = envelope(row)
    # The extra byte outranks only the event's first message, which may hold an outdated fact.
    again = replace(event, stamp=event.stamp + b"\x01", import_id=None, trace=None)
    return _message(events.BACKFILL, again, row)


def photo_messages(store: Archive, row: Row) -> Iterator[Message]:
    """The messages that ask for a photo's analysis, for a row that has an attachment."""
    photos = [row]
    if row.resource.startswith("Binary/"):
        # The photos that name it may have come first.
        naming = (archive.c.attachment == row.resource) & (archive.c.source == row.source)
        with store.database.read() as connection:
            standing = archive.select().where(naming, sa.func.coalesce(_SUPERSEDED, 0) == 0)
            photos = list(connection.execute(standing))
    for photo in photos:
        blob = photo.attachment
        if blob.startswith("Binary/"):
            binary = store.newest(row.source, blob)
            blob = binary.attachment if binary else None
        kept = blob if blob and BlobStore.holds(blob) else None
        yield _message(events.MEDIA, replace(envelope(photo), blob=kept), photo)


def _message(topic: str, event: events.Envelope, row: Row) -> Message:
    key = join_key(row.source, row.subject or row.resource)
    return Message(topic, key, row.body, events.encode_envelope(event))
