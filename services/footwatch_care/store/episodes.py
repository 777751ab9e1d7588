"""The ulcer episodes that the clinic's audit counts."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import date
from typing import Any

import sqlalchemy as sa

from footwatch.clinical.audit_windows import SIX_MONTHS, TWELVE_WEEKS
from footwatch.store.database import Database
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.clinic_audit import NOT_DUE, Case, Period
from footwatch_care.store.listing import Rows, with_people
from footwatch_care.store.tables import assessments, episodes, unindexed

_UPGRADE_SECONDS, _BATCH = 900, 500
_COPIED = [c.name for c in episodes.c if c.name not in ("patient", "number", "wait_days")]


def episode_rows(assessment: Assessment) -> dict[str | int, dict[str, Any]]:
    rows: dict[str | int, dict[str, Any]] = {}
    for number, episode in enumerate(assessment.episodes):
        wait = None
        if episode.presented and episode.assessed:
            wait = (
                date.fromisoformat(episode.assessed) - date.fromisoformat(episode.presented)
            ).days
        copied = {name: getattr(episode, name) for name in _COPIED}
        rows[number] = {"number": number, "wait_days": wait, **copied}
    return rows


class MissedEpisodes:
    """Once after each start, queues for indexing those whose episodes have no rows.

    During an upgrade, a replica that knows nothing of episodes may store their assessments.
    """

    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock
        self._due, self._after = clock() + _UPGRADE_SECONDS, ""

    def step(self) -> bool:
        if self._clock() < self._due:
            return False
        query = sa.select(*assessments.c["patient", "body"]).where(
            assessments.c.service == "survival",
            assessments.c.patient > self._after,
            ~sa.exists().where(episodes.c.patient == assessments.c.patient),
        )
        with self._database.write() as connection:
            rows = connection.execute(query.order_by(assessments.c.patient).limit(_BATCH)).all()
            missed = [{"patient": p} for p, body in rows if Assessment.FromString(body).episodes]
            if missed:
                connection.execute(
                    self._database.insert(unindexed).on_conflict_do_nothing(), missed
                )
        if rows:
            self._after = rows[-1].patient
        else:
            self._due = math.inf
        return bool(rows)


def count_cases(connection: sa.Connection, period: Period, today: date) -> Counter[Case]:
    """How many episodes were alike in all that the audit measures."""
    cases = _in_period(period, today).subquery().c[Case._fields]
    counted = connection.execute(sa.select(sa.func.count(), *cases).group_by(*cases))
    return Counter({Case(*case): count for count, *case in counted})


def list_episodes(connection: sa.Connection, period: Period, today: date) -> Rows:
    query = with_people(_in_period(period, today))
    return connection.execute(query.order_by(*episodes.c["started", "patient", "number"])).all()


def _in_period(period: Period, today: date) -> sa.Select[*tuple[Any, ...]]:
    """An outcome waits for its day even if it is known, or the early ones would count for more."""
    windows = {"at_12_weeks": TWELVE_WEEKS, "amputation": SIX_MONTHS}
    outcomes = (
        sa.case((episodes.c.started <= str(today - window), episodes.c[name]), else_=NOT_DUE).label(
            name
        )
        for name, window in windows.items()
    )
    others = (column for column in episodes.c if column.name not in windows)
    within = episodes.c.started.between(str(period.first), str(period.last))
    return sa.select(*others, *outcomes).where(within)
