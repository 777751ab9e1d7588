"""The requests in flight. When there are too many, those that are getting nowhere give way."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from footwatch.runtime.connections import giving_way

# An upload counts as advancing only for each further 64 KB, so that a trickle does not.
_STEP = 64 << 10


class Busy(Exception):
    """Nothing of the request was stored, and it may be sent again."""


class Upload:
    def __init__(self, source: str) -> None:
        self.source, self.size, self.advanced_at = source, 0, time.monotonic()
        # Set while it waits for its sender or for its turn, when it can be ended at no loss.
        self.wait: asyncio.Timeout | None = None

    @asynccontextmanager
    async def waiting(self, seconds: float | None = None) -> AsyncIterator[asyncio.Timeout]:
        """Raises Busy when the time is up, or another request needs its place."""
        try:
            async with asyncio.timeout(seconds) as self.wait:
                yield self.wait
        except TimeoutError:
            raise Busy from None
        finally:
            self.wait = None

    @asynccontextmanager
    async def turn(self, turns: asyncio.Semaphore) -> AsyncIterator[None]:
        async with self.waiting():
            await turns.acquire()
        try:
            yield
        finally:
            turns.release()


class Uploads:
    """Counts the requests in flight and their bytes. Use it only on the event loop."""

    def __init__(self) -> None:
        self._open: set[Upload] = set()
        self._of_source: Counter[str] = Counter()
        self._bytes = 0

    def begin(self, upload: Upload, most: int, share: int) -> None:
        """Raises Busy, but never while the source has no more than its `share`."""
        if len(self._open) >= most:
            if waiting := self._waiting():
                self._stop(_stalest(waiting))
            elif self._of_source[upload.source] >= share:
                raise Busy
        self._open.add(upload)
        self._of_source[upload.source] += 1

    def grow(self, upload: Upload, size: int, most: int, allowance: int) -> None:
        """Raises Busy, but never for one that is within the `allowance`."""
        if upload not in self._open:
            raise Busy
        if (upload.size + size) // _STEP > upload.size // _STEP:
            upload.advanced_at = time.monotonic()
        upload.size += size
        self._bytes += size
        while self._bytes > most and upload.size > allowance:
            holding = [other for other in self._waiting() if other.size and other is not upload]
            # The source that holds the most bytes gives way first.
            worst = _stalest([*holding, upload], lambda other: other.size)
            if worst is upload:
                raise Busy
            self._stop(worst)

    def end(self, upload: Upload) -> None:
        if upload in self._open:
            self._open.remove(upload)
            self._of_source[upload.source] -= 1
            self._bytes -= upload.size

    def _waiting(self) -> list[Upload]:
        return [upload for upload in self._open if upload.wait]

    def _stop(self, upload: Upload) -> None:
        self.end(upload)
        # Its own time may have run out just now.
        with suppress(RuntimeError):
            if upload.wait:
                upload.wait.reschedule(0)


def _stalest(uploads: list[Upload], weight: Callable[[Upload], int] = lambda _: 1) -> Upload:
    return giving_way(uploads, lambda u: u.source, lambda u: u.advanced_at, weight)
