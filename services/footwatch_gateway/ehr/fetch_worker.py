"""Runs the fetch queue's jobs: named resources, missed changes, histories and the roster."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import structlog

from footwatch import events
from footwatch.retrying import backoff
from footwatch.runtime import metrics
from footwatch.runtime.logs import fault
from footwatch.runtime.outbox import Row
from footwatch.site import OPTIONAL_TYPES, Site
from footwatch_gateway.archive.tables import FETCHED_PREFIX
from footwatch_gateway.ehr import fetch_queue, roster, searches
from footwatch_gateway.ehr.client import REFUSALS, CannotSignIn, Ehr, EhrRefused
from footwatch_gateway.ehr.fetcher import Fetcher
from footwatch_gateway.ehr.searches import DAY_SECONDS, Steps, changes_url, history_url, searches_of
from footwatch_gateway.intake import Intake
from footwatch_gateway.parsing.documents import Entry, Refused, digest

_PAUSE_AFTER_CHANGES_SECONDS = 1
_LONGEST_BACKOFF_SECONDS = 60
_TRIES_WHILE_NOT_FOUND = 8
# Without these a history misleads, so it waits for them through a fault that may pass.
_ESSENTIAL = ("Condition", "Observation")
_LINKED = (fetch_queue.LINKED, fetch_queue.LINKED_BACKLOG)
# Where a server does not say which Binaries have changed, those this recent are read daily.
_RECENT_BINARY_SECONDS = 7 * DAY_SECONDS

log = structlog.get_logger()


class FetchWorker:
    """Runs the jobs of these kinds, one at a time. An EHR's faults never make us unready."""

    def __init__(
        self, site: Site, source: str, kinds: Sequence[str], ehr: Ehr, intake: Intake
    ) -> None:
        self._site, self._source, self._kinds = site, source, kinds
        self._ehr, self._server, self._intake = ehr, ehr.server, intake
        self._queue, self._fetch = intake.fetch_queue, Fetcher(source, ehr, intake)
        # Patient is first, so that a merge's link comes before the resources that it moved.
        types = sorted(ehr.server.types, key=lambda kind: kind != "Patient")
        self._searches = {s.name: s for s in searches_of(ehr.server, *types)}
        self._current: tuple[Row, Steps[None]] | None = None
        self._renewed_at = self._waits_until = 0.0
        self._without_history: set[str] = set()

    def step(self) -> bool:
        if self._current is None:
            if self._ehr.pause or not (job := self._queue.claim(self._source, self._kinds)):
                return False
            self._current, self._renewed_at = (job, self._run(job)), time.monotonic()
        job, steps = self._current
        if time.monotonic() - self._renewed_at > fetch_queue.LEASE_SECONDS / 6:
            self._queue.set_lease(job, fetch_queue.LEASE_SECONDS)
            self._renewed_at = time.monotonic()
        if self._ehr.pause or time.monotonic() < self._waits_until:
            return False
        try:
            self._waits_until = (next(steps) or 0) + time.monotonic()
        except StopIteration:
            self._current = None
        except Exception as error:
            self._current = None
            self._failed(job, error)
        return True

    def release(self) -> None:
        """On shutdown, so that the next start need not wait for the lease."""
        if self._current:
            # This cancels a roster's export, unless its thread is still within a request.
            with suppress(ValueError):
                self._current[1].close()
            self._queue.set_lease(self._current[0], 0)

    def _failed(self, job: Row, error: Exception) -> None:
        status = error.status if isinstance(error, EhrRefused) else None
        optional = fetch_queue.type_of(job.kind, job.name) in OPTIONAL_TYPES
        # A token whose scope lacks Binary has every note refused. Each is listed as set aside.
        refused_link = job.kind in _LINKED and isinstance(error, EhrRefused | PermissionError)
        expected = refused_link or (optional and isinstance(error, REFUSALS))
        if not expected:
            metrics.FAULTS.labels(f"gateway.{self._source}.{job.kind}").inc()
        log.warning(
            "could not read from the EHR",
            source=self._source,
            kind=job.kind,
            status=status,
            **fault(error),
        )
        # What is not found may not have reached the server's replica yet, or may never exist.
        if (
            status == 404
            and job.kind in fetch_queue.RESOURCES
            and job.failures >= _TRIES_WHILE_NOT_FOUND
        ):
            # The event that links to it is listed as set aside.
            if job.kind == fetch_queue.READ:
                self._intake.keep_refused(
                    self._source, b"", "the server does not have it", job.name
                )
            self._queue.finish(job)
            return
        may_pass = status is None and not expected
        longest: float = fetch_queue.LONGEST_BACKOFF_SECONDS
        if job.kind in (fetch_queue.CHANGES, fetch_queue.ROSTER):
            longest = min(longest, self._interval(job.kind) or longest)
        # A polled search is one of thousands, and each catch-up tries it again anyway.
        if may_pass and not (job.kind == fetch_queue.SEARCH and self._server.per_patient):
            longest = _LONGEST_BACKOFF_SECONDS
        self._queue.fail(job, str(error), backoff(job.failures, longest))

    def _run(self, job: Row) -> Steps[None]:
        if job.kind in (fetch_queue.CHANGES, fetch_queue.ROSTER):
            mark = job.mark
            if job.kind == fetch_queue.ROSTER:
                listed = yield from roster.members(self._ehr, self._site, self._source)
                self._intake.follow(self._source, listed)
            else:
                mark = yield from _from_mark(job.mark, partial(self._changes, job.name))
            again_at = time.time() + every if (every := self._interval(job.kind)) else None
            self._queue.finish(job, mark, again_at, _PAUSE_AFTER_CHANGES_SECONDS)
        elif job.kind == fetch_queue.SEARCH:
            yield from self._search(job)
        elif job.kind == fetch_queue.LINKED_BACKLOG:
            # As an import, so that it is not taken for a sign that the live feed works.
            import_id = FETCHED_PREFIX + digest(job.name.encode())
            yield from self._fetch.read(job.name, import_id)
            self._intake.complete_import(self._source, import_id)
            self._queue.finish(job)
        elif job.kind in fetch_queue.RESOURCES:
            yield from self._fetch.read(job.name)
            self._queue.finish(job)
        else:
            yield from self._history(job.kind, job.name, job.mark)
            self._queue.finish(job, job.mark)

    def _interval(self, kind: str) -> float:
        every = self._server.catch_up_minutes * 60
        exported = kind == fetch_queue.ROSTER and self._server.roster_by == "export"
        return max(every, fetch_queue.EXPORT_SECONDS) if every and exported else every

    def _changes(self, kind: str, mark: float) -> Steps[float]:
        """Archives all that changed after the mark, or queues its reading. Gives the next mark."""
        if kind == "Binary":
            return (yield from self._changed_binaries(mark))
        if self._server.per_patient:
            self._poll_each_patient(kind, mark)
            return time.time()
        if kind not in self._without_history:
            # Only a history shows deletes.
            with suppress(EhrRefused):
                return (yield from self._fetch.search(history_url(kind, mark)))
        try:
            began = yield from self._fetch.search(changes_url(kind, mark))
        except EhrRefused as error:
            if not (searches.is_bad_request(error) and self._server.history):
                raise
            # The server may want a patient named. The mark stays, in case it does not.
            self._poll_each_patient(kind, mark)
            return mark
        self._without_history.add(kind)
        return began

    def _poll_each_patient(self, kind: str, mark: float) -> None:
        for search in searches_of(self._server, kind):
            # A patient's history may have begun long before the last catch-up ended.
            self._queue.poll(self._source, search.name, mark - DAY_SECONDS)

    def _changed_binaries(self, mark: float) -> Steps[float]:
        """A Binary names no patient, so only those that a note or a photo links to are read."""

        def take(entries: list[Entry]) -> None:
            self._intake.related.replaced(self._source, (entry.resource for entry in entries))

        if not self._server.per_patient:
            with suppress(EhrRefused, PermissionError):
                url = history_url("Binary", mark) + "&_summary=true"
                return (yield from self._fetch.pages(url, take))
        if searches.is_new_day(self._source, mark, now := time.time()):
            self._intake.related.recent_binaries(self._source, now - _RECENT_BINARY_SECONDS)
        return now

    def _search(self, job: Row) -> Steps[None]:
        patient, name = fetch_queue.search_parts(job.name)
        if (search := self._searches.get(name)) is None:
            self._queue.drop(job)
            return
        if job.mark is None:
            until = self._queue.history_until(self._source, patient)
            import_id = _import_id(fetch_queue.HISTORY, patient, until)
            try:
                mark = yield from self._fetch.search_patient(search, patient, None, import_id)
            except (EhrRefused, Refused):
                self._intake.complete_import(self._source, import_id, if_open=True)
                raise
            self._intake.complete_import(self._source, import_id, if_open=True)
        else:
            run = partial(self._fetch.search_patient, search, patient)
            mark = yield from _from_mark(job.mark, run)
        self._queue.finish(job, mark)

    def _history(self, kind: str, patient: str, history_until: float | None) -> Steps[None]:
        """First only who they are and their diagnoses; the rest only if they may have diabetes."""
        import_id, complete = _import_id(kind, patient, history_until), True
        try:
            if not patient.startswith("Patient/"):
                found = yield from self._fetch.find_patient(patient)
                self._fetch.accept([found], import_id)
                self._queue.enqueue(self._source, kind, [found.resource], history_until)
            elif kind == fetch_queue.PATIENT:
                yield from self._fetch.read(patient, import_id)
                for search in searches_of(self._server, "Condition"):
                    yield from self._fetch.search_patient(search, patient, None, import_id)
            else:
                complete = yield from self._whole_record(patient, import_id)
        except (EhrRefused, Refused):
            # The refusal may be permanent, so what did arrive must count now.
            self._intake.complete_import(self._source, import_id)
            raise
        if complete:
            self._intake.complete_import(self._source, import_id)

    def _whole_record(self, patient: str, import_id: str) -> Steps[bool]:
        """A search that fails becomes a job of its own. Says whether what came may count now."""
        complete = True
        for search in self._searches.values():
            try:
                yield from self._fetch.search_patient(search, patient, None, import_id)
            except CannotSignIn:
                raise
            except (*REFUSALS, Refused) as error:
                complete &= search.type not in _ESSENTIAL or isinstance(error, EhrRefused | Refused)
                self._failed(self._queue.add_search(self._source, patient, search.name), error)
        return complete


def _from_mark(mark: float, read: Callable[[float], Steps[float]]) -> Steps[float]:
    """A mark in the future does not say what has been read, so the past day is read again."""
    began = yield from read(mark)
    if mark - searches.OVERLAP_SECONDS > began:
        began = yield from read(began - DAY_SECONDS)
    return began


def _import_id(kind: str, patient: str, history_until: float | None) -> str:
    import_id = FETCHED_PREFIX + digest(f"{kind}|{patient}".encode())
    return events.history_import(int(history_until), import_id) if history_until else import_id
