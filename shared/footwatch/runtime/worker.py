"""A thread that repeats one step for as long as its service runs."""

import os
import sys
import threading
import time
from collections.abc import Callable

import structlog

from footwatch.retrying import backoff
from footwatch.runtime import metrics
from footwatch.runtime.logs import fault

IDLE_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 5.0
STUCK_SECONDS = 120

log = structlog.get_logger()


class Worker:
    """`step` does a bounded piece of work and says whether it found any.

    When it finds none, the worker waits until woken, or for `idle_seconds`. A `waiting_step`
    does its own waiting, for up to the seconds that it is given. When a step raises, the worker
    backs off and calls it again: nothing is skipped. One in the `background` gives way when the
    processor is short. One whose step lasts over `stuck_seconds` no longer counts as alive.
    One that is not `essential` may keep failing, and its service is still ready.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[], bool],
        waiting_step: Callable[[float], bool] | None = None,
        background: bool = False,
        idle_seconds: float = IDLE_SECONDS,
        stuck_seconds: float = STUCK_SECONDS,
        essential: bool = True,
    ) -> None:
        self.name, self.essential = name, essential
        self.step = step
        self._background = background
        self._idle_seconds, self._stuck_seconds = idle_seconds, stuck_seconds
        self.failures = 0
        metrics.FAULTS.labels(name)
        self._woken = threading.Event()
        self._waiting_step = waiting_step or self._step_or_wait
        self._stopping = threading.Event()
        self._stepped_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @property
    def alive(self) -> bool:
        """Taken from the loop itself, so a step that hangs shows."""
        stuck = time.monotonic() - self._stepped_at > self._stuck_seconds
        return self._thread.is_alive() and not stuck

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Asks it to end after the current step. `join` waits for that."""
        self._stopping.set()
        self.wake()

    def join(self, timeout: float) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout)

    def _step_or_wait(self, timeout: float) -> bool:
        self._woken.clear()
        return self.step() or self._stopping.is_set() or self._woken.wait(timeout)

    def _run(self) -> None:
        if self._background and sys.platform == "linux":  # Elsewhere it would slow every thread.
            os.nice(10)
        while not self._stopping.is_set():
            self._stepped_at = time.monotonic()
            try:
                self._waiting_step(self._idle_seconds)
                self.failures = 0
            except Exception as error:
                self.failures += 1
                metrics.FAULTS.labels(self.name).inc()
                log.warning("step failed; retrying", worker=self.name, **fault(error))
                self._stopping.wait(backoff(self.failures, LONGEST_BACKOFF_SECONDS, first=0.05))
