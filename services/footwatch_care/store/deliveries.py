"""Which deliveries are failing. `delivery.notices` queues them, and `delivery.courier` sends."""

from collections.abc import Collection

import sqlalchemy as sa

from footwatch.runtime.outbox import Row
from footwatch_care.store.tables import deliveries


def _undelivered(now: float) -> sa.ColumnElement[bool]:
    """Those that have failed, or that no courier has picked up for a minute."""
    waiting = deliveries.c.attempt_at
    return waiting.is_not(None) & ((deliveries.c.failures > 0) | (waiting < now - 60))


def failed_deliveries(connection: sa.Connection, now: float) -> list[Row]:
    """For each team that cannot be reached: how many are waiting, and why."""
    columns = (sa.func.count().label("waiting"), sa.func.max(deliveries.c.error).label("error"))
    query = sa.select(deliveries.c.team, *columns).where(_undelivered(now))
    return list(connection.execute(query.group_by(deliveries.c.team)))


def unreached_teams(
    connection: sa.Connection, alert_ids: Collection[str], now: float
) -> dict[str, str]:
    """For each of these alerts that has a failing delivery, a team that has not been told."""
    query = sa.select(deliveries.c.alert, deliveries.c.team)
    failing = query.where(deliveries.c.alert.in_(alert_ids), _undelivered(now))
    return {row.alert: row.team for row in connection.execute(failing)}
