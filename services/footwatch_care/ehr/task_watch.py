"""Finds the Tasks that people have worked on in the EHR, and queues them for write-back to read."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlencode

import sqlalchemy as sa

from footwatch.keys import key_source
from footwatch.report import Json
from footwatch.store.database import Database
from footwatch_care.alerts.reports import iso
from footwatch_care.delivery.channels import Undelivered
from footwatch_care.ehr.resources import ID_SYSTEM, TAG, task_name
from footwatch_care.ehr.server import Refused, Server
from footwatch_care.ehr.tasks import read_task
from footwatch_care.ehr.write_back import WriteBack
from footwatch_care.store.ehr_copies import copies_at, copies_named
from footwatch_care.store.tables import alerts

SEARCH_SECONDS = 10
# A search may be refused, or may miss a Task, so those of standing alerts are also read one by one.
EMERGENCY_SECONDS, SWEEP_SECONDS = 30, 1_800
# A server that refuses the search is asked this many times less often.
_REFUSED_FACTOR = 30
# A change is stamped before it is committed, and by another clock.
_OVERLAP_SECONDS = 120
_FIRST_LOOK_BACK_SECONDS = 3_600


class TaskWatch:
    """It changes no alert itself, and what it misses is read before the Task's next write."""

    def __init__(self, server: Server, write_back: WriteBack, database: Database) -> None:
        self._server, self._write_back, self._database = server, write_back, database
        self._since, self._refused = time.time() - _FIRST_LOOK_BACK_SECONDS, False
        self._began = [-math.inf] * 3
        self._rounds: list[Iterator[list[Json]]] = [iter(())] * 3

    def step(self) -> bool:
        """Makes one request for each round, so that a long one delays no other."""
        rounds = (
            (SEARCH_SECONDS * (_REFUSED_FACTOR if self._refused else 1), self._search),
            (EMERGENCY_SECONDS, lambda: self._read_each(alerts.c.urgency == "emergency")),
            (SWEEP_SECONDS, self._read_each),
        )
        worked = False
        for number, (every, start) in enumerate(rounds):
            with suppress(Undelivered):
                if (tasks := next(self._rounds[number], None)) is not None:
                    self._queue_changed(tasks)
                    worked = True
                elif time.monotonic() - self._began[number] > every:
                    self._began[number], self._rounds[number] = time.monotonic(), start()
        return worked

    def _search(self) -> Iterator[list[Json]]:
        ours = {"_tag": f"{TAG['system']}|{TAG['code']}"}
        if self._server.by_post:
            ours = {"identifier": f"{ID_SYSTEM}|"}
        since, began = iso(self._since - _OVERLAP_SECONDS), time.time()
        query = urlencode(ours | {"_lastUpdated": f"gt{since}", "_count": "200"})
        try:
            yield from self._server.search(f"Task?{query}")
            self._refused = False
        except Refused:
            self._refused = True
        self._since = began

    def _read_each(self, *where: sa.ColumnElement[bool]) -> Iterator[list[Json]]:
        source = self._server.source
        query = sa.select(alerts.c.id, alerts.c.patient).where(alerts.c.place.is_not(None), *where)
        with self._database.read() as connection:
            rows = connection.execute(query)
            names = [task_name(row.id) for row in rows if key_source(row.patient) == source]
            copies = copies_named(connection, source, names).values()
        for location in [copy.location for copy in copies if copy.location]:
            try:
                yield [self._server.read(location).decoded(Json) or {}]
            except Undelivered:
                yield []

    def _queue_changed(self, tasks: list[Json]) -> None:
        by_location = {f"{each.get('resourceType')}/{each.get('id')}": each for each in tasks}
        with self._database.read() as connection:
            copies = copies_at(connection, self._server.source, by_location)
        for copy in copies:
            with suppress(ValueError):
                task = read_task(by_location[copy.location or ""])
                if task.differs_from(read_task(copy.seen or copy.body or {})):
                    self._write_back.queue(copy.patient, [copy.resource])
