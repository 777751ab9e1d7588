"""Finds the archived events that a service may have missed, and publishes them again."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice

import sqlalchemy as sa

from footwatch import events
from footwatch.bus.embedded import RETENTION_SECONDS
from footwatch.fhir.reader import FactReader
from footwatch.keys import join_key
from footwatch.site import Site
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch_gateway.archive.tables import archive

_PAGE = 2_000

# Given resources' keys, it gives the stamp of each one that a model service holds.
HeldStamps = Callable[[Collection[str]], Mapping[str, bytes]]


def send_again(gateway: Database, sequences: Collection[int]) -> None:
    """Puts archived events back in the gateway's outbox."""
    with gateway.write() as connection:
        unsent = archive.update().values(published=False, trace=None)
        connection.execute(unsent.where(among(archive.c.sequence, sequences)))


def send_unread(gateway: Database, services: Sequence[HeldStamps]) -> None:
    """Marks them too, since another edition may find news in what the last one had no use for."""
    unread = among(archive.c.sequence, unread_events(gateway, services))
    with gateway.write() as connection:
        unsent = archive.update().values(published=False, trace=None, resent=True)
        connection.execute(unsent.where(unread, archive.c.published))


def unanalysed_photos(gateway: Database, *conditions: sa.ColumnElement[bool]) -> set[int]:
    """The events of photos that the archive has no analysis of."""
    photos = sa.select(archive.c.rank, archive.c.sequence).where(
        archive.c.attachment.is_not(None), archive.c.subject.is_not(None), *conditions
    )
    # A photo's analysis is ranked by the stamp of the photo's own event.
    derived = sa.select(archive.c.rank).where(archive.c.origin.endswith("derived"))
    with gateway.snapshot() as connection:
        analysed = set(connection.scalars(derived))
        rows = connection.execute(photos)
        return {row.sequence for row in rows if events.stamp(*row) not in analysed}


def unread_events(gateway: Database, services: Sequence[HeldStamps]) -> set[int]:
    """The events that any of these services may not have read."""
    reader, unread = FactReader(Site()), set()
    columns = (column for column in archive.c if column is not archive.c.body)
    with gateway.snapshot() as connection:
        last = connection.scalar(sa.select(sa.func.max(archive.c.received_at))) or 0
        rows = iter(connection.execute(sa.select(*columns)))
        while page := list(islice(rows, _PAGE)):
            used = [
                (row, join_key(row.source, row.resource), events.stamp(row.rank, row.sequence))
                for row in page
                if reader.reads(row.resource.partition("/")[0])
            ]
            keys = {key for _, key, _ in used}
            for stamps_of in services:
                held = stamps_of(keys)
                for row, key, stamp in used:
                    # A service keeps nothing of a resource that it has no use for. So one that it
                    # lacks counts as unread only if it could still have been on the bus.
                    recent = row.subject and row.received_at > last - RETENTION_SECONDS
                    if held[key] < stamp if key in held else recent:
                        unread.add(row.sequence)
    return unread
