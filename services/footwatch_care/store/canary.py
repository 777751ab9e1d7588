"""Where the canary ends: care notes when it came through each service, and keeps nothing else."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from footwatch import canary
from footwatch.store.database import Database
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store.tables import canary as arrivals


def expect(database: Database, services: Collection[str], now: float) -> None:
    """Expects the canary through these services only. The wait for a new one starts now."""
    with database.write() as connection:
        connection.execute(arrivals.delete().where(arrivals.c.service.not_in(services)))
        if rows := [{"service": name, "arrived_at": now} for name in sorted(services)]:
            connection.execute(database.insert(arrivals).on_conflict_do_nothing(), rows)


def record(database: Database, arrived: Sequence[Assessment], now: float) -> None:
    """`arrived` holds the canary's assessments."""
    # The canary's name is the time at which it was sent. It has none until its Patient is read.
    names = {each.service: name for each in arrived if (name := each.demographics.name)}
    with database.write() as connection:
        for service, name in sorted(names.items()):
            times = {"sent_at": datetime.fromisoformat(name).timestamp(), "arrived_at": now}
            connection.execute(arrivals.update().where(arrivals.c.service == service).values(times))


def last_sent(connection: sa.Connection) -> dict[str, float]:
    """For each service, when its newest canary was sent, so that a backlog shows as a delay."""
    query = sa.select(
        arrivals.c.service, sa.func.coalesce(arrivals.c.sent_at, arrivals.c.arrived_at)
    )
    return {row[0]: row[1] for row in connection.execute(query.order_by(arrivals.c.service))}


def stalled(connection: sa.Connection, now: float) -> dict[str, float]:
    """The services whose canary is overdue, each with the age in seconds of its last one."""
    # A time in the future was left by a wrong clock, and counts as overdue too.
    ages = {service: abs(now - at) for service, at in last_sent(connection).items()}
    return {service: age for service, age in ages.items() if age > canary.STALLED_SECONDS}
