"""What the bus gets for each event in the archive."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

import sqlalchemy as sa
from msgspec.structs import replace

from footwatch import events
from footwatch.bus import Bus, Message
from footwatch.fhir.reader import FactReader
from footwatch.keys import join_key
from footwatch.runtime.outbox import Row, relay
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


def publisher(held: Archive, bus: Bus, reader: FactReader) -> Callable[[], bool]:
    """A worker's step. Most of a hospital's events are of no use, and stay in the archive."""

    # Once for each send, however many of a resource's versions are in it.
    newest = cache(held.newest)

    def messages(row: Row) -> list[Message]:
        if row.subject is None and row.attachment is None and row.superseded is None:
            return []
        # Only the newest version's analysis would count.
        photos = photo_messages(held, row) if row.attachment and not row.superseded else ()
        return [*_versions(held, reader, row, newest), *photos]

    order = (archive.c.origin, archive.c.sequence)
    send = relay(
        held.database,
        bus,
        archive,
        order,
        messages,
        _COLUMNS,
        lambda row: not row.import_id,
        _GATHER_SECONDS,
    )

    def step() -> bool:
        newest.cache_clear()
        return send()

    return step


def replayed(row: Row) -> Message:
    """The event again, behind live ones, for the services to read afresh. It waits on no import."""
    event = envelope(row)
    # It outranks only its own first message, which may still be on the bus with the old reading.
    again = replace(event, stamp=event.stamp + b"\x01", import_id=None, trace=None)
    return _message(events.BACKFILL, again, row)


def _versions(
    held: Archive, reader: FactReader, row: Row, find_newest: Callable[[str, str], Row | None]
) -> Iterator[Message]:
    event, topic = envelope(row), events.BACKFILL if row.import_id else events.LIVE
    if not reader.reads(event.resource_type):
        return
    if row.superseded and (newest := find_newest(row.source, row.resource)):
        yield _message(topic, envelope(newest), newest)
    remembered = (row.source, row.resource, row.body)
    fact = held.read_lately.pop(remembered, None) if event.origin == "live" else None
    if fact is None:
        # A fault must not stop the outbox. Each service will meet it too, and keep a dead letter.
        with suppress(Exception):
            fact = reader.read(event, row.body)
    message = _message(topic, replace(event, only_version=row.superseded is None, fact=fact), row)
    yield message if len(message.header) <= _LONGEST_HEADER else _message(topic, event, row)


def photo_messages(held: Archive, row: Row) -> Iterator[Message]:
    """What has a photo analysed, for a row that has an attachment."""
    photos = [row]
    if row.resource.startswith("Binary/"):
        # The photos that name it may have come first.
        naming = (archive.c.attachment == row.resource) & (archive.c.source == row.source)
        with held.database.read() as connection:
            standing = archive.select().where(naming, sa.func.coalesce(_SUPERSEDED, 0) == 0)
            photos = list(connection.execute(standing))
    for photo in photos:
        blob = photo.attachment
        if blob.startswith("Binary/"):
            binary = held.newest(row.source, blob)
            blob = binary.attachment if binary else None
        kept = blob if blob and BlobStore.holds(blob) else None
        yield _message(events.MEDIA, replace(envelope(photo), blob=kept), photo)


def _message(topic: str, event: events.Envelope, row: Row) -> Message:
    key = join_key(row.source, row.subject or row.resource)
    return Message(topic, key, row.body, events.encode_envelope(event))
