"""Which deliveries are failing. `delivery.notices` queues them, and `delivery.courier` sends."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from footwatch_care.store.tables import deliveries

_MOST_REASONS = 5


class Failing(NamedTuple):
    team: str
    waiting: int
    # In words that name no patient.
    error: str


def _undelivered(now: float) -> sa.ColumnElement[bool]:
    """Those that have failed, or that no courier has picked up for a minute."""
    waiting = deliveries.c.attempt_at
    return waiting.is_not(None) & ((deliveries.c.failures > 0) | (waiting < now - 60))


def _errors(connection: sa.Connection, now: float) -> dict[str, Counter[str]]:
    """By team."""
    query = sa.select(deliveries.c.team, deliveries.c.error, sa.func.count())
    query = query.where(_undelivered(now)).group_by(deliveries.c.team, deliveries.c.error)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for team, error, waiting in connection.execute(query.order_by(deliveries.c.team)):
        counts[team][error] = waiting
    return counts


def failed_deliveries(connection: sa.Connection, now: float) -> list[Failing]:
    """For each team that cannot be reached: how many are waiting, and why."""
    return [
        Failing(team, errors.total(), max(errors).partition("\n")[0])
        for team, errors in _errors(connection, now).items()
    ]


def failure_reasons(connection: sa.Connection, now: float) -> dict[str, list[str]]:
    """By team, the commonest. They quote the receiver, which may name a patient: never log them."""
    return {
        team: [": ".join(error.splitlines()) for error, _ in errors.most_common(_MOST_REASONS)]
        for team, errors in _errors(connection, now).items()
    }


def unreached_teams(
    connection: sa.Connection, alert_ids: Collection[str], now: float
) -> dict[str, str]:
    """For each of these alerts that has a failing delivery, a team that has not been told."""
    query = sa.select(deliveries.c.alert, deliveries.c.team)
    failing = query.where(deliveries.c.alert.in_(alert_ids), _undelivered(now))
    return {row.alert: row.team for row in connection.execute(failing)}
