"""The consume loop that every service uses."""

import errno
import time
from collections import Counter
from collections.abc import Callable, Sequence

import structlog

from footwatch.bus import Message, Subscription
from footwatch.bus.dead_letters import DeadLetters
from footwatch.retrying import TRANSIENT_ERRORS
from footwatch.runtime import metrics
from footwatch.runtime.logs import fault

_LAG_EVERY_SECONDS = 5
# Memory may be short for a moment. If one message alone runs out this often, the fault is its own.
_MOST_OUT_OF_MEMORY = 6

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

    def _may_pass(self, batch: Sequence[Message], error: Exception) -> bool:
        if not isinstance(error, MemoryError):
            return isinstance(error, TRANSIENT_ERRORS) and not _about_one_file(error)
        if len(batch) > 1:
            return False
        self._out_of_memory[batch[0]] += 1
        return self._out_of_memory[batch[0]] < _MOST_OUT_OF_MEMORY

    def _handle_or_set_aside(self, batch: Sequence[Message]) -> None:
        try:
            self._handle(batch)
        except Exception as error:
            if self._may_pass(batch, error):
                raise
            if len(batch) > 1:
                for message in batch:
                    self._handle_or_set_aside([message])
                return
            with self._dead_letters.database.write() as connection:
                self._dead_letters.add(connection, batch[0], error)
            log.error("dead letter", service=self._service, topic=batch[0].topic, **fault(error))


def _about_one_file(error: Exception) -> bool:
    """Waiting mends none of these."""
    lasting = (errno.ENAMETOOLONG, errno.EISDIR, errno.EFBIG, errno.EMSGSIZE)
    return isinstance(error, OSError) and error.errno in lasting
