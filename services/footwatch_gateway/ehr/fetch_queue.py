"""What is yet to be read from each source's FHIR server. It outlasts a restart."""

import time
from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from footwatch.runtime.outbox import Row
from footwatch.store.database import Database
from footwatch_gateway.archive.ordering import CLOCK_SKEW
from footwatch_gateway.parsing.documents import Count

# Each kind, and what names one.
READ = "read"  # a resource that was named and not sent
CHANGES = "changes"  # a resource type; its mark is the time up to which nothing is missing
PATIENT = "patient"  # someone seen for the first time
HISTORY = "history"  # someone found to have diabetes
_COUNTER = "counter"  # a subscription, never due; its mark is the last event's number

LEASE_SECONDS = 90
LONGEST_REST_SECONDS = 6 * 3_600
# Up to this many failures, no rest is longer than a lease.
_FEW_FAILURES = 7

metadata = sa.MetaData()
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
    # Until when one replica has it, or it rests after a failure.
    sa.Column("held_until", sa.Double, nullable=False, default=0),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("reason", sa.Text),
    sa.Column("mark", sa.Double),
    sa.Index("pulls_due", "source", "kind", "due"),
)


class FetchQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        insert = database.insert(table)
        self._once = insert.on_conflict_do_nothing()
        self._again = insert.on_conflict_do_update(
            index_elements=table.primary_key,
            set_={"due": insert.excluded.due, "asked": table.c.asked + 1},
        )

    def ask(self, source: str, kind: str, names: Iterable[str], mark: float | None = None) -> None:
        """A patient's kinds are done once only. `mark` is for one that has none yet."""
        same = {"source": source, "kind": kind, "due": time.time(), "mark": mark}
        if rows := [same | {"name": name} for name in sorted(set(names))]:
            with self._database.write() as connection:
                connection.execute(self._once if kind in (PATIENT, HISTORY) else self._again, rows)

    def ask_for_changes(self, source: str) -> None:
        changes = table.update().where(table.c.source == source, table.c.kind == CHANGES)
        with self._database.write() as connection:
            connection.execute(changes.values(due=time.time(), asked=table.c.asked + 1))

    def watch(self, source: str, types: Collection[str], since: float) -> None:
        """Sets the types whose changes are read, and has them read now."""
        mine = (table.c.source == source) & (table.c.kind == CHANGES)
        with self._database.write() as connection:
            connection.execute(table.delete().where(mine, table.c.name.not_in(types)))
            # A restart is often the mending of what made them fail.
            failed = (table.c.source == source) & (table.c.failures > 0)
            connection.execute(table.update().where(failed).values(due=0, held_until=0, failures=0))
        self.ask(source, CHANGES, types, since)

    def bring_forward(self, source: str, catch_up_seconds: float) -> None:
        """Frees each pull that waits for longer than any could, as after a clock is put back."""
        now, failures = time.time(), table.c.failures
        # Another replica's clock may be a little ahead.
        soon = now + CLOCK_SKEW.total_seconds()
        rest = sa.case((failures > _FEW_FAILURES, LONGEST_REST_SECONDS), else_=LEASE_SECONDS)
        usual = sa.case((table.c.kind == CHANGES, catch_up_seconds), else_=0)
        wait = sa.case((failures > 0, rest), else_=usual)
        unfinished = sa.or_(
            table.c.kind == CHANGES, table.c.kind.in_([READ, PATIENT, HISTORY]) & (table.c.due >= 0)
        )
        mine = table.update().where(table.c.source == source, unfinished)
        with self._database.write() as connection:
            connection.execute(mine.where(table.c.due - wait > soon).values(due=now))
            connection.execute(mine.where(table.c.held_until - rest > soon).values(held_until=0))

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
            with self._database.read() as connection:
                pull = connection.execute(ready.order_by(table.c.due).limit(1)).first()
            if pull and self._set(pull, table.c.held_until <= now, held_until=now + LEASE_SECONDS):
                return pull
        return None

    def hold(self, pull: Row, seconds: float) -> None:
        self._set(pull, held_until=time.time() + seconds)

    def fail(self, pull: Row, reason: str, rest: float) -> None:
        reason = reason[:400].replace("\x00", "")
        until = time.time() + rest
        self._set(pull, due=until, held_until=until, failures=pull.failures + 1, reason=reason)

    def finish(
        self, pull: Row, mark: float | None = None, again_at: float | None = None, rest: float = 0
    ) -> None:
        unasked = table.c.asked == pull.asked
        if pull.kind == READ:
            with self._database.write() as connection:
                if connection.execute(table.delete().where(_is(pull), unasked)).rowcount:
                    return
        due = sa.case((unasked, sa.literal(again_at, sa.Double)), else_=table.c.due)
        self._set(pull, due=due, mark=mark, held_until=time.time() + rest, failures=0, reason=None)

    def followed(self, source: str) -> list[str]:
        """The patients with diabetes, by their ids on the server."""
        query = sa.select(table.c.name).filter_by(source=source, kind=HISTORY)
        with self._database.read() as connection:
            return [name for name in connection.scalars(query) if name.startswith("Patient/")]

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

    def _set(self, pull: Row, *where: sa.ColumnElement[bool], **values: object) -> bool:
        with self._database.write() as connection:
            return bool(
                connection.execute(
                    table.update().where(_is(pull), *where).values(**values)
                ).rowcount
            )


def _is(pull: Row) -> sa.ColumnElement[bool]:
    return sa.and_(*(column == getattr(pull, column.name) for column in table.primary_key))
