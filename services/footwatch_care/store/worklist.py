"""The queries behind the worklist. The API and CDS Hooks list alerts in the same order."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch_care.alerts.alert import Alert
from footwatch_care.store.alerts import ACTIVE_STATES, alert_from, place
from footwatch_care.store.listing import Query, Rows, fetch, with_people
from footwatch_care.store.search import narrowed
from footwatch_care.store.tables import alerts

# Counting stops here, so that a page costs the same however many patients there are.
MOST_COUNTED = 200


class WorklistFilter(NamedTuple):
    """An empty field matches every alert."""

    urgency: str
    kind: str
    state: str
    search: str


def active_alerts(
    urgency: str = "", kind: str = "", state: str = "", rows: sa.FromClause = alerts
) -> Query:
    """Emergencies come first. Within an urgency, open alerts come first, by deadline."""
    places = [
        place(each_urgency, each_state)
        for each_urgency in URGENCIES
        for each_state in ACTIVE_STATES
        if urgency in ("", each_urgency) and state in ("", each_state)
    ]
    query = rows.select().where(rows.c.place.in_(places))
    query = query.where(rows.c.kind == kind) if kind else query
    return query.order_by(rows.c.place, rows.c.due_at, rows.c.id)


def worklist_rows(
    connection: sa.Connection, wanted: WorklistFilter, limit: int | None = None, offset: int = 0
) -> Rows:
    """Each row holds an alert, with its patient's name, record number and risk category."""
    searched = narrowed(connection, alerts, wanted.search)
    query = active_alerts(wanted.urgency, wanted.kind, wanted.state, searched)
    return fetch(connection, with_people(query), limit, offset)


def load_active_alerts(
    connection: sa.Connection,
    patients: Collection[str] | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Alert]:
    """In the worklist's order. If `patients` is None, it gives everyone's."""
    query = active_alerts()
    if patients is not None:
        query = query.where(alerts.c.patient.in_(patients))
    return list(map(alert_from, fetch(connection, query, limit, offset)))


def count_by_urgency(connection: sa.Connection) -> dict[str, int]:
    """How many active alerts there are of each urgency, up to MOST_COUNTED."""
    return {urgency: _count(connection, active_alerts(urgency)) for urgency in URGENCIES}


def _count(connection: sa.Connection, query: Query) -> int:
    some = query.with_only_columns(sa.literal(1), maintain_column_froms=True).limit(MOST_COUNTED)
    return connection.scalar(sa.select(sa.func.count()).select_from(some.subquery())) or 0
