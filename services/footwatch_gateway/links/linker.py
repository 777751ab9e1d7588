"""Follows the links of archived events, and again whenever what they lead to arrives or changes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

import msgspec
import sqlalchemy as sa
import structlog
from msgspec.structs import replace

from footwatch.chart.facts import AnyFact
from footwatch.events import Linked
from footwatch.fhir.links import TARGETS, Link
from footwatch.fhir.reader import FactReader, InvalidResource
from footwatch.runtime import metrics
from footwatch.runtime.outbox import Row
from footwatch.store.blobs import BlobStore
from footwatch.store.in_list import among
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.archive.tables import Lane, archive, envelope, links
from footwatch_gateway.ehr.related import RelatedFetches
from footwatch_gateway.links.following import (
    MOST_LINKS,
    Followed,
    Slow,
    content_mark,
    follow,
)

_BATCH = 50
# A link's mark while its target is being looked up. It differs from that of any content.
_LOOKING = "?"
_NEXT_REVISION = sa.func.coalesce(archive.c.revision, 0) + 1

log = structlog.get_logger()


class Linker:
    """Any thread or replica may call it. Two may read one event, and only one result is kept.

    An event is `pending` from the transaction that archives it until the one that saves what its
    links gave and puts it back in the outbox, so a crash loses nothing.
    """

    def __init__(self, store: Archive, reader: FactReader, blobs: BlobStore) -> None:
        self._store, self._reader, self._blobs = store, reader, blobs
        self._database = store.database
        self._related = RelatedFetches(store, reader.site)
        self.on_linked: Callable[[], None] = lambda: None

    def step(self, lane: Lane) -> bool:
        quick = lane in (Lane.LIVE, Lane.BACKLOG)
        # In a backlog, a new patient's history must not wait for the rest of a long import.
        order = archive.c.sequence.desc() if lane >= Lane.BACKLOG else archive.c.sequence
        query = archive.select().where(archive.c.pending == int(lane)).order_by(order)
        with self._database.read() as connection:
            rows = connection.execute(query.limit(_BATCH if quick else 1)).all()
        if rows:
            self._arrived([row for row in rows if row.resource.startswith(TARGETS)])
            self._link([row for row in rows if not row.resource.startswith(TARGETS)], quick)
            self.on_linked()
        return bool(rows)

    def reread(self, rows: Sequence[Row], history_until: int) -> dict[int, Row]:
        """Follows their links afresh, and gives the rows by sequence, for the caller to publish."""
        return {row.sequence: row for row in self._link(rows, False, history_until)}

    def _arrived(self, targets: Sequence[Row]) -> None:
        """Makes pending each event that linked to one of these, and found something else."""
        if not targets:
            return
        names = {(row.source, row.resource) for row in targets}
        marks = {name: content_mark(name[1], self._held(*name)) for name in names}
        is_live = archive.c.import_id.is_(None) & archive.c.history_until.is_(None)
        lane = sa.case((is_live, int(Lane.LIVE)), else_=int(Lane.BACKLOG))
        again = archive.update().values(pending=lane, revision=_NEXT_REVISION, trace=None)
        done = among(archive.c.sequence, [row.sequence for row in targets])
        with self._database.write() as connection:
            for (source, target), mark in sorted(marks.items()):
                # Two ranges of the index, since thousands of orders may name one Medication.
                for differs in (links.c.mark < mark, links.c.mark > mark):
                    naming = sa.select(links.c.sequence).filter_by(source=source, target=target)
                    connection.execute(again.where(archive.c.sequence.in_(naming.where(differs))))
            connection.execute(archive.update().where(done).values(pending=None))

    def _link(
        self, rows: Sequence[Row], quick: bool, history_until: int | None = None
    ) -> list[Row]:
        if not rows:
            return []
        wanted = {row.sequence: self._links(row) for row in rows}
        waited = self._announce(rows, wanted)
        held, saved = cache(self._held), []
        results: list[tuple[Row, Followed | None]] = []
        for row in rows:
            try:
                found = follow(wanted[row.sequence], partial(held, row.source), self._blobs, quick)
            except Slow:
                results.append((row, None))
                continue
            if found.missing:
                found.linked = found.after(self._last_linked(row))
            results.append((row, found))
        facts = {row.sequence: self._fact(row, found.linked) for row, found in results if found}
        # Before the commit, so that a crash cannot lose a fetch.
        for row, result in results:
            backlog = bool(row.import_id or history_until or row.history_until)
            self._related.linked(row.source, result.missing if result else (), backlog)
            if not history_until and (fact := facts.get(row.sequence)):
                self._related.histories(row.source, [fact], row.import_id, row.history_until)
        with self._database.write() as connection:
            for row, result in results:
                unchanged = archive.update().where(
                    archive.c.sequence == row.sequence,
                    archive.c.revision.is_not_distinct_from(row.revision),
                    archive.c.body != b"",
                )
                if result is None:
                    connection.execute(unchanged.values(pending=row.pending + 1))
                    continue
                fact = facts[row.sequence]
                values = _result(row, result, fact, history_until, row.sequence in waited)
                if new := connection.execute(unchanged.values(values).returning(archive)).first():
                    saved.append(new)
                    self._save_marks(connection, row, result)
                    if fact and row.import_id and not history_until:
                        self._store.join_import(connection, row.source, row.import_id, fact.subject)
        return saved

    def _announce(self, rows: Sequence[Row], wanted: dict[int, list[Link]]) -> set[int]:
        """Notes the links before they are followed, so that a target which comes meanwhile is seen.

        Gives the events that were still waiting for a target.
        """
        noted = [
            {"sequence": row.sequence, "source": row.source, "target": target, "mark": _LOOKING}
            for row in rows
            for target in sorted({link.target for link in wanted[row.sequence][:MOST_LINKS]})
            if target.startswith(TARGETS)
        ]
        if not noted:
            return set()
        waiting = among(links.c.sequence, list(wanted)) & links.c.mark.in_(["", _LOOKING])
        with self._database.write() as connection:
            waited = set(connection.scalars(sa.select(links.c.sequence).where(waiting)))
            self._database.save(connection, links, noted)
        return waited

    def _save_marks(self, connection: sa.Connection, row: Row, found: Followed) -> None:
        own = {"sequence": row.sequence, "source": row.source}
        marks = [own | {"target": name, "mark": mark} for name, mark in sorted(found.marks.items())]
        self._database.save(connection, links, marks)
        if row.resource.startswith("Medication") or found.missing:
            return
        metrics.NOTES.labels("set_aside" if found.problems else "read").inc()
        if found.problems:
            log.warning("a note was set aside", source=row.source, reason=found.problems[0])

    def _links(self, row: Row) -> list[Link]:
        with suppress(InvalidResource):
            return self._reader.links(envelope(row), row.body)
        return []

    def _fact(self, row: Row, linked: Linked) -> AnyFact | None:
        # A fault of the reader's must not stop the lane.
        with suppress(Exception):
            return self._reader.read(replace(envelope(row), linked=linked), row.body)
        return None

    def _held(self, source: str, resource: str) -> bytes | None:
        row = self._store.newest(source, resource)
        return row.body if row else None

    def _last_linked(self, row: Row) -> Linked | None:
        place = sa.tuple_(archive.c.rank, archive.c.sequence)
        earlier = archive.select().filter_by(source=row.source, resource=row.resource)
        earlier = earlier.where(place < sa.tuple_(sa.literal(row.rank), sa.literal(row.sequence)))
        newest_first = earlier.order_by(archive.c.rank.desc(), archive.c.sequence.desc())
        with self._database.read() as connection:
            last = connection.execute(newest_first.limit(1)).first()
        return envelope(last).linked if last else None


def _result(
    row: Row, found: Followed, fact: AnyFact | None, history_until: int | None, waited: bool
) -> dict[str, object]:
    """The columns of an event whose links have been followed."""
    values: dict[str, object] = {
        "linked": msgspec.json.encode(found.linked),
        "problem": found.linked.problem or None,
        "revision": _NEXT_REVISION,
        "pending": None,
        "subject": fact.subject if fact else row.subject,
        # What an old event has been waiting for is history too. A later change to it is not.
        "history_until": row.history_until if waited else None,
    }
    if history_until is None:
        return values | {"published": False}
    is_new = found.missing and row.linked is None
    return values | ({"history_until": history_until} if is_new else {})
