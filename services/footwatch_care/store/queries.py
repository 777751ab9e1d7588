"""The queries behind the worklist, the ready lists and the clinic page."""

import statistics
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from footwatch.findings import KINDS, URGENCIES
from footwatch.runtime.outbox import Row
from footwatch_care.alerts.actions import WRONG
from footwatch_care.delivery.courier import undelivered
from footwatch_care.ready_lists import SCREENED
from footwatch_care.store import records
from footwatch_care.store.tables import (
    alert_steps,
    alerts,
    deliveries,
    listed,
    outcomes,
    patients,
    plans,
)

# Counting stops here, so that a page costs the same however many patients there are.
MOST_COUNTED = 200
CLINIC_DAYS = 90

Query = sa.Select[*tuple[Any, ...]]


def active_alerts(
    urgency: str = "", kind: str = "", state: str = "", rows: sa.FromClause = alerts
) -> Query:
    """Emergencies first; within an urgency, what nobody has taken, by deadline."""
    places = [
        records.place(each, standing)
        for each in URGENCIES
        for standing in records.ACTIVE_STATES
        if urgency in ("", each) and state in ("", standing)
    ]
    query = rows.select().where(rows.c.place.in_(places))
    query = query.where(rows.c.kind == kind) if kind else query
    return query.order_by(rows.c.place, rows.c.due_at, rows.c.id)


def ready_list(name: str, today: date, rows: sa.FromClause) -> Query:
    query = rows.select().where(rows.c.list == name, rows.c.until >= str(today))
    if name == "no-follow-up":
        booked = (plans.c.item == "appointment") & (plans.c.date >= str(today))
        query = query.where(~sa.exists().where(plans.c.patient == rows.c.patient, booked))
    return query.order_by(rows.c.place, rows.c.patient)


def with_people(query: Query) -> Query:
    theirs = patients.c.patient == query.selected_columns.patient
    return query.add_columns(*patients.c["name", "record_number", "category"]).join(
        patients, theirs
    )


def count_some(connection: sa.Connection, query: Query) -> int:
    some = query.with_only_columns(sa.literal(1), maintain_column_froms=True).limit(MOST_COUNTED)
    return connection.scalar(sa.select(sa.func.count()).select_from(some.subquery())) or 0


def failed_deliveries(connection: sa.Connection, now: float) -> list[Row]:
    """For each team that cannot be reached: how many are waiting, and why."""
    columns = (sa.func.count().label("waiting"), sa.func.max(deliveries.c.error).label("error"))
    query = sa.select(deliveries.c.team, *columns).where(undelivered(now))
    return list(connection.execute(query.group_by(deliveries.c.team)))


@dataclass(frozen=True)
class KindFigures:
    title: str
    raised: int
    acknowledged: int
    median_seconds: float | None
    dismissed_as_wrong: int


@dataclass(frozen=True)
class ClinicFigures:
    kinds: list[KindFigures]
    patients: int
    screened: int
    wounds: int
    healed: int


def clinic_figures(connection: sa.Connection, now: float, today: date) -> ClinicFigures:
    def count(*where: sa.ColumnElement[bool]) -> int:
        return connection.scalar(sa.select(sa.func.count()).where(*where)) or 0

    since = now - CLINIC_DAYS * 86_400
    recent = alerts.c.kind.in_(KINDS) & (alerts.c.raised_at > since)
    said_wrong = sa.select(alert_steps.c.alert).filter_by(action="dismiss", reason=WRONG)
    wrong = alerts.c.id.in_(said_wrong.where(alert_steps.c.at > since))
    totals = (
        sa.func.count(),
        sa.func.count(alerts.c.acknowledged_at),
        sa.func.count().filter(wrong),
    )
    by_kind = sa.select(alerts.c.kind, *totals).where(recent).group_by(alerts.c.kind)
    counted = {name: counts for name, *counts in connection.execute(by_kind)}
    wait = alerts.c.acknowledged_at - alerts.c.raised_at
    kinds = []
    for name in filter(counted.__contains__, KINDS):
        raised, taken, dismissed = counted[name]
        waits = sa.select(wait).where(recent, alerts.c.kind == name, wait.is_not(None))
        median = statistics.median(connection.scalars(waits).all()) if taken else None
        kinds.append(KindFigures(KINDS[name].title, raised, taken, median, dismissed))

    this_year = outcomes.c.day.between(str(today - timedelta(days=364)), str(today))
    return ClinicFigures(
        kinds,
        patients=count(listed.c.list == "everyone"),
        screened=count(listed.c.list == SCREENED, listed.c.until >= str(today)),
        wounds=count(this_year),
        healed=count(this_year, outcomes.c.healed),
    )
