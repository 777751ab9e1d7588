"""Requests that come at once share one thread and one transaction."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from fastapi import Response

from footwatch.retrying import TRANSIENT_ERRORS, isolate
from footwatch_gateway.parsing.documents import Document

MOST_BATCHED_ENTRIES = 1_000
# When several senders are at work, the others' next requests are about this far behind.
_GATHER_SECONDS = 0.002

# Stores the documents, and returns one response for each. It must be safe to repeat.
BatchHandler = Callable[[Sequence[Document]], list[Response]]


class RequestBatcher:
    """Passes one source's requests to `handle` in batches. Use it only on the event loop.

    Delivery: `submit` returns a request's own response, only after `handle` has returned it. A
    request whose caller gives up is still handled.

    Order: requests are handled as they were submitted, one batch at a time, in a worker thread.

    Batching: a batch holds the requests that are waiting, and closes once it has 1,000 entries.
    A lone request does not wait. While several senders are at work, each batch waits 2 ms to fill.

    Errors: a transient error is raised to every request of the batch that is not yet stored. After
    any other, the batch is retried in smaller parts, and only a request that fails alone gets it.
    """

    def __init__(self, handle: BatchHandler) -> None:
        self._handle = handle
        self._waiting: deque[tuple[Document, asyncio.Future[Response]]] = deque()
        self._task: asyncio.Task[None] | None = None
        self._last_batch_size = 0

    async def submit(self, document: Document) -> Response:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((document, future))
        self._task = self._task or asyncio.create_task(self._drain())
        response: Response = await future
        return response

    async def _drain(self) -> None:
        while self._waiting:
            if self._last_batch_size > 1 or len(self._waiting) > 1:
                await asyncio.sleep(_GATHER_SECONDS)
            batch, entries = [], 0
            while self._waiting and entries < MOST_BATCHED_ENTRIES:
                batch.append(self._waiting.popleft())
                entries += len(batch[-1][0].entries)
            self._last_batch_size = len(batch)
            results = await asyncio.to_thread(self._results, [document for document, _ in batch])
            for (_, future), result in zip(batch, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._task = None

    def _results(self, documents: list[Document]) -> list[Response | Exception]:
        # Parts succeed or fail in order, so the results line up with the documents.
        results: list[Response | Exception] = []
        try:
            isolate(
                documents,
                lambda part: results.extend(self._handle(part)),
                TRANSIENT_ERRORS,
                lambda _, error: results.append(error),
            )
        except TRANSIENT_ERRORS as error:
            results += [error] * (len(documents) - len(results))
        return results
