"""Reads the whole archive again when the way of reading it has changed."""

import math
import time
import uuid

import sqlalchemy as sa
import structlog

from footwatch import events
from footwatch.bus import group_name
from footwatch.runtime import metrics
from footwatch.runtime.background import yielding
from footwatch.runtime.outbox import Row
from footwatch.runtime.service import Context
from footwatch.store.database import Database
from footwatch_gateway.archive.replay import Replayer
from footwatch_gateway.archive.store import PAGE, Archive
from footwatch_gateway.archive.tables import archive, rereadings

LEASE_SECONDS = 60
CHECK_SECONDS = 5
# A step that takes longer than this, as a page of PDFs does, makes the next one smaller.
_SLOW_SECONDS = 2
_GROUPS = {
    group_name("gateway", events.DERIVED): "gateway",
    group_name("care", events.ASSESSMENTS): "care",
} | {
    group_name(service, topic): service
    for service in ("risk", "survival", "wound", "healing")
    for topic in (events.LIVE, events.BACKFILL)
}

log = structlog.get_logger()


def latest_rereading(database: Database) -> Row | None:
    with database.read() as connection:
        return connection.execute(rereadings.select().order_by(rereadings.c.number.desc())).first()


class Rereader:
    """Every replica has one. The one that holds the lease reads, and saves its place at each page.

    It waits while any service has a replica of another edition, which would drop what it does not
    know or page for it. If one appears midway, it starts again once that one has gone. It reads up
    to the last event at that time, so what such a replica dropped of a live event is made good.
    Only what came before this edition's first start is history.
    """

    def __init__(self, context: Context, store: Archive) -> None:
        self._store, self._database, self._bus = store, store.database, context.bus
        self._edition, self._holder = context.reader.edition, uuid.uuid4().hex
        self._replayer = Replayer(store, context.reader, context.blobs, context.bus)
        self._size, self._checked_at = PAGE // 10, -math.inf
        self._others: list[str] = []
        self._begin(latest_rereading(self._database))

    def step(self) -> bool:
        job = latest_rereading(self._database)
        if job is None or job.edition != self._edition:
            # A replica of the last edition may have started again on its way out.
            return not self._other_editions() and self._begin(job)
        left = 0 if job.finished_at else (job.goal or job.history_until) - job.position
        metrics.REREADING.set(left)
        if job.finished_at or not self._set(job):
            return False
        done = job.goal is not None and job.position >= job.goal
        if others := self._other_editions(fresh=done):
            self._set(job, position=0, goal=None, waiting_for=", ".join(others))
            return False
        if job.goal is None:
            log.info("reading the archive again", edition=self._edition)
            self._set(job, goal=self._store.last_sequence(), waiting_for="")
        elif done:
            log.info("the archive has been read again", edition=self._edition)
            self._set(job, finished_at=time.time())
        else:
            self._read_page(job)
        return True

    def release(self) -> None:
        """On shutdown, so that the next start need not wait for the lease."""
        mine = rereadings.update().where(rereadings.c.holder == self._holder)
        with self._database.write() as connection:
            connection.execute(mine.values(held_at=0))

    def _read_page(self, job: Row) -> None:
        began, end = time.monotonic(), min(job.position + self._size, job.goal)
        with yielding():
            self._replayer.replay(self._store.page(job.position, end), job.history_until)
        self._set(job, position=end)
        slow = time.monotonic() - began > _SLOW_SECONDS
        self._size = max(1, self._size // 2) if slow else min(PAGE, 2 * self._size)

    def _begin(self, latest: Row | None) -> bool:
        if latest is None or latest.edition != self._edition:
            last = self._store.last_sequence()
            job = self._database.insert(rereadings).values(
                number=latest.number + 1 if latest else 1,
                edition=self._edition,
                history_until=last,
                position=0,
                waiting_for="",
                holder="",
                held_at=0,
                finished_at=None if last else time.time(),
            )
            # What a restore is sending again came under the last edition, so it is history too.
            resent = archive.update().where(archive.c.resent, ~archive.c.published)
            resent = resent.where(~archive.c.resource.startswith(f"{events.IMPORT_COMPLETE}/"))
            with self._database.write() as connection:
                connection.execute(job.on_conflict_do_nothing())
                connection.execute(resent.values(history_until=last))
        return True

    def _other_editions(self, fresh: bool = False) -> list[str]:
        """The services to wait for. Care must be running too, so that it misses no live alert."""
        if fresh or time.monotonic() - self._checked_at > CHECK_SECONDS:
            found = self._bus.editions(_GROUPS).items()
            self._others = sorted(
                {
                    _GROUPS[group]
                    for group, editions in found
                    if editions - {self._edition} or (_GROUPS[group] == "care" and not editions)
                }
            )
            self._checked_at = time.monotonic()
        return self._others

    def _set(self, job: Row, **values: object) -> bool:
        """Takes or renews the lease, and says whether this replica holds it."""
        now = time.time()
        lapsed = sa.func.abs(rereadings.c.held_at - now) > LEASE_SECONDS
        mine = rereadings.update().where(
            rereadings.c.number == job.number,
            rereadings.c.position == job.position,
            (rereadings.c.holder == self._holder) | lapsed,
        )
        with self._database.write() as connection:
            changing = mine.values(holder=self._holder, held_at=now, **values)
            return bool(connection.execute(changing).rowcount)
