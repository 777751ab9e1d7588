"""From a table to the bus: what is committed gets published, at least once."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa

from footwatch.bus import Bus, Message
from footwatch.store.database import Database, among

_BATCH = 1_000
# In a steady stream, waiting this long between sends gives every later step a batch to work on.
_GATHER_SECONDS = 0.04

Row = sa.Row[*tuple[Any, ...]]


def relay(
    database: Database,
    bus: Bus,
    table: sa.Table,
    order: Iterable[sa.ColumnElement[Any]],
    messages: Callable[[Row], Iterable[Message]],
    computed: Iterable[sa.ColumnElement[Any]] = (),
) -> Callable[[], bool]:
    """A worker's step, for a table with a `published` column. Rows also get what is `computed`."""
    (key,) = table.primary_key
    # The row locks make replicas take turns, which keeps the order.
    waiting = sa.select(table, *computed).where(table.c.published == sa.false())
    waiting = waiting.order_by(*order).limit(_BATCH).with_for_update(of=table)

    not_before = 0.0

    def step() -> bool:
        nonlocal not_before
        time.sleep(max(0, not_before - time.monotonic()))
        with database.write() as connection:
            if rows := connection.execute(waiting).all():
                bus.publish([message for row in rows for message in messages(row)])
                sent = among(connection, key, [getattr(row, key.name) for row in rows])
                connection.execute(table.update().where(sent).values(published=True))
        if 0 < len(rows) < _BATCH:
            not_before = time.monotonic() + _GATHER_SECONDS
        return len(rows) == _BATCH

    return step
