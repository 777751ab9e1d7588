"""From a table to the bus: what is committed gets published, at least once."""

from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa

from footwatch.bus import Bus, Message
from footwatch.store.database import Database

_BATCH = 1_000

Row = sa.Row[*tuple[Any, ...]]


def relay(
    database: Database,
    bus: Bus,
    table: sa.Table,
    order: Iterable[sa.ColumnElement[Any]],
    messages: Callable[[Row], Iterable[Message]],
) -> Callable[[], bool]:
    """A worker's step, for a table with a `published` column."""
    (key,) = table.primary_key
    # The row locks make replicas take turns, which keeps the order.
    waiting = table.select().where(table.c.published == sa.false())
    waiting = waiting.order_by(*order).limit(_BATCH).with_for_update()

    def step() -> bool:
        with database.write() as connection:
            if rows := connection.execute(waiting).all():
                bus.publish([message for row in rows for message in messages(row)])
                sent = key.in_([getattr(row, key.name) for row in rows])
                connection.execute(table.update().where(sent).values(published=True))
        return len(rows) == _BATCH

    return step
