"""What is yet to be read from each source's FHIR server. It outlasts a restart."""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from footwatch.runtime.outbox import Row
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch_gateway.archive.ordering import CLOCK_SKEW
from footwatch_gateway.parsing.documents import Count

# The kinds of job, each with what its name stands for.
READ = "read"  # a resource that was named and not sent
CHANGES = "changes"  # a resource type; its mark is the time up to which nothing is missing
PATIENT = "patient"  # someone seen for the first time
HISTORY = "history"  # someone who may have diabetes; its mark is any `history_until`
# One search of one patient's record. Its mark is as for CHANGES, or null if the history lacks it.
SEARCH = "search"
ROSTER = "roster"  # the Group or List of the patients to follow
LINKED = "linked"  # a Binary or a Medication that a live event links to
LINKED_BACKLOG = "linked-backlog"  # the same, for an import or a re-reading
RESOURCES = (READ, LINKED, LINKED_BACKLOG)
_COUNTER = "counter"  # a subscription, never due; its mark is the last event's number

LEASE_SECONDS = 90
LONGEST_BACKOFF_SECONDS = 6 * 3_600
# An export is heavy work for a server, so a roster is exported at most this often.
EXPORT_SECONDS = 3_600
# Up to this many failures, no back-off is longer than a lease.
_FEW_FAILURES = 7
# A resource that a merge has moved can page again if it comes before the merge's link. So searches
# of Patient go ahead of the rest of their poll, which is queued within this time.
_HEAD_START_SECONDS = 60

metadata = sa.MetaData()
# Its rows are jobs. The table keeps the name under which it was released.
table = sa.Table(
    "pulls",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    # Null once it is done.
    sa.Column("due", sa.Double),
    # Counts requests, so that one made while it is being done has it done again.
    sa.Column("asked", sa.BigInteger, nullable=False, default=0),
    # The end of one replica's lease on it, or of its back-off after a failure.
    sa.Column("held_until", sa.Double, nullable=False, default=0),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("reason", sa.Text),
    sa.Column("mark", sa.Double),
    sa.Index("pulls_due", "source", "kind", "due"),
)


class FetchQueue:
    """A worker claims a job under a lease, then finishes it or fails it. No job is lost."""

    def __init__(self, database: Database) -> None:
        self._database = database
        insert = database.insert(table)
        self._once = insert.on_conflict_do_nothing()
        self._again = insert.on_conflict_do_update(
            index_elements=table.primary_key,
            set_={"due": insert.excluded.due, "asked": table.c.asked + 1},
        )

    def enqueue(
        self, source: str, kind: str, names: Iterable[str], mark: float | None = None
    ) -> None:
        """A patient's jobs are done only once. `mark` is used only if the job is new."""
        same = {"source": source, "kind": kind, "due": time.time(), "mark": mark}
        if rows := [same | {"name": name} for name in sorted(set(names))]:
            with self._database.write() as connection:
                connection.execute(self._once if kind in (PATIENT, HISTORY) else self._again, rows)

    def request_catch_up(self, source: str) -> None:
        changes = table.update().where(table.c.source == source, table.c.kind == CHANGES)
        with self._database.write() as connection:
            connection.execute(changes.values(due=time.time(), asked=table.c.asked + 1))

    def watch(self, source: str, types: Collection[str], roster: str | None, since: float) -> None:
        """Sets the types whose changes are read, and the roster, and has them read now."""
        watched = {CHANGES: types, ROSTER: [roster] if roster else []}
        with self._database.write() as connection:
            for kind, names in watched.items():
                mine = table.delete().filter_by(source=source, kind=kind)
                connection.execute(mine.where(table.c.name.not_in(names)))
            # A restart often follows a fix of whatever made them fail.
            failed = (table.c.source == source) & (table.c.failures > 0)
            connection.execute(table.update().where(failed).values(due=0, held_until=0, failures=0))
        for kind, names in watched.items():
            self.enqueue(source, kind, names, since)

    def add_search(self, source: str, patient: str, search: str) -> Row:
        """Queues a search that the patient's history lacks, and gives its job."""
        key = {"source": source, "kind": SEARCH, "name": f"{patient} {search}"}
        adding = self._database.insert(table).values(**key, due=time.time())
        adding = adding.on_conflict_do_update(index_elements=key, set_={"mark": None})
        with self._database.write() as connection:
            connection.execute(adding)
            return connection.execute(table.select().filter_by(**key)).one()

    def poll(self, source: str, search: str, since: float) -> None:
        """Makes this search due for each patient whose history has been read.

        `since` is the mark of those who had no such job. One that is waiting keeps its place.
        """
        due = time.time() - (_HEAD_START_SECONDS if search.partition("?")[0] == "Patient" else 0)
        history = table.alias("history")
        is_read = (history.c.source == source) & (history.c.kind == HISTORY)
        is_read &= history.c.due.is_(None) & history.c.name.startswith("Patient/")
        jobs = sa.select(
            history.c.source,
            sa.literal(SEARCH),
            history.c.name + f" {search}",
            sa.literal(due),
            sa.literal(since),
        )
        columns = ["source", "kind", "name", "due", "mark"]
        adding = self._database.insert(table).from_select(columns, jobs.where(is_read))
        again = {
            "due": sa.case((table.c.due < due, table.c.due), else_=due),
            "asked": table.c.asked + 1,
            "held_until": sa.case((table.c.failures > 0, 0), else_=table.c.held_until),
        }
        with self._database.write() as connection:
            connection.execute(
                adding.on_conflict_do_update(index_elements=table.primary_key, set_=again)
            )

    def reset_future_times(self, source: str, catch_up_seconds: float) -> None:
        """Makes due each job whose wait is impossibly long, as after a clock is put back."""
        now, failures = time.time(), table.c.failures
        # Another replica's clock may be a little ahead.
        soon = now + CLOCK_SKEW.total_seconds()
        delay = sa.case((failures > _FEW_FAILURES, LONGEST_BACKOFF_SECONDS), else_=LEASE_SECONDS)
        usual = sa.case(
            (table.c.kind == CHANGES, catch_up_seconds),
            (table.c.kind == ROSTER, max(catch_up_seconds, EXPORT_SECONDS)),
            else_=0,
        )
        wait = sa.case((failures > 0, delay), else_=usual)
        unfinished = sa.or_(
            table.c.kind == CHANGES,
            table.c.kind.in_([*RESOURCES, PATIENT, HISTORY, SEARCH, ROSTER]) & (table.c.due >= 0),
        )
        mine = table.update().where(table.c.source == source, unfinished)
        with self._database.write() as connection:
            connection.execute(mine.where(table.c.due - wait > soon).values(due=now))
            connection.execute(mine.where(table.c.held_until - delay > soon).values(held_until=0))

    def has_gap(self, source: str, count: Count) -> bool:
        """Notes a subscription's count, and says whether events before these never came."""
        key = {"source": source, "kind": _COUNTER, "name": count.subscription}
        with self._database.write() as connection:
            last = connection.scalar(sa.select(table.c.mark).filter_by(**key)) or 0
            noting = self._database.insert(table).values(**key, mark=count.total)
            update = {"mark": count.total}
            connection.execute(noting.on_conflict_do_update(index_elements=key, set_=update))
        return count.total - count.told > last

    def claim(self, source: str, kinds: Sequence[str]) -> Row | None:
        now = time.time()
        for kind in kinds:
            ready = table.select().filter_by(source=source, kind=kind)
            ready = ready.where(table.c.due <= now, table.c.held_until <= now)
            ready = ready.order_by(table.c.due)
            if kind == CHANGES:
                ready = ready.order_by(table.c.name != "Patient")
            while job := self._first(ready):
                # Another worker may have taken it since, and even finished it.
                free = (table.c.due <= now) & (table.c.held_until <= now)
                if self._set(job, free, held_until=now + LEASE_SECONDS):
                    return job
        return None

    def set_lease(self, job: Row, seconds: float) -> None:
        self._set(job, held_until=time.time() + seconds)

    def fail(self, job: Row, reason: str, delay: float) -> None:
        reason = reason[:400].replace("\x00", "")
        until = time.time() + delay
        self._set(job, due=until, held_until=until, failures=job.failures + 1, reason=reason)

    def finish(
        self, job: Row, mark: float | None = None, again_at: float | None = None, delay: float = 0
    ) -> None:
        not_requested_again = table.c.asked == job.asked
        if job.kind in RESOURCES:
            with self._database.write() as connection:
                if connection.execute(
                    table.delete().where(_is_row_of(job), not_requested_again)
                ).rowcount:
                    return
        due = sa.case((not_requested_again, sa.literal(again_at, sa.Double)), else_=table.c.due)
        self._set(job, due=due, mark=mark, held_until=time.time() + delay, failures=0, reason=None)

    def drop(self, job: Row) -> None:
        with self._database.write() as connection:
            connection.execute(table.delete().where(_is_row_of(job)))

    def history_until(self, source: str, patient: str) -> float | None:
        job = self._first(table.select().filter_by(source=source, kind=HISTORY, name=patient))
        return job.mark if job else None

    def patients(self, source: str, kind: str = HISTORY) -> list[str]:
        """By default, those who may have diabetes."""
        query = sa.select(table.c.name).filter_by(source=source, kind=kind)
        with self._database.read() as connection:
            return list(connection.scalars(query))

    def follows_any(self, source: str, patients: Collection[str]) -> bool:
        histories = table.select().filter_by(source=source, kind=HISTORY)
        return self._first(histories.where(among(table.c.name, patients))) is not None

    def failing(self, source: str) -> Sequence[Row]:
        query = table.select().filter_by(source=source).where(table.c.failures > 0)
        with self._database.read() as connection:
            return connection.execute(query.order_by(table.c.kind, table.c.name)).all()

    def longest_wait(self, source: str) -> float:
        """How many seconds the search that is next has been due."""
        query = table.select().filter_by(source=source, kind=SEARCH).where(table.c.due > 0)
        job = self._first(query.order_by(table.c.due))
        return max(0, time.time() - job.due) if job else 0

    def waiting(self) -> list[tuple[str, str, int, str | None]]:
        """(source, kind, how many are due, why one of them failed)"""
        query = sa.select(
            table.c.source, table.c.kind, sa.func.count(), sa.func.max(table.c.reason)
        )
        query = query.where((table.c.due <= time.time()) | (table.c.failures > 0)).group_by(
            table.c.source, table.c.kind
        )
        with self._database.read() as connection:
            return [(source, kind, n, why) for source, kind, n, why in connection.execute(query)]

    def _first(self, query: sa.Select[Any]) -> Row | None:
        with self._database.read() as connection:
            return connection.execute(query.limit(1)).first()

    def _set(self, job: Row, *where: sa.ColumnElement[bool], **values: object) -> bool:
        with self._database.write() as connection:
            return bool(
                connection.execute(
                    table.update().where(_is_row_of(job), *where).values(**values)
                ).rowcount
            )


def search_parts(name: str) -> tuple[str, str]:
    """The patient and the search in a SEARCH job's name."""
    patient, _, search = name.partition(" ")
    return patient, search


def type_of(kind: str, name: str) -> str | None:
    """The resource type of a catch-up or a search."""
    if kind == SEARCH:
        return search_parts(name)[1].partition("?")[0]
    return name if kind == CHANGES else None


def _is_row_of(job: Row) -> sa.ColumnElement[bool]:
    return sa.and_(*(column == getattr(job, column.name) for column in table.primary_key))
