"""A limit on the whole of a network call. A socket's timeout starts again with each byte."""

import contextvars
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from types import FrameType
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
_SOCKET_READS = ("recv", "recv_into")
_TLS_READ = ssl.SSLSocket.read.__code__


class _CutOff(BaseException):
    """Not an Exception, so that a library does not take it for a fault and try again."""


class TimedCall(Generic[Result]):
    """Starts `call` in a thread of its own. Its sockets must have timeouts.

    After `seconds`, or `most_reads` reads from sockets, its next read ends the call. So a server
    that never stops sending keeps no thread, socket or memory.
    """

    def __init__(
        self, call: Callable[[], Result], seconds: float, most_reads: int = sys.maxsize
    ) -> None:
        self._deadline, self._reads_left = time.monotonic() + seconds, most_reads
        self._outcome: Future[Result] = Future()
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run, call), daemon=True).start()

    def result(self) -> Result:
        """What the call gives or raises, or TimeoutError at the deadline."""
        return self._outcome.result(max(0, self._deadline - time.monotonic()))

    def _run(self, call: Callable[[], Result]) -> None:
        # Apprise's plugins open their own sockets, and only this hook sees them all.
        sys.setprofile(self._before_read)
        try:
            self._outcome.set_result(call())
        except _CutOff:
            self._outcome.set_exception(TimeoutError())
        except Exception as error:
            self._outcome.set_exception(error)

    def _before_read(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and (
            frame.f_code is _TLS_READ
            or (function.__name__ in _SOCKET_READS and isinstance(function.__self__, socket.socket))
        ):
            self._reads_left -= 1
            if self._reads_left < 0 or time.monotonic() > self._deadline:
                raise _CutOff
