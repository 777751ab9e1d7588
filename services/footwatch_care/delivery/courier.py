"""Sends the queued deliveries, each at least once and under one id. It never gives up."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
import structlog

from footwatch.report import Json
from footwatch.retrying import backoff
from footwatch.runtime import metrics, tracing
from footwatch.runtime.outbox import Row
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch_care.alerts.alert import CLOCK_SKEW_SECONDS
from footwatch_care.delivery.channels import TIMEOUT_SECONDS, Channel, Undelivered
from footwatch_care.settings import WRITE_BACK
from footwatch_care.store.tables import alerts, deliveries

# If the sender dies, another takes the delivery up after this long.
LEASE_SECONDS = TIMEOUT_SECONDS + 5
LONGEST_RETRY_SECONDS = 60
# It matches on queued_at, so that a write-back that was queued again meanwhile is still sent.
_SETTLE = deliveries.update().where(
    deliveries.c.id == sa.bindparam("taken"), deliveries.c.queued_at == sa.bindparam("queued")
)

log = structlog.get_logger()


class Lane(NamedTuple):
    """One team's queue for one urgency.

    Each has its own couriers, so that no dead receiver or slow routine notice delays an emergency.
    """

    # Its index in URGENCIES.
    urgency: int
    team: str


WRITE_BACK_LANE = Lane(0, WRITE_BACK)


def write_back_row(name: str, patient: str, payload: str, now: float) -> Json:
    return {
        "id": f"{WRITE_BACK}|{name}",
        "team": WRITE_BACK,
        "patient": patient,
        "alert": None,
        "urgency": WRITE_BACK_LANE.urgency,
        "digest": False,
        "payload": payload.encode(),
        "queued_at": now,
        "attempt_at": now,
        "failures": 0,
        "error": "",
        "trace": None,
    }


def bring_forward(database: Database, now: float) -> None:
    """Reschedules the deliveries that were dated while our clock was wrongly ahead."""
    queued, attempt, soon = (
        deliveries.c.queued_at,
        deliveries.c.attempt_at,
        now + CLOCK_SKEW_SECONDS,
    )
    never_deferred = (deliveries.c.failures > 0) | (deliveries.c.urgency == 0)
    late_retry = never_deferred & (attempt > soon + LONGEST_RETRY_SECONDS)
    wrong = attempt.is_not(None) & ((queued > soon) | late_retry)
    with database.read() as connection:
        if not connection.scalar(sa.select(sa.exists().where(wrong))):
            return
    mended = {
        "attempt_at": sa.case((never_deferred, now), else_=attempt - queued + now),
        "queued_at": sa.case((queued > now, now), else_=queued),
    }
    with database.write() as connection:
        connection.execute(deliveries.update().where(wrong).values(mended))


class Courier:
    def __init__(
        self, database: Database, lane: Lane, send: Channel, url: str, clock: Callable[[], float]
    ) -> None:
        self._database, self._team, self._send = database, lane.team, send
        self._url, self._clock = url, clock
        due = sa.select(deliveries.c.id).where(
            deliveries.c.team == lane.team,
            deliveries.c.urgency == lane.urgency,
            deliveries.c.attempt_at <= sa.bindparam("now"),
        )
        due = due.order_by(deliveries.c.attempt_at, deliveries.c.queued_at)
        due = due.with_for_update(skip_locked=True).correlate(None)
        lease = deliveries.update().returning(deliveries)
        # A page that has yet to be tried waits behind none that keep failing.
        untried = due.where(deliveries.c.failures == 0).limit(1).scalar_subquery()
        first = sa.func.coalesce(untried, due.limit(1).scalar_subquery())
        self._take_first = lease.where(deliveries.c.id == first)
        self._take_digest = lease.where(deliveries.c.id.in_(due.where(deliveries.c.digest)))

    def step(self) -> bool:
        if not (taken := self._take()):
            return False
        first, now = taken[0], self._clock()
        try:
            if first.digest:
                self._send_digest(taken)
            else:
                with tracing.span("deliver", first.trace):
                    self._send(first.id, first.payload)
                if first.alert and first.trace:
                    metrics.EVENT_TO_ALERT.labels("delivered").observe(tracing.age(first.trace))
            outcome: dict[str, object] = {"attempt_at": None, "error": ""}
            metrics.DELIVERIES.labels("delivered").inc()
        except Undelivered as error:
            retry = now + backoff(first.failures, LONGEST_RETRY_SECONDS)
            outcome = {"attempt_at": retry, "failures": first.failures + 1, "error": str(error)}
            metrics.DELIVERIES.labels("failed").inc()
            log.warning("not delivered; retrying", team=self._team, failures=first.failures + 1)
        with self._database.write() as connection:
            outcomes = [outcome | {"taken": row.id, "queued": row.queued_at} for row in taken]
            connection.execute(_SETTLE, outcomes)
        return True

    def _take(self) -> Sequence[Row]:
        """The next delivery that is due or, if that is for the digest, all of those."""
        now = self._clock()
        leased = {"now": now, "attempt_at": now + LEASE_SECONDS}
        with self._database.write() as connection:
            taken = list(connection.execute(self._take_first, leased))
            if taken and taken[0].digest:
                taken += connection.execute(self._take_digest, leased)
        return sorted(taken, key=lambda row: (row.queued_at, row.id))

    def _send_digest(self, rows: Sequence[Row]) -> None:
        still_open = sa.select(alerts.c.id).where(
            alerts.c.state == "open", alerts.c.ended.is_(None)
        )
        with self._database.read() as connection:
            named = among(alerts.c.id, {row.alert for row in rows})
            ids = set(connection.scalars(still_open.where(named)))
        listed = {row.alert: msgspec.Raw(row.payload) for row in rows if row.alert in ids}
        if listed:
            digest = {"event": "digest", "alerts": list(listed.values()), "link": f"{self._url}/"}
            name = hashlib.sha256(rows[0].id.encode()).hexdigest()[:32]
            self._send(f"digest-{name}", msgspec.json.encode(digest))
