"""The query behind each ready list. `footwatch_care.ready_lists` says who belongs on one."""

from datetime import date

import sqlalchemy as sa

from footwatch_care.store.listing import Query, Rows, fetch, with_people
from footwatch_care.store.search import narrowed
from footwatch_care.store.tables import listed, plans


def ready_list(name: str, today: date, rows: sa.FromClause) -> Query:
    query = rows.select().where(rows.c.list == name, rows.c.until >= str(today))
    if name == "no-follow-up":
        booked = (plans.c.item == "appointment") & (plans.c.date >= str(today))
        query = query.where(~sa.exists().where(plans.c.patient == rows.c.patient, booked))
    return query.order_by(rows.c.place, rows.c.patient)


def ready_list_size(connection: sa.Connection, name: str, today: date) -> int:
    members = ready_list(name, today, listed).order_by(None)
    return connection.scalar(members.with_only_columns(sa.func.count())) or 0


def ready_list_rows(
    connection: sa.Connection,
    name: str,
    today: date,
    search: str,
    limit: int | None = None,
    offset: int = 0,
) -> Rows:
    query = ready_list(name, today, narrowed(connection, listed, search))
    return fetch(connection, with_people(query), limit, offset)
