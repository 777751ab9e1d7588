"""Queues what is to be read from a source's server because of what the source has sent."""

from collections.abc import Iterable, Sequence

from footwatch.chart.facts import AnyFact, Diagnosis, Person, Photo, Result, Treatment
from footwatch.chart.problems import FOOT_PROBLEMS
from footwatch.fhir.references import ELSEWHERE
from footwatch.site import FhirServer, Site
from footwatch_gateway.archive.screening import binaries_in
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.archive.tables import FETCHED_PREFIX, attachment_of
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.parsing.admission import Admitted

_DIAGNOSTIC_HBA1C = 6.5
_DIABETES_DRUGS = {"insulin", "sulfonylurea", "diabetes_drug"}
_WITH_BINARIES = ("DocumentReference", "DiagnosticReport", "Media")
_MOST_ENQUEUED_REMEMBERED = 200_000


def calls_for_history(fact: AnyFact) -> bool:
    """Whether the patient may have diabetes, or has a foot problem that would matter if so."""
    for said in (*fact.statements, *([fact] if isinstance(fact, Diagnosis) else ())):
        of_a_foot = said.concepts & FOOT_PROBLEMS and said.site.on_foot is not False
        if of_a_foot or "diabetes" in said.concepts:
            return True
    if isinstance(fact, Result):
        values = (r.value or 0 for r in fact.readings if r.measure == "hba1c")
        return any(value >= _DIAGNOSTIC_HBA1C for value in values)
    return isinstance(fact, Treatment) and not _DIABETES_DRUGS.isdisjoint(fact.concepts)


def types_to_watch(server: FhirServer) -> list[str]:
    """A Binary can be replaced with no change to the note or the photo that links to it."""
    has_binaries = not set(server.types).isdisjoint(_WITH_BINARIES)
    return [*server.types, *(["Binary"] if has_binaries else [])]


class RelatedFetches:
    """It queues nothing for a source that has no server."""

    def __init__(self, store: Archive, site: Site) -> None:
        self._archive, self._queue = store, fetch_queue.FetchQueue(store.database)
        self._servers = {name: each.fhir for name, each in site.sources.items() if each.fhir}
        self._enqueued: set[tuple[str, str, str]] = set()

    def can_fetch(self, source: str) -> bool:
        return source in self._servers

    def of_new(self, source: str, facts: Sequence[AnyFact], import_id: str | None) -> None:
        """The photos that were sent by reference, and the patients who are new."""
        if (server := self._servers.get(source)) is None:
            return
        binaries = {attachment_of(fact) or "" for fact in facts if isinstance(fact, Photo)}
        unsent = (
            b for b in binaries if b.startswith("Binary/") and not self._archive.newest(source, b)
        )
        self._queue.enqueue(source, fetch_queue.READ, unsent)
        if server.history and not import_id:
            # An HL7 v2 merge becomes a Patient that the EHR's server does not have.
            people = {fact.subject for fact in facts if "/hl7v2-" not in fact.subject}
            self._enqueue_once(source, fetch_queue.PATIENT, people)
        self.histories(source, facts, import_id)

    def merged_with_followed(self, source: str, facts: Sequence[AnyFact]) -> set[str]:
        """The records that a merge joins to a patient who is followed."""
        found: set[str] = set()
        for fact in facts if self.can_fetch(source) else ():
            if not (isinstance(fact, Person) and (fact.replaces or fact.replaced_by)):
                continue
            records = {fact.subject, *fact.replaces, *fact.replaced_by}
            if records & found or self._queue.follows_any(source, {*records, *fact.aliases}):
                # Of an HL7 v2 merge, the server knows only the number that survives.
                found.update(fact.replaced_by if "/hl7v2-" in fact.resource else records)
        return {name for name in found if ELSEWHERE not in name}

    def of_revised(self, source: str, batch: Sequence[Admitted]) -> None:
        """A new version of a note or a photo may keep its Binary's id and have other content.

        Call it before the batch is archived.
        """
        if not self.can_fetch(source):
            return
        for item in batch:
            name = item.entry.resource
            if not name.startswith(_WITH_BINARIES) or b"Binary" not in item.body:
                continue
            held = self._archive.newest(source, name)
            if held and (item.version > held.version if item.version else item.body != held.body):
                sent = {each.entry.resource for each in batch}
                self.replaced(source, binaries_in(item.body) & binaries_in(held.body) - sent)

    def replaced(self, source: str, binaries: Iterable[str]) -> None:
        """Has those read again that the archive has a use for."""
        used = [name for name in binaries if name and self._archive.mentions(source, name)]
        self._queue.enqueue(source, fetch_queue.LINKED, used)

    def recent_binaries(self, source: str, since: float) -> None:
        self.replaced(source, self._archive.live_binaries(source, since))

    def histories(
        self,
        source: str,
        facts: Sequence[AnyFact],
        import_id: str | None,
        history_until: int | None = None,
    ) -> None:
        """`history_until` is given if the facts come from reading the archive again."""
        if (server := self._servers.get(source)) is None or not server.history:
            return
        # An import from files or from an export already holds the history.
        if not import_id or import_id.startswith(FETCHED_PREFIX) or server.per_patient:
            patients = {fact.subject for fact in facts if calls_for_history(fact)}
            kind = fetch_queue.HISTORY
            self._enqueue_once(source, kind, patients, history_until)

    def linked(self, source: str, targets: Iterable[str], backlog: bool) -> None:
        """The Binaries and Medications that events link to, and that the archive lacks."""
        if self.can_fetch(source):
            kind = fetch_queue.LINKED_BACKLOG if backlog else fetch_queue.LINKED
            self._queue.enqueue(source, kind, (t for t in targets if ELSEWHERE not in t))

    def _enqueue_once(
        self, source: str, kind: str, patients: set[str], mark: int | None = None
    ) -> None:
        if new := [
            patient for patient in patients if (source, kind, patient) not in self._enqueued
        ]:
            self._queue.enqueue(source, kind, new, mark)
            if len(self._enqueued) > _MOST_ENQUEUED_REMEMBERED:
                self._enqueued.clear()
            self._enqueued.update((source, kind, patient) for patient in new)
