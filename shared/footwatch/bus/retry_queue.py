"""Messages that wait outside the bus, each with its own next attempt."""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from footwatch.bus import Message
from footwatch.bus.dead_letters import DeadLetters, letter_id
from footwatch.store.charts import retries as table
from footwatch.store.prepared import run

_SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 2, 600
# If the process dies during an attempt, the message is due again after this long.
_LEASE_SECONDS = 15
_MOST_CRASHES = 3

_FAILING = table.c.failing_since.is_not(None)
# A time beyond the longest wait was set by a clock that has since been put back.
_DUE = (table.c.attempt_at <= sa.bindparam("now")) | (table.c.attempt_at > sa.bindparam("latest"))
_ANY_DUE = sa.select(table.c.id).where(_DUE).limit(1)


class Crashes(Exception):
    """The process has died several times while it worked on this message."""


class Lane(NamedTuple):
    host: str
    failing: bool


class Attempt(NamedTuple):
    message: Message
    lane: Lane


class Retries:
    """For one topic. A message that has failed is also a dead letter, until it succeeds."""

    def __init__(self, topic: str, dead_letters: DeadLetters) -> None:
        self._topic, self._letters, self._database = topic, dead_letters, dead_letters.database

    def add(self, message: Message, host: str) -> None:
        with self._database.write() as connection:
            self._change(connection, message, host=host, attempt_at=time.time())

    def claim(self, running: Collection[Attempt], most_in_lane: int) -> Attempt | None:
        """Those that never failed go first, newest first, so that no backlog delays a new one."""
        now = time.time()
        times = {"now": now, "latest": now + 2 * _LONGEST_WAIT_SECONDS}
        # Nearly always nothing is due, and this asks at a fraction of the cost.
        with self._database.read() as connection:
            if not run(connection, _ANY_DUE, **times):
                return None
        query = table.select().where(_DUE, table.c.id.not_in(letter_id(a.message) for a in running))
        for lane, count in Counter(attempt.lane for attempt in running).items():
            if count >= most_in_lane:
                query = query.where((table.c.host != lane.host) | (lane.failing != _FAILING))
        order = sa.case((_FAILING, table.c.attempt_at), else_=-table.c.attempt_at)
        with self._database.read() as connection:
            row = connection.execute(query.order_by(order).limit(1), times).first()
        if row is None:
            return None
        unclaimed = table.update().where(table.c.id == row.id, table.c.attempt_at == row.attempt_at)
        with self._database.write() as connection:
            if not connection.execute(unclaimed.values(attempt_at=now + _LEASE_SECONDS)).rowcount:
                return None
        message = Message(self._topic, row.patient, row.value, row.header)
        return Attempt(message, Lane(row.host, row.failing_since is not None))

    @contextmanager
    def watching(self, message: Message) -> Iterator[None]:
        """For a step that could kill the process. Raises Crashes if it keeps doing so."""
        with self._database.write() as connection:
            row = self._change(connection, message, crashes=table.c.crashes + 1)
            if row.crashes > _MOST_CRASHES + 1 and not self._letters.holds(connection, message):
                # It had been given up, and an operator has replayed it.
                row = self._change(connection, message, crashes=1)
        if row.crashes > _MOST_CRASHES:
            raise Crashes(f"the process ended {_MOST_CRASHES} times while it read this")
        try:
            yield
        finally:
            with self._database.write() as connection:
                connection.execute(table.update().where(table.c.id == row.id).values(crashes=0))

    def has_failed(self, message: Message) -> bool:
        query = sa.select(_FAILING).where(table.c.id == letter_id(message))
        with self._database.read() as connection:
            return bool(connection.scalar(query))

    def failed(self, message: Message, error: Exception) -> None:
        """The longer it has failed, the longer it waits. After Crashes it waits for a replay."""
        now = time.time()
        with self._database.write() as connection:
            since = sa.func.coalesce(table.c.failing_since, now)
            row = self._change(connection, message, failing_since=since)
            wait = max(_SHORTEST_WAIT_SECONDS, (now - row.failing_since) / 4)
            again = None if isinstance(error, Crashes) else now + min(wait, _LONGEST_WAIT_SECONDS)
            self._change(connection, message, attempt_at=again)
            self._letters.add(connection, message, error)

    def done(self, message: Message) -> None:
        with self._database.write() as connection:
            connection.execute(table.delete().where(table.c.id == letter_id(message)))
            self._letters.remove(connection, message)

    def _change(
        self, connection: sa.Connection, message: Message, **values: object
    ) -> sa.Row[*tuple[object, ...]]:
        """Gives the message's row, which is made if it has none."""
        name = letter_id(message)
        new = self._database.insert(table).values(
            id=name, patient=message.key, header=message.header, value=message.value
        )
        connection.execute(new.values(host="", crashes=0).on_conflict_do_nothing())
        change = table.update().where(table.c.id == name).values(values)
        return connection.execute(change.returning(table)).one()
