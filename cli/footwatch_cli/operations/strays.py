"""Files in the blob store that nothing refers to, so that nobody can say whose they are."""

from collections.abc import Collection
from contextlib import suppress

import sqlalchemy as sa

from footwatch import events
from footwatch.bus import dead_letters
from footwatch.store.blobs import urls_in
from footwatch.store.database import Database
from footwatch_cli.operations.stores import Stores, send_again, snapshot
from footwatch_gateway.archive.tables import archive


def remove_strays(stores: Stores, names: Collection[str]) -> int:
    """Removes those of the files that are not in use, and says how many.

    List them well beforehand: a photo is stored a moment before the event that names it.
    """
    gateway, blobs = stores.databases["gateway"], stores.blobs
    with snapshot(gateway) as connection:
        last = connection.scalar(sa.select(sa.func.max(archive.c.sequence))) or 0
        used = urls_in(connection.scalars(sa.select(archive.c.body)))
    for database in stores.databases.values():
        with snapshot(database) as connection:
            letters = connection.execute(dead_letters.table.select())
            used |= urls_in(letter.header + letter.value for letter in letters)
    used |= urls_in(map(blobs.files.cat_file, blobs.files.find(f"{blobs.root}/models")))
    with snapshot(gateway) as connection:
        meanwhile = sa.select(archive.c.body).where(archive.c.sequence > last)
        used |= urls_in(connection.scalars(meanwhile))
    removed, kept = 0, {url.rpartition(":")[2] for url in used}
    for name in names:
        if name.rpartition("/")[2] not in kept:
            with suppress(FileNotFoundError):
                blobs.files.rm_file(f"{blobs.root}/{name}")
                removed += 1
    if removed:
        # Nothing names a photo that the wound service has fetched until its analysis is archived.
        send_again(gateway, unanalysed(gateway, archive.c.attachment == "elsewhere"))
    return removed


def unanalysed(gateway: Database, *conditions: sa.ColumnElement[bool]) -> set[int]:
    """The events of photos that the archive has no analysis of."""
    photos = sa.select(archive.c.rank, archive.c.sequence).where(
        archive.c.attachment.is_not(None), archive.c.subject.is_not(None), *conditions
    )
    # A photo's analysis is ranked by the stamp of the photo's own event.
    derived = sa.select(archive.c.rank).where(archive.c.origin.endswith("derived"))
    with snapshot(gateway) as connection:
        analysed = set(connection.scalars(derived))
        rows = connection.execute(photos)
        return {row.sequence for row in rows if events.stamp(*row) not in analysed}
