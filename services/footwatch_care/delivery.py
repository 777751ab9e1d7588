"""Empties the outbox for one team: at least once, under one id, and it never gives up."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence

import msgspec
import sqlalchemy as sa
import structlog

from footwatch.runtime import metrics, tracing
from footwatch.runtime.outbox import Row
from footwatch.store.database import Database, chunks
from footwatch_care.channels import TIMEOUT_SECONDS, Channel, Undelivered
from footwatch_care.tables import alerts, deliveries

# If the sender dies, another takes the delivery up after this long.
LEASE_SECONDS = TIMEOUT_SECONDS + 5
LONGEST_RETRY_SECONDS = 60

log = structlog.get_logger()


def undelivered(now: float) -> sa.ColumnElement[bool]:
    """Those that have failed, or that nothing has picked up."""
    waiting = deliveries.c.attempt_at
    return waiting.is_not(None) & ((deliveries.c.failures > 0) | (waiting < now - 60))


class Courier:
    def __init__(
        self,
        database: Database,
        team: str,
        send: Channel,
        url: str,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._database, self._team, self._send = database, team, send
        self._url, self._clock = url, clock

    def step(self) -> bool:
        if not (taken := self._take()):
            return False
        first, now = taken[0], self._clock()
        try:
            if first.digest:
                self._send_digest(taken)
            else:
                with tracing.span("deliver", first.cause):
                    self._send(first.id, first.payload)
                if first.alert and first.cause:
                    metrics.EVENT_TO_ALERT.labels("delivered").observe(tracing.age(first.cause))
            outcome: dict[str, object] = {"attempt_at": None, "error": ""}
            metrics.DELIVERIES.labels("delivered").inc()
        except Undelivered as error:
            retry = now + min(2 ** min(first.failures, 10), LONGEST_RETRY_SECONDS)
            outcome = {"attempt_at": retry, "failures": first.failures + 1, "error": str(error)}
            metrics.DELIVERIES.labels("failed").inc()
            log.warning("not delivered; retrying", team=self._team, failures=first.failures + 1)
        with self._database.write() as connection:
            # A write-back that was queued again meanwhile must still be sent.
            unchanged = sa.true() if first.digest else deliveries.c.queued_at == first.queued_at
            _update(connection, taken, unchanged, outcome)
        return True

    def _take(self) -> Sequence[Row]:
        """The most urgent delivery that is due or, if that is for the digest, all of those."""
        now = self._clock()
        due = deliveries.select().where(
            deliveries.c.team == self._team, deliveries.c.attempt_at <= now
        )
        due = due.order_by(deliveries.c.urgency, deliveries.c.queued_at, deliveries.c.id)
        due = due.with_for_update(skip_locked=True)
        with self._database.write() as connection:
            taken = connection.execute(due.limit(1)).all()
            if taken and taken[0].digest:
                taken = connection.execute(due.where(deliveries.c.digest)).all()
            _update(connection, taken, sa.true(), {"attempt_at": now + LEASE_SECONDS})
        return taken

    def _send_digest(self, rows: Sequence[Row]) -> None:
        still_open = sa.select(alerts.c.id).where(
            alerts.c.state == "open", alerts.c.ended.is_(None)
        )
        with self._database.read() as connection:
            parts = chunks({row.alert for row in rows})
            ids = {
                i for p in parts for i in connection.scalars(still_open.where(alerts.c.id.in_(p)))
            }
        listed = {row.alert: msgspec.Raw(row.payload) for row in rows if row.alert in ids}
        if listed:
            digest = {"event": "digest", "alerts": list(listed.values()), "link": f"{self._url}/"}
            name = hashlib.sha256(rows[0].id.encode()).hexdigest()[:32]
            self._send(f"digest-{name}", msgspec.json.encode(digest))


def _update(
    connection: sa.Connection,
    rows: Sequence[Row],
    only: sa.ColumnElement[bool],
    values: Mapping[str, object],
) -> None:
    for part in chunks([row.id for row in rows]):
        connection.execute(
            deliveries.update().where(deliveries.c.id.in_(part), only).values(values)
        )
