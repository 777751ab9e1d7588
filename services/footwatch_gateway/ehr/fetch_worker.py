"""Reads from a source's FHIR server: named resources, missed changes, and patients' histories."""

import re
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec
import structlog
from msgspec.structs import replace

from footwatch import events
from footwatch.retrying import backoff
from footwatch.runtime import metrics
from footwatch.runtime.logs import fault
from footwatch.runtime.outbox import Row
from footwatch.site import OPTIONAL_TYPES
from footwatch_gateway.archive.tables import FETCHED_PREFIX
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.ehr.client import REFUSALS, Ehr, EhrBusy, EhrRefused, Reply
from footwatch_gateway.intake import Intake
from footwatch_gateway.parsing.documents import Document, Entry, Refused, digest
from footwatch_gateway.parsing.unpacking import unpack

# A change is stamped before it is committed, so each search goes back over the end of the last.
OVERLAP_SECONDS = 120
_PAGE = 200
_PAUSE_AFTER_CHANGES_SECONDS = 1
_LONGEST_BACKOFF_SECONDS = 60
# A mark in the future does not say what has been read, so this much is read again.
_LOOK_BACK_SECONDS = 24 * 3_600
_TRIES_WHILE_NOT_FOUND = 8
# A history is of no use without these. A server may lack any other type.
_ESSENTIAL = ("Condition", "Observation")
_LINKED = (fetch_queue.LINKED, fetch_queue.LINKED_BACKLOG)
# How a resource starts, in JSON or XML, whatever type the server gives it.
_FHIR = re.compile(rb'\W{0,100}(?:\{\s*"|(?:\?xml[^>]*>\s*<)?(?:Binary|OperationOutcome)\s+xmlns)')

T = TypeVar("T")
# Work that yields after each request, so that its thread can stop, and can wait when told to.
Steps = Generator[None, None, T]
log = structlog.get_logger()


class FetchWorker:
    """Runs the jobs of these kinds, one at a time. An EHR's faults never make us unready."""

    def __init__(self, source: str, kinds: Sequence[str], ehr: Ehr, intake: Intake) -> None:
        self._source, self._kinds, self._ehr, self._intake = source, kinds, ehr, intake
        self._queue = intake.fetch_queue
        self._current: tuple[Row, Steps[None]] | None = None
        self._renewed_at = 0.0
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
        if self._ehr.pause:
            return False
        try:
            next(steps)
        except StopIteration:
            self._current = None
        except Exception as error:
            self._current = None
            self._failed(job, error)
        return True

    def release(self) -> None:
        """On shutdown, so that the next start need not wait for the lease."""
        if self._current:
            self._queue.set_lease(self._current[0], 0)

    def _failed(self, job: Row, error: Exception) -> None:
        status = error.status if isinstance(error, EhrRefused) else None
        optional = job.kind == fetch_queue.CHANGES and job.name in OPTIONAL_TYPES
        if optional and isinstance(error, REFUSALS):
            log.info("the EHR refused an optional type", type=job.name, status=status)
            self._until_next_catch_up(job, job.mark)
            return
        # A token whose scope lacks Binary has every note refused. Each is listed as set aside.
        refused_link = job.kind in _LINKED and isinstance(error, EhrRefused | PermissionError)
        if not refused_link:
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
        may_pass = status is None and not refused_link
        longest = _LONGEST_BACKOFF_SECONDS if may_pass else fetch_queue.LONGEST_BACKOFF_SECONDS
        self._queue.fail(job, str(error), backoff(job.failures, longest))

    def _run(self, job: Row) -> Steps[None]:
        if job.kind == fetch_queue.CHANGES:
            mark = yield from self._changes(job.name, job.mark)
            if job.mark - OVERLAP_SECONDS > mark:
                mark = yield from self._changes(job.name, mark - _LOOK_BACK_SECONDS)
            self._until_next_catch_up(job, mark)
            return
        if job.kind == fetch_queue.LINKED_BACKLOG:
            # As an import, so that it is not taken for a sign that the live feed works.
            import_id = FETCHED_PREFIX + digest(job.name.encode())
            yield from self._read(job.name, import_id)
            self._intake.complete_import(self._source, import_id)
        elif job.kind in fetch_queue.RESOURCES:
            yield from self._read(job.name)
        else:
            yield from self._history(job.kind, job.name, job.mark)
        self._queue.finish(job)

    def _until_next_catch_up(self, job: Row, mark: float) -> None:
        every = self._ehr.server.catch_up_minutes * 60
        again_at = time.time() + every if every else None
        self._queue.finish(job, mark, again_at, _PAUSE_AFTER_CHANGES_SECONDS)

    def _read(self, resource: str, import_id: str | None = None) -> Steps[None]:
        try:
            reply = yield from self._get(quote(resource))
        except EhrRefused as error:
            if error.status != 410:
                raise
            self._accept([Entry("", resource)], import_id)
            return
        entries = unpack(_as_fhir(resource, reply)).entries
        if [entry.resource for entry in entries] != [resource]:
            raise EhrRefused("the server's reply is not the resource that was asked for")
        self._accept(entries, import_id)

    def _changes(self, kind: str, mark: float) -> Steps[float]:
        """Archives all that changed after the mark, and returns the next mark."""
        since = datetime.fromtimestamp(mark - OVERLAP_SECONDS, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        changed = {"_lastUpdated": f"gt{since}"}
        if self._ehr.server.per_patient:
            began = []
            for patient in self._queue.patients_with_diabetes(self._source):
                began.append((yield from self._search(kind, _about(kind, patient) | changed)))
            return min(began, default=time.time())
        if kind not in self._without_history:
            # Only a history shows deletes.
            try:
                return (yield from self._search(f"{kind}/_history", {"_since": since}))
            except EhrRefused:
                began_at = yield from self._search(kind, changed)
                self._without_history.add(kind)
                return began_at
        return (yield from self._search(kind, changed))

    def _history(self, kind: str, patient: str, history_until: float | None) -> Steps[None]:
        """First only who they are and their diagnoses; the rest only if they may have diabetes."""
        import_id = FETCHED_PREFIX + digest(f"{kind}|{patient}".encode())
        if history_until:
            import_id = events.history_import(int(history_until), import_id)
        try:
            if not patient.startswith("Patient/"):
                found = yield from self._find_patient(patient)
                self._accept([found], import_id)
                self._queue.enqueue(self._source, kind, [found.resource], history_until)
            elif kind == fetch_queue.PATIENT:
                yield from self._read(patient, import_id)
                yield from self._search("Condition", _about("Condition", patient), import_id)
            else:
                for name in self._ehr.server.types:
                    try:
                        yield from self._search(name, _about(name, patient), import_id)
                    except (*REFUSALS, Refused) as error:
                        status = error.status if isinstance(error, EhrRefused) else None
                        if name not in OPTIONAL_TYPES and (name in _ESSENTIAL or not status):
                            raise
                        log.warning("the EHR refused a search", type=name, status=status)
        except (EhrRefused, Refused):
            # The refusal may be permanent, so what did arrive must count now.
            self._intake.complete_import(self._source, import_id)
            raise
        self._intake.complete_import(self._source, import_id)

    def _find_patient(self, alias: str) -> Steps[Entry]:
        reply = yield from self._get(alias.replace("|", "%7C"))
        found = [e for e in unpack(reply.body).entries if e.resource.startswith("Patient/")]
        if len(found) != 1:
            raise EhrRefused(f"{len(found)} patients have this identifier", 404)
        return found[0]

    def _search(
        self, path: str, query: dict[str, str], import_id: str | None = None
    ) -> Steps[float]:
        """Archives every page, and returns the server's time at the first."""
        url: str | None = f"{path}?{urlencode(query | {'_count': str(_PAGE)})}"
        began: list[float] = []
        visited, seen = set(), set()
        while url:
            visited.add(url)
            reply = yield from self._get(url)
            began.append(reply.server_time)
            if (url := self._ehr.next_page(reply)) in visited:
                raise EhrRefused("the server's pages go round in a circle")
            entries = []
            for entry in unpack(reply.body).entries:
                # A history is newest first, and an older version adds nothing.
                if entry.resource not in seen and not entry.resource.startswith(
                    "OperationOutcome/"
                ):
                    entries.append(replace(entry, place=""))
                if entry.resource and path.endswith("_history"):
                    seen.add(entry.resource)
            self._accept(entries, import_id)
        return began[0]

    def _get(self, url: str) -> Steps[Reply]:
        while True:
            yield
            with suppress(EhrBusy):
                return self._ehr.call("GET", url)

    def _accept(self, entries: list[Entry], import_id: str | None) -> None:
        # What the source's own server holds is the source's, whatever the server calls itself.
        document = Document("several", [replace(entry, base=None) for entry in entries])
        outcome = self._intake.accept(self._source, document, import_id, only_new=True)
        self._intake.keep_rejected(self._source, outcome, b"")


def _as_fhir(resource: str, reply: Reply) -> bytes:
    """Some servers answer for a Binary with its own bytes, whatever was asked for."""
    kind, _, name = resource.partition("/")
    content_type = reply.headers.get("content-type", "")
    if kind != "Binary" or not reply.body or "fhir" in content_type or _FHIR.match(reply.body):
        return reply.body
    binary = {"resourceType": kind, "id": name, "contentType": content_type, "data": reply.body}
    return msgspec.json.encode(binary)


def _about(kind: str, patient: str) -> dict[str, str]:
    return {"_id" if kind == "Patient" else "patient": patient.removeprefix("Patient/")}
