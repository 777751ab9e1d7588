"""The transactional outbox: what is committed to a table gets published on the bus."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sqlalchemy as sa
import structlog

from footwatch.bus import Bus, Message
from footwatch.bus.dead_letters import UNPUBLISHED, DeadLetters
from footwatch.keys import join_key
from footwatch.retrying import TRANSIENT_ERRORS, isolate
from footwatch.runtime.logs import fault
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.store.prepared import run

_LARGEST_BATCH = 1_000
_BUSY_SECONDS, _OTHERS_WHEN_BUSY = 2, 25
_RETRY_SECONDS = 600

Row = sa.Row[*tuple[Any, ...]]
Messages = Callable[[Row], Iterable[Message]]
log = structlog.get_logger()


class Throttle:
    """Sets the size of an outbox's next batch, and the pause before it.

    For 2 seconds after an urgent row, a batch has room for as many urgent rows as the last one
    held, and 25 more. That keeps an import from filling the queues further on, where a live alert
    could not overtake it. Otherwise the size doubles with each batch, up to 1,000.

    After a batch, it pauses for `linger_seconds` so that the next can fill. It does not pause after
    an empty batch, or while it is working through a backlog at full speed.
    """

    def __init__(
        self, is_urgent: Callable[[Row], bool] = lambda _: False, linger_seconds: float = 0
    ) -> None:
        self._is_urgent, self._linger_seconds = is_urgent, linger_seconds
        self._not_before = self._busy_until = 0.0
        self.batch_size = _LARGEST_BATCH

    def wait(self) -> None:
        time.sleep(max(0, self._not_before - time.monotonic()))

    def record(self, batch: Sequence[Row]) -> None:
        now, size = time.monotonic(), self.batch_size
        urgent = sum(map(self._is_urgent, batch))
        if urgent:
            self._busy_until = now + _BUSY_SECONDS
        # If urgent rows filled the batch, more of them may be waiting, so it must grow.
        busy = now < self._busy_until and urgent < size
        self.batch_size = urgent + _OTHERS_WHEN_BUSY if busy else min(_LARGEST_BATCH, 2 * size)
        if batch and (busy or len(batch) < size):
            self._not_before = now + self._linger_seconds


class Outbox:
    """Publishes the rows of a table whose `published` column is false. Call `step` from one thread.

    `query` selects the table's key first, then whatever `messages` needs to make a row's messages.

    Delivery is at least once. A row is marked as published only after the bus has its messages, so
    a crash between the two sends them again.

    Order is that of the query, which must put urgent rows first. Replicas take turns by row locks,
    and so keep that order. A row that the bus refused goes out later than those behind it.

    Each step sends one batch in one transaction. The `throttle` sets its size and its timing.

    Errors that are transient are raised, and leave the whole batch to be sent again. A row that
    fails alone is tried once as its `smaller` messages, and then becomes a dead letter that holds
    up no other row. It is tried again at each start, and every ten minutes.
    """

    def __init__(
        self,
        database: Database,
        bus: Bus,
        query: sa.Select[*tuple[Any, ...]],
        messages: Messages,
        *,
        smaller: Messages | None = None,
        throttle: Throttle | None = None,
    ) -> None:
        self._database, self._bus, self._dead_letters = database, bus, DeadLetters(database)
        self._messages, self._smaller = messages, smaller
        self._throttle = throttle or Throttle()
        self._key = query.selected_columns[0]
        table: sa.Table = self._key.table
        self._table = table
        unpublished = query.where(table.c.published == sa.false())
        self._next_batch = unpublished.limit(sa.bindparam("size")).with_for_update(of=table)
        sent = among(self._key, sa.bindparam("keys"))
        self._mark_published = table.update().where(sent).values(published=True)
        self._retry_at = 0.0

    def step(self) -> bool:
        """Sends one batch. Returns whether it was full, so that more rows may be waiting."""
        if time.monotonic() >= self._retry_at:
            self._requeue_dead_letters()
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._throttle.wait()
        size = self._throttle.batch_size
        with self._database.write() as connection:
            if batch := run(connection, self._next_batch, size=size):
                self._send(connection, batch)
        self._throttle.record(batch)
        return len(batch) == size

    def _send(self, connection: sa.Connection, batch: Sequence[Row]) -> None:
        refused = self._publish(batch, self._messages)
        if refused and self._smaller:
            refused = self._publish([row for row, _ in refused], self._smaller)
        for row, error in refused:
            letter = Message(UNPUBLISHED, _dead_letter_key(row), str(row[0]).encode())
            self._dead_letters.add(connection, letter, error)
            log.error("a row could not be published", table=self._table.name, **fault(error))
        run(connection, self._mark_published, keys=[row[0] for row in batch])

    def _publish(self, batch: Sequence[Row], messages: Messages) -> list[tuple[Row, Exception]]:
        """Returns the rows that could not be published."""

        def publish(rows: Sequence[Row]) -> None:
            self._bus.publish([message for row in rows for message in messages(row)])

        return isolate(batch, publish, TRANSIENT_ERRORS)

    def _requeue_dead_letters(self) -> None:
        with self._database.write() as connection:
            letters = self._dead_letters.take_unpublished(connection)
            keys = (self._key.type.python_type(letter.value.decode()) for letter in letters)
            requeue = self._table.update().where(among(self._key, keys))
            connection.execute(requeue.values(published=False))


def _dead_letter_key(row: Row) -> str:
    """Its resource or its patient, by which an operator, and an erasure, find the dead letter."""
    return join_key(row.source, row.resource) if "resource" in row._fields else str(row[0])
