"""From a table to the bus: what is committed gets published, at least once."""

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

_BATCH = 1_000
# For so long after a pressing row, only a few others go with each send. That keeps an import from
# filling the queues further on, where a live alert could not pass it.
_BUSY_SECONDS, _OTHERS_WHEN_BUSY = 2, 25
_RETRY_SECONDS = 600

Row = sa.Row[*tuple[Any, ...]]
Messages = Callable[[Row], Iterable[Message]]
log = structlog.get_logger()


def relay(
    database: Database,
    bus: Bus,
    table: sa.Table,
    order: Iterable[sa.ColumnElement[Any]],
    messages: Messages,
    columns: Iterable[sa.ColumnElement[Any]] = (),
    pressing: Callable[[Row], bool] = lambda _: False,
    gather_seconds: float = 0,
    smaller: Messages | None = None,
) -> Callable[[], bool]:
    """A worker's step, for a table with a `published` column.

    Rows have all its `columns`, or those that are given, the key first. The `order` puts those
    that are `pressing` first. In a steady stream, it waits `gather_seconds` between sends.

    A row that cannot be sent, even as its `smaller` messages, becomes a dead letter. It is tried
    again at each start, and every ten minutes.
    """
    (key,) = table.primary_key
    # The row locks make replicas take turns, which keeps the order.
    waiting = sa.select(*(columns or table.c)).where(table.c.published == sa.false())
    waiting = waiting.order_by(*order).limit(sa.bindparam("most")).with_for_update(of=table)
    sent = table.update().where(among(key, sa.bindparam("keys"))).values(published=True)
    letters = DeadLetters(database)
    not_before = busy_until = retry_at = 0.0
    most = _BATCH

    def publish(rows: Sequence[Row], make: Messages) -> list[tuple[Row, Exception]]:
        return isolate(
            rows, lambda part: bus.publish([m for row in part for m in make(row)]), TRANSIENT_ERRORS
        )

    def send(connection: sa.Connection, rows: Sequence[Row]) -> None:
        refused = publish(rows, messages)
        if refused and smaller:
            refused = publish([row for row, _ in refused], smaller)
        for row, error in refused:
            letter = Message(UNPUBLISHED, _name(row), str(row[0]).encode())
            letters.add(connection, letter, error)
            log.error("a row could not be published", table=table.name, **fault(error))
        run(connection, sent, keys=[row[0] for row in rows])

    def put_back() -> None:
        with database.write() as connection:
            values = [letter.value.decode() for letter in letters.take_unpublished(connection)]
            keys = among(key, map(key.type.python_type, values))
            connection.execute(table.update().where(keys).values(published=False))

    def step() -> bool:
        nonlocal not_before, busy_until, retry_at, most
        if time.monotonic() >= retry_at:
            put_back()
            retry_at = time.monotonic() + _RETRY_SECONDS
        time.sleep(max(0, not_before - time.monotonic()))
        with database.write() as connection:
            if rows := run(connection, waiting, most=most):
                send(connection, rows)
        now, full, urgent = time.monotonic(), len(rows) == most, sum(map(pressing, rows))
        busy_until = now + _BUSY_SECONDS if urgent else busy_until
        # A send that was all pressing rows may have more behind it.
        busy = now < busy_until and urgent < most
        most = urgent + _OTHERS_WHEN_BUSY if busy else min(_BATCH, 2 * most)
        if rows and (busy or not full):
            not_before = now + gather_seconds
        return full

    return step


def _name(row: Row) -> str:
    """Its resource or its patient, by which an operator, and an erasure, find the dead letter."""
    return join_key(row.source, row.resource) if "resource" in row._fields else str(row[0])
