"""Finds what the archive holds of some patients, and removes it from the gateway's tables."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from footwatch import events
from footwatch.bus import Message, dead_letters
from footwatch.keys import join_key
from footwatch.runtime.maintenance.erasure import Leaving, Removal
from footwatch.runtime.maintenance.messages import envelope_in
from footwatch.runtime.outbox import Row
from footwatch.store.blobs import BlobStore, MissingBlob
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch_gateway.archive.screening import Screen, binaries_in
from footwatch_gateway.archive.tables import archive, links
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.intake import refusal_letter

_OWN_TOPICS = (*events.TOPICS, dead_letters.UNASSESSED, dead_letters.UNPUBLISHED)


def plan_removal(
    gateway: Database, blobs: BlobStore, leaving: Leaving, before: float | None
) -> Removal:
    """Reads the whole archive, since an event of an unused type names its patient only inside."""
    with gateway.read() as connection:
        sources = connection.scalars(sa.select(archive.c.source).distinct()).all()
    removal = Removal(leaving, partial(_redact, blobs, leaving, sources), before)
    # Resources' keys, by the sequence numbers of their events.
    theirs: dict[int, str] = {}
    deletes: dict[int, str] = {}
    their_binaries: set[str] = set()
    other_binaries: set[str] = set()
    with gateway.snapshot() as connection:
        for row in connection.execute(archive.select().where(archive.c.body != b"")):
            screen = Screen(leaving, row.source)
            if row.subject:
                goes = screen.is_filed_under_erased(row.resource, row.subject)
            else:
                goes = screen.is_about_erased(row.resource, row.body)
            if before is not None:
                goes = goes and row.received_at < before
            elif not goes and (rest := screen.cleaned(row.resource, row.body)) != row.body:
                goes = rest is None
                if rest:
                    removal.rewritten_events[row.sequence] = rest
                    removal.mentioning.add(_key(row))
            if goes:
                theirs[row.sequence] = _key(row)
            if not row.resource.startswith("Binary/"):
                binaries = their_binaries if goes else other_binaries
                binaries.update(join_key(row.source, name) for name in binaries_in(row.body))

        # A second pass, for the Binaries and for the other versions of their resources.
        their_resources = set(theirs.values())
        columns = archive.c["sequence", "source", "resource"]
        sized = sa.select(*columns, sa.func.length(archive.c.body).label("size"))
        for row in connection.execute(sized):
            key = _key(row)
            if row.resource.startswith("Binary/"):
                if key not in other_binaries and (key in their_binaries or leaving.covers(key)):
                    theirs[row.sequence] = key
            elif key in their_resources and row.sequence not in theirs:
                if row.size:
                    removal.shared.add(key)
                else:
                    deletes[row.sequence] = key
    for sequence, key in (theirs | deletes).items():
        if key not in removal.shared:
            removal.deleted_events.append(sequence)
        elif sequence in theirs:
            removal.emptied_events.append(sequence)
    # A Binary that has yet to arrive is theirs as well.
    removal.resources = set(theirs.values()) | (their_binaries - other_binaries)
    removal.bodies_by_stamp = _bodies_by_stamp(gateway, removal)
    return removal


def erase_fetches(gateway: Database, removal: Removal) -> Counter[str]:
    queue = fetch_queue.table
    with gateway.snapshot() as connection:
        jobs = connection.execute(sa.select(queue.c.source, queue.c.name).distinct())
        # A search's name starts with its patient.
        theirs = [
            join_key(source, name)
            for source, name in jobs
            if removal.covers(join_key(source, fetch_queue.search_parts(name)[0]))
        ]
    key = queue.c.source + join_key("", "") + queue.c.name
    with gateway.write() as connection:
        return Counter(rows=connection.execute(queue.delete().where(among(key, theirs))).rowcount)


def erase_links(gateway: Database, removal: Removal) -> Counter[str]:
    theirs = among(links.c.sequence, [*removal.deleted_events, *removal.emptied_events])
    with gateway.write() as connection:
        return Counter(rows=connection.execute(links.delete().where(theirs)).rowcount)


def erase_events(gateway: Database, removal: Removal) -> Counter[str]:
    sequence, deleted, emptied = archive.c.sequence, removal.deleted_events, removal.emptied_events
    republished = archive.update().values(published=False, trace=None)
    # Kept as a delete, the event still outranks an older version that named the wrong patient.
    as_delete = republished.values(
        body=b"", subject=None, attachment=None, linked=None, problem=None, pending=None
    )
    with gateway.write() as connection:
        connection.execute(archive.delete().where(among(sequence, deleted)))
        connection.execute(as_delete.where(among(sequence, emptied)))
        for number, body in removal.rewritten_events.items():
            connection.execute(republished.values(body=body).where(sequence == number))
    return Counter(events=len(deleted) + len(emptied), mentions=len(removal.rewritten_events))


def _bodies_by_stamp(gateway: Database, removal: Removal) -> dict[bytes, bytes | None]:
    changing = {*removal.deleted_events, *removal.emptied_events, *removal.rewritten_events}
    query = sa.select(archive.c.rank, archive.c.sequence).where(among(archive.c.sequence, changing))
    with gateway.read() as connection:
        rows = connection.execute(query)
        return {events.stamp(*row): removal.rewritten_events.get(row.sequence) for row in rows}


def _redact(
    blobs: BlobStore, leaving: Leaving, all_sources: Sequence[str], letter: Message
) -> Message | None:
    event, content = envelope_in(letter.header), letter.value
    # What the gateway refused is filed under no patient, and may be any text.
    refused = event if event and letter.key == event.source else None
    if refused and refused.blob:
        with suppress(MissingBlob):
            content = blobs.get(refused.blob)
    # A record from a hospital's own topic does not say which source it is from.
    sources = [event.source] if event else [] if letter.topic in _OWN_TOPICS else all_sources
    rest: bytes | None = content
    for source in sources:
        if rest is not None:
            rest = Screen(leaving, source).refused(rest, event.resource if event else "")
    if rest == content:
        return letter
    if not rest:
        return None
    if refused:
        return refusal_letter(blobs, refused.source, rest, refused.resource)
    return letter._replace(value=rest)


def _key(row: Row) -> str:
    return join_key(row.source, row.resource)
