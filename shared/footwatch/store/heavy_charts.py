"""The patients whose charts take too long to assess while holding a lock."""

import uuid
from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from footwatch.store.charts import heavy_charts as table
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.store.prepared import run

_WITHDRAW = table.delete().where(among(table.c.patient, sa.bindparam("patients")))
_FIRST = (
    table.select()
    .where(~among(table.c.patient, sa.bindparam("besides")))
    .where(table.c.weight <= sa.bindparam("heaviest"))
    .order_by(table.c.trace.is_(None), table.c.weight)
    .limit(1)
)
_ANY_WEIGHT = 2**31 - 1


class Job(NamedTuple):
    patient: str
    weight: int
    request: str
    turn: str
    trace: str | None


class HeavyCharts:
    """A queue of patients. Lock a patient's row in `due` before changing their job here."""

    def __init__(self, database: Database) -> None:
        self._database = database
        insert = database.bulk_insert(table)
        new = insert.excluded
        self._add = insert.on_conflict_do_update(
            index_elements=table.primary_key,
            set_={
                "weight": new.weight,
                "request": new.request,
                "trace": sa.func.coalesce(table.c.trace, new.trace),
            },
        )

    def add(
        self, connection: sa.Connection, weights: Mapping[str, int], traces: Mapping[str, str]
    ) -> None:
        if weights:
            token = uuid.uuid4().hex
            jobs = [Job(p, weights[p], token, token, traces.get(p)) for p in sorted(weights)]
            self._database.send(connection, self._add, [job._asdict() for job in jobs])

    def withdraw(self, connection: sa.Connection, patients: Collection[str]) -> None:
        """Any result that is being worked out for these will be refused."""
        run(connection, _WITHDRAW, patients=patients)

    def first(self, besides: Collection[str], heaviest: int | None) -> Job | None:
        """Those with a live event go first, and then the lightest."""
        with self._database.read() as connection:
            rows = run(connection, _FIRST, besides=besides, heaviest=heaviest or _ANY_WEIGHT)
        return Job(*rows[0]) if rows else None

    def finish(self, connection: sa.Connection, job: Job) -> bool:
        """Whether the result may be saved. A patient who fell due meanwhile stays in the queue."""
        mine = (table.c.patient == job.patient) & (table.c.turn == job.turn)
        if connection.execute(table.delete().where(mine, table.c.request == job.request)).rowcount:
            return True
        next_turn = table.update().where(mine).values(turn=uuid.uuid4().hex)
        return bool(connection.execute(next_turn).rowcount)
