"""From a table to the bus: what is committed gets published, at least once."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa

from footwatch.bus import Bus, Message
from footwatch.store.database import Database
from footwatch.store.frequent import run
from footwatch.store.lists import among

_BATCH = 1_000
# For so long after a pressing row, only a few others go with each send. That keeps an import from
# filling the queues further on, where a live alert could not pass it.
_BUSY_SECONDS, _OTHERS_WHEN_BUSY = 2, 25

Row = sa.Row[*tuple[Any, ...]]


def relay(
    database: Database,
    bus: Bus,
    table: sa.Table,
    order: Iterable[sa.ColumnElement[Any]],
    messages: Callable[[Row], Iterable[Message]],
    columns: Iterable[sa.ColumnElement[Any]] = (),
    pressing: Callable[[Row], bool] = lambda _: False,
    gather_seconds: float = 0,
) -> Callable[[], bool]:
    """A worker's step, for a table with a `published` column.

    Rows have all its `columns`, or those that are given, the key first. The `order` puts those
    that are `pressing` first. In a steady stream, it waits `gather_seconds` between sends.
    """
    (key,) = table.primary_key
    # The row locks make replicas take turns, which keeps the order.
    waiting = sa.select(*(columns or table.c)).where(table.c.published == sa.false())
    waiting = waiting.order_by(*order).limit(sa.bindparam("most")).with_for_update(of=table)
    sent = table.update().where(among(key)).values(published=True)
    not_before = busy_until = 0.0
    most = _BATCH

    def step() -> bool:
        nonlocal not_before, busy_until, most
        time.sleep(max(0, not_before - time.monotonic()))
        with database.write() as connection:
            if rows := run(connection, waiting, most=most):
                bus.publish([message for row in rows for message in messages(row)])
                run(connection, sent, these=[row[0] for row in rows])
        now, full, urgent = time.monotonic(), len(rows) == most, sum(map(pressing, rows))
        busy_until = now + _BUSY_SECONDS if urgent else busy_until
        # A send that was all pressing rows may have more behind it.
        busy = now < busy_until and urgent < most
        most = urgent + _OTHERS_WHEN_BUSY if busy else min(_BATCH, 2 * most)
        if rows and (busy or not full):
            not_before = now + gather_seconds
        return full

    return step
