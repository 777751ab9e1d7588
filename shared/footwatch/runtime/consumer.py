"""The consume loop that every service uses."""

import time
from collections.abc import Callable, Sequence

import structlog

from footwatch.bus import Message, Subscription
from footwatch.runtime import metrics
from footwatch.runtime.logs import fault
from footwatch.runtime.worker import PASSING_FAULTS
from footwatch.store.dead_letters import DeadLetters

_LAG_EVERY_SECONDS = 5

Handler = Callable[[Sequence[Message]], None]
log = structlog.get_logger()


class Consumer:
    """Offsets are committed only after `handle` returns, so it must be safe to repeat."""

    def __init__(
        self,
        service: str,
        topic: str,
        subscription: Subscription,
        handle: Handler,
        dead_letters: DeadLetters,
        batch_size: int,
    ) -> None:
        self._service, self._subscription, self._handle = service, subscription, handle
        self._dead_letters, self._batch_size = dead_letters, batch_size
        self._handled = metrics.HANDLED.labels(service, topic)
        self._lag = metrics.LAG.labels(service, topic)
        self._lag_at = 0.0

    def step(self, timeout: float = 0) -> bool:
        if batch := self._subscription.poll(self._batch_size, timeout):
            try:
                self._handle_or_set_aside(batch)
                self._subscription.commit()
            except Exception:
                # Polling for it again, after the worker's back-off, keeps us in the group.
                self._subscription.rewind()
                raise
            self._handled.inc(len(batch))
        if time.monotonic() - self._lag_at > _LAG_EVERY_SECONDS:
            self._lag_at = time.monotonic()
            self._lag.set(self._subscription.lag())
            metrics.DEAD_LETTERS.labels(self._service).set(self._dead_letters.count())
        return bool(batch)

    def _handle_or_set_aside(self, batch: Sequence[Message]) -> None:
        try:
            self._handle(batch)
        except PASSING_FAULTS:
            raise
        except Exception as error:
            if len(batch) > 1:
                for message in batch:
                    self._handle_or_set_aside([message])
                return
            with self._dead_letters.database.write() as connection:
                self._dead_letters.add(connection, batch[0], error)
            log.error("dead letter", service=self._service, topic=batch[0].topic, **fault(error))
