"""Publishes the archive again. Events from a server that is now the source's own are refiled."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec.structs import replace

from footwatch.bus import Message
from footwatch.fhir.bases import names_a_server
from footwatch.fhir.reader import FactReader, InvalidResource, NoPatient
from footwatch.fhir.references import base_of, literal
from footwatch.keys import join_key
from footwatch.runtime.outbox import Row
from footwatch.store.erased import Erased
from footwatch_gateway.archive.publishing import photo_messages, replayed
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.archive.tables import attachment_of, envelope


def replay_messages(
    store: Archive, reader: FactReader, source: str | None, since: datetime | None
) -> Iterator[Message]:
    gone = Erased(store.database).current()
    for archived in store.rows(source, since):
        resource = archived.resource
        if (base := base_of(resource)) and not reader.bases.is_foreign(archived.source, base):
            resource = literal(resource) or resource
            if gone.bars(join_key(archived.source, resource)):
                continue
        row = _refiled(store, reader, archived, resource)
        newest = row if row is archived else store.newest(row.source, row.resource) or row
        if reader.reads(resource.partition("/")[0]):
            # A service may hold no tombstone for a version that was the only one.
            yield from map(replayed, [row] if newest.sequence == row.sequence else [newest, row])
        if row.attachment and row.attachment != archived.attachment:
            yield from photo_messages(store, row)


def _refiled(store: Archive, reader: FactReader, row: Row, resource: str) -> Row:
    subject, attachment = row.subject, row.attachment
    moved = resource != row.resource
    if moved and row.body and resource.startswith("Binary/"):
        attachment = msgspec.json.decode(row.body).get("url")
    elif moved or attachment == "elsewhere" or (not subject and names_a_server(row.body)):
        with suppress(InvalidResource, NoPatient):
            if fact := reader.read(replace(envelope(row), resource=resource), row.body):
                subject, attachment = fact.subject, attachment_of(fact)
    same = (resource, subject, attachment) == (row.resource, row.subject, row.attachment)
    return row if same else store.refile(row, resource, subject, attachment)
