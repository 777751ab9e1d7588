"""The queries behind the worklist. The API and CDS Hooks list alerts in the same order."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch.store.in_list import among
from footwatch_care.alerts.alert import Alert
from footwatch_care.store.alerts import ACTIVE_STATES, alert_from, place
from footwatch_care.store.listing import Query, Rows, fetch, with_people
from footwatch_care.store.search import narrowed
from footwatch_care.store.tables import alerts, aliases, patients

# Counting stops here, so that a page costs the same however many patients there are.
MOST_COUNTED = 200
CLOSED = "closed"
_MOST_ANNOUNCED = 5


class WorklistFilter(NamedTuple):
    """An empty field matches every alert."""

    urgency: str
    kind: str
    state: str
    search: str
    # Whoever last took the alert on, or closed it.
    owner: str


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
    """Each row holds an alert, with what a list shows of its patient."""
    if wanted.state == CLOSED:
        rows = narrowed(connection, _closed_alerts(), wanted.search)
        given = {"urgency": wanted.urgency, "kind": wanted.kind}
        query = rows.select().where(*(rows.c[name] == v for name, v in given.items() if v))
        query = query.where(patients.c.followed).order_by(rows.c.closed_at.desc(), rows.c.id.desc())
    else:
        rows = narrowed(connection, alerts, wanted.search)
        query = active_alerts(wanted.urgency, wanted.kind, wanted.state, rows)
    query = query.where(rows.c.owner == wanted.owner) if wanted.owner else query
    return fetch(connection, with_people(query), limit, offset)


def rows_by_id(connection: sa.Connection, ids: Collection[str]) -> Rows:
    return connection.execute(with_people(alerts.select().where(among(alerts.c.id, ids)))).all()


def emergencies_since(connection: sa.Connection, since: float) -> Rows:
    """The newest few that have opened since then, and that nobody has acknowledged."""
    query = active_alerts("emergency", state="open").where(alerts.c.opened_at > since)
    newest = query.order_by(None).order_by(alerts.c.opened_at.desc(), alerts.c.id)
    return fetch(connection, with_people(newest), _MOST_ANNOUNCED, 0)


def _closed_alerts() -> sa.FromClause:
    """One that had ended before its record was merged is shown as the survivor's."""
    survivor = sa.select(sa.func.min(aliases.c.patient)).where(aliases.c.alias == alerts.c.patient)
    patient = sa.func.coalesce(survivor.scalar_subquery(), alerts.c.patient).label("patient")
    others = (column for column in alerts.c if column.name != "patient")
    # Given a bare column, SQLite would use the worklist's index, and then sort every closed alert.
    closed = (alerts.c.place + 0).is_(None) & alerts.c.closed_at.is_not(None)
    return (
        sa.select(patient, *others)
        .where(closed, alerts.c.ended.is_distinct_from("merged"))
        .subquery()
    )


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
