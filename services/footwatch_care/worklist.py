"""The queries behind the worklist, the ready lists and the clinic page."""

import statistics
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from footwatch.findings import KINDS
from footwatch.runtime.outbox import Row
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care import records, tables
from footwatch_care.delivery import undelivered
from footwatch_care.directory import searchable
from footwatch_care.lists import SCREENED, WOUNDED
from footwatch_care.tables import alerts, deliveries, listed, patients, plans

# Counting stops here, so that a page costs the same however many patients there are.
MOST_COUNTED = 200
CLINIC_DAYS = 90
_TWELVE_WEEKS = timedelta(weeks=12)
_PERSON = (patients.c.name, patients.c.record_number, patients.c.category)

Query = sa.Select[*tuple[Any, ...]]


def active_alerts(search: str = "", urgency: str = "", kind: str = "", state: str = "") -> Query:
    """Emergencies first; within an urgency, what nobody has taken, by deadline."""
    query = sa.select(alerts, *_PERSON).join(patients, patients.c.patient == alerts.c.patient)
    query = query.where(alerts.c.place >= 0, *_matching(search))
    if urgency:
        places = [records.place(urgency, each) for each in records.ACTIVE_STATES]
        query = query.where(alerts.c.place.between(min(places), max(places)))
    if kind:
        query = query.where(alerts.c.kind == kind)
    if state:
        query = query.where(alerts.c.state == state)
    return query.order_by(alerts.c.place, alerts.c.due_at, alerts.c.id)


def ready_list(name: str, today: date, search: str = "") -> Query:
    query = sa.select(listed, *_PERSON).join(patients, patients.c.patient == listed.c.patient)
    query = query.where(listed.c.list == name, listed.c.until >= str(today), *_matching(search))
    if name == "no-follow-up":
        booked = (plans.c.item == "appointment") & (plans.c.date >= str(today))
        query = query.where(~sa.exists().where(plans.c.patient == listed.c.patient, booked))
    return query.order_by(listed.c.place, listed.c.patient)


def count_some(connection: sa.Connection, query: Query) -> int:
    some = query.with_only_columns(sa.literal(1), maintain_column_froms=True).limit(MOST_COUNTED)
    return connection.scalar(sa.select(sa.func.count()).select_from(some.subquery())) or 0


def failed_deliveries(connection: sa.Connection, now: float) -> list[Row]:
    """For each team that cannot be reached: how many are waiting, and why."""
    columns = (sa.func.count().label("waiting"), sa.func.max(deliveries.c.error).label("error"))
    query = sa.select(deliveries.c.team, *columns).where(undelivered(now))
    return list(connection.execute(query.group_by(deliveries.c.team)))


def _matching(search: str) -> list[sa.ColumnElement[bool]]:
    words = searchable(search).replace(",", " ").split()[:6]
    return [patients.c.search.contains(word, autoescape=True) for word in words]


@dataclass(frozen=True)
class KindFigures:
    title: str
    raised: int
    acknowledged: int
    median_minutes: float | None
    dismissed_as_wrong: int


@dataclass(frozen=True)
class ClinicFigures:
    kinds: list[KindFigures]
    patients: int
    screened: int
    wounds: int
    healed: int


WRONG = "Wrong alert"


def clinic_figures(connection: sa.Connection, now: float, today: date) -> ClinicFigures:
    shown = (alerts.c[n] for n in ("kind", "state", "note", "raised_at", "acknowledged_at"))
    recent = sa.select(*shown).where(alerts.c.raised_at > now - CLINIC_DAYS * 86_400)
    rows = connection.execute(recent).all()
    kinds = []
    for name, kind in KINDS.items():
        if raised := [row for row in rows if row.kind == name]:
            waits = [(r.acknowledged_at - r.raised_at) / 60 for r in raised if r.acknowledged_at]
            wrong = sum(r.state == "dismissed" and r.note.startswith(WRONG) for r in raised)
            median = statistics.median(waits) if waits else None
            kinds.append(KindFigures(kind.title, len(raised), len(waits), median, wrong))

    living, screened = (
        connection.scalar(sa.select(sa.func.count()).where(listed.c.list == name, *current)) or 0
        for name, current in (("everyone", []), (SCREENED, [listed.c.until >= str(today)]))
    )
    wounds = healed = 0
    stored = tables.assessments
    query = sa.select(stored.c.body).join(listed, listed.c.patient == stored.c.patient)
    query = query.where(listed.c.list == WOUNDED, stored.c.service == "healing")
    for it in map(Assessment.FromString, connection.scalars(query)):
        for wound in it.healing.wounds:
            deadline = date.fromisoformat(wound.began or "1900-01-01") + _TWELVE_WEEKS
            if today - timedelta(days=365) < deadline <= today:
                wounds += 1
                healed += wound.status == "healed" and wound.ended <= str(deadline)
    return ClinicFigures(kinds, living, screened, wounds, healed)
