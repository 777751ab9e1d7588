"""Requests that come at once share one thread and one transaction."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from fastapi import Response

from footwatch.retrying import TRANSIENT_ERRORS
from footwatch_gateway.parsing.documents import Document

MOST_BATCHED_ENTRIES = 1_000  # entries
# When several senders are at work, the others' next requests are about this far behind.
_GATHER_SECONDS = 0.002

Take = Callable[[Sequence[Document]], list[Response]]


class RequestBatcher:
    """For one source. Use it only on the event loop."""

    def __init__(self, take: Take) -> None:
        self._take = take
        self._waiting: deque[tuple[Document, asyncio.Future[Response]]] = deque()
        self._working: asyncio.Task[None] | None = None
        self._last_group = 0

    async def take(self, document: Document) -> Response:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((document, answer))
        self._working = self._working or asyncio.create_task(self._work())
        response: Response = await answer
        return response

    async def _work(self) -> None:
        while self._waiting:
            if self._last_group > 1 or len(self._waiting) > 1:
                await asyncio.sleep(_GATHER_SECONDS)
            group, entries = [], 0
            while self._waiting and entries < MOST_BATCHED_ENTRIES:
                group.append(self._waiting.popleft())
                entries += len(group[-1][0].entries)
            self._last_group = len(group)
            results = await asyncio.to_thread(self._results, [document for document, _ in group])
            for (_, answer), result in zip(group, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
        self._working = None

    def _results(self, documents: list[Document]) -> Sequence[Response | Exception]:
        try:
            return self._take(documents)
        except Exception as error:
            if len(documents) == 1 or isinstance(error, TRANSIENT_ERRORS):
                return [error] * len(documents)
        # One that can never be stored must not fail the others.
        return [result for document in documents for result in self._results([document])]
