"""The consume loop that every service uses."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

import structlog

from footwatch.bus import Message, Subscription
from footwatch.bus.dead_letters import DeadLetters
from footwatch.retrying import TRANSIENT_ERRORS, isolate
from footwatch.runtime import metrics
from footwatch.runtime.logs import fault

_LAG_EVERY_SECONDS = 5
# Memory may be short for a moment. If one message alone runs out this often, the fault is its own.
_MOST_OUT_OF_MEMORY = 6

Handler = Callable[[Sequence[Message]], None]
log = structlog.get_logger()


class Consumer:
    """Passes each batch of one topic to `handle`.

    Delivery is at least once: offsets are committed only after `handle` returns, so it must be
    safe to repeat. After a transient error, the same batch is read again. After any other, the
    batch is retried in smaller parts, and a message that fails alone becomes a dead letter.
    """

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
        self._out_of_memory: Counter[Message] = Counter()

    def step(self, timeout: float = 0) -> bool:
        if batch := self._subscription.poll(self._batch_size, timeout):
            try:
                self._handle_or_set_aside(batch)
                self._subscription.commit()
            except Exception:
                # Polling for it again, after the worker's back-off, keeps us in the group.
                self._subscription.rewind()
                raise
            self._out_of_memory.clear()
            self._handled.inc(len(batch))
        if time.monotonic() - self._lag_at > _LAG_EVERY_SECONDS:
            self._lag_at = time.monotonic()
            self._lag.set(self._subscription.lag())
            metrics.DEAD_LETTERS.labels(self._service).set(self._dead_letters.count())
        return bool(batch)

    def _handle_or_set_aside(self, batch: Sequence[Message]) -> None:
        isolate(batch, self._handle, TRANSIENT_ERRORS, self._set_aside)

    def _set_aside(self, message: Message, error: Exception) -> None:
        if isinstance(error, MemoryError):
            self._out_of_memory[message] += 1
            if self._out_of_memory[message] < _MOST_OUT_OF_MEMORY:
                raise error
        with self._dead_letters.database.write() as connection:
            self._dead_letters.add(connection, message, error)
        log.error("dead letter", service=self._service, topic=message.topic, **fault(error))
