"""Reads resources and searches from a source's FHIR server into the archive."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from footwatch_gateway.ehr.client import Ehr, EhrBusy, EhrRefused, Reply
from footwatch_gateway.ehr.searches import Search, Steps, in_accepted_form
from footwatch_gateway.intake import Intake
from footwatch_gateway.parsing.documents import Document, Entry
from footwatch_gateway.parsing.unpacking import unpack

UNKNOWN_IDENTIFIER = "the server has no Patient with the identifier"
SHARED_IDENTIFIER = "the server has several Patients with the identifier"
# How a resource starts, in JSON or XML, whatever type the server gives it.
_FHIR = re.compile(rb'\W{0,100}(?:\{\s*"|(?:\?xml[^>]*>\s*<)?(?:Binary|OperationOutcome)\s+xmlns)')


class Fetcher:
    """With no `import_id`, what it reads counts as live. A search gives the server's time."""

    def __init__(self, source: str, ehr: Ehr, intake: Intake) -> None:
        self._source, self._ehr, self._intake = source, ehr, intake

    def read(self, resource: str, import_id: str | None = None) -> Steps[None]:
        try:
            reply = yield from self._get(quote(resource))
        except EhrRefused as error:
            if error.status != 410:
                raise
            self.accept([Entry("", resource)], import_id)
            return
        entries = unpack(_as_fhir(resource, reply)).entries
        if [entry.resource for entry in entries] != [resource]:
            raise EhrRefused("the server's reply is not the resource that was asked for")
        self.accept(entries, import_id)

    def find_patient(self, alias: str) -> Steps[Entry]:
        reply = yield from self._get(alias.replace("|", "%7C"))
        found = [e for e in unpack(reply.body).entries if e.resource.startswith("Patient/")]
        if len(found) != 1:
            raise EhrRefused(SHARED_IDENTIFIER if found else UNKNOWN_IDENTIFIER, 404)
        return found[0]

    def search(self, url: str, import_id: str | None = None) -> Steps[float]:
        return self.pages(url, lambda entries: self.accept(entries, import_id))

    def search_patient(
        self, search: Search, patient: str, mark: float | None = None, import_id: str | None = None
    ) -> Steps[float]:
        def run(form: Search) -> Steps[float]:
            whole = mark is None or form.is_due_whole(patient, mark, time.time())
            return self.search(form.url(patient, None if whole else mark), import_id)

        return in_accepted_form(self._ehr.server, search, run)

    def pages(self, first: str, take: Callable[[list[Entry]], None]) -> Steps[float]:
        url: str | None = first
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
                if entry.resource and "/_history?" in first:
                    seen.add(entry.resource)
            take(entries)
        return began[0]

    def accept(self, entries: list[Entry], import_id: str | None) -> None:
        if not entries:
            return
        # What the source's own server holds is the source's, whatever the server calls itself.
        document = Document("several", [replace(entry, base=None) for entry in entries])
        outcome = self._intake.accept(self._source, document, import_id, only_new=True)
        self._intake.keep_rejected(self._source, outcome, b"")

    def _get(self, url: str) -> Steps[Reply]:
        while True:
            yield None
            with suppress(EhrBusy):
                return self._ehr.call("GET", url)


def _as_fhir(resource: str, reply: Reply) -> bytes:
    """Some servers answer for a Binary with its own bytes, whatever was asked for."""
    kind, _, name = resource.partition("/")
    content_type = reply.headers.get("content-type", "")
    if kind != "Binary" or not reply.body or "fhir" in content_type or _FHIR.match(reply.body):
        return reply.body
    binary = {"resourceType": kind, "id": name, "contentType": content_type, "data": reply.body}
    return msgspec.json.encode(binary)
