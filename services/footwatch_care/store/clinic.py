"""The queries behind the clinic page."""

import statistics
from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from footwatch.findings import KINDS
from footwatch_care.alerts.actions import WRONG
from footwatch_care.ready_lists import SCREENED
from footwatch_care.store.tables import alert_steps, alerts, listed

CLINIC_DAYS = 90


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


def clinic_figures(connection: sa.Connection, now: float, today: date) -> ClinicFigures:
    def count(*where: sa.ColumnElement[bool]) -> int:
        return connection.scalar(sa.select(sa.func.count()).where(*where)) or 0

    since = now - CLINIC_DAYS * 86_400
    recent = alerts.c.kind.in_(KINDS) & (alerts.c.raised_at > since)
    # From the history, which a reopening leaves as it is. A pager may spell the reason its own way.
    said_wrong = sa.select(alert_steps.c.alert).where(
        alert_steps.c.action == "dismiss", sa.func.lower(alert_steps.c.reason) == WRONG.lower()
    )
    said_wrong = said_wrong.where(alert_steps.c.at > since, _next_action().is_distinct_from("undo"))
    wrong = alerts.c.id.in_(said_wrong)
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

    return ClinicFigures(
        kinds,
        patients=count(listed.c.list == "everyone"),
        screened=count(listed.c.list == SCREENED, listed.c.until >= str(today)),
    )


def _next_action() -> sa.ScalarSelect[str]:
    """What followed the step that the enclosing query is at."""
    later = alert_steps.alias()
    after = (later.c.alert == alert_steps.c.alert) & (later.c.id > alert_steps.c.id)
    return sa.select(later.c.action).where(after).order_by(later.c.id).limit(1).scalar_subquery()
