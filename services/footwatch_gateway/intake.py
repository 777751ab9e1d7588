"""Where every way in meets: entries are judged and archived, and what they lack is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import sqlalchemy as sa
import structlog

from footwatch import events
from footwatch.bus import LARGEST_VALUE, Message
from footwatch.bus.dead_letters import DeadLetters
from footwatch.chart.facts import Diagnosis, Photo
from footwatch.runtime import metrics
from footwatch.runtime.service import Context
from footwatch.store.blobs import BlobStore, addressed, urls_in
from footwatch.store.erased import Erased
from footwatch_gateway.archive.screening import Screen
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.archive.tables import archive, attachment_of
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.hl7v2.withdrawals import with_deletes
from footwatch_gateway.parsing.admission import Admitted, Echo, Rejected, Verdict, judge
from footwatch_gateway.parsing.documents import Document, Entry, Refused

# How the ids of the gateway's own imports start.
PULLED = "pulled:"
_MOST_REMEMBERED = 200_000

log = structlog.get_logger()


@dataclass(frozen=True)
class Outcome:
    document: Document
    verdicts: list[Verdict]
    # The attachments of what was admitted, by URL.
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def rejected(self) -> list[Rejected]:
        return [verdict for verdict in self.verdicts if isinstance(verdict, Rejected)]

    @property
    def undone(self) -> bool:
        """A transaction is all or nothing."""
        return self.document.kind == "transaction" and bool(self.rejected)

    @property
    def taken(self) -> int:
        return 0 if self.undone else len(self.verdicts) - len(self.rejected)

    @property
    def admitted(self) -> list[Admitted]:
        return [] if self.undone else [v for v in self.verdicts if isinstance(v, Admitted)]

    @property
    def errors(self) -> list[str]:
        return [verdict.entry.explain(verdict.reason) for verdict in self.rejected]


def refusal_letter(blobs: BlobStore, source: str, content: bytes, name: str) -> Message:
    """Replayed on the topic that the gateway reads, where its origin tells it apart."""
    blob = blobs.put(content) if len(content) > LARGEST_VALUE else None
    header = events.encode_envelope(events.Envelope(source, name or "unread", b"", blob=blob))
    return Message(events.DERIVED, source, b"" if blob else content, header)


class Intake:
    def __init__(self, context: Context, archive: Archive, archived: Callable[[], None]) -> None:
        self._context, self._archive, self._archived = context, archive, archived
        self._dead_letters = DeadLetters(archive.database)
        self._erased = Erased(archive.database)
        self.pulls = fetch_queue.FetchQueue(archive.database)
        self._servers = {name: it.fhir for name, it in context.site.sources.items() if it.fhir}
        self._asked: set[tuple[str, str, str]] = set()

    def accept(
        self, source: str, document: Document, import_id: str | None = None, only_new: bool = False
    ) -> Outcome:
        """When it returns, nothing that it took can be lost."""
        return self.accept_all(source, [document], import_id, only_new)[0]

    def accept_all(
        self,
        source: str,
        documents: Sequence[Document],
        import_id: str | None = None,
        only_new: bool = False,
    ) -> list[Outcome]:
        """The documents in order, in as few transactions as that allows."""
        outcomes = self._judged(source, documents)
        blobs = self._context.blobs
        files = {url: content for outcome in outcomes for url, content in outcome.files.items()}
        for url, content in files.items():
            blobs.write(url, content)
        batch: list[Admitted] = []
        for outcome in outcomes:
            batch += (admitted := outcome.admitted)
            for item in admitted:
                item.trace = outcome.document.trace
            # A delete with no version outranks all of its batch, so what follows it starts another.
            if outcome is outcomes[-1] or not all(item.body for item in admitted):
                self._archive.append(source, batch, import_id, only_new=only_new)
                self._follow(source, batch, import_id)
                batch = []
        # An erasure clears away the files that no event names, as these were a moment ago.
        for url in (url for url in files if not blobs.has(url)):
            blobs.write(url, files[url])
        self._archived()
        for document in documents:
            self._ask_for_the_rest(source, document)
        taken = sum(outcome.taken for outcome in outcomes)
        metrics.RECEIVED.labels(source, "accepted").inc(taken)
        if refused := sum(len(outcome.verdicts) for outcome in outcomes) - taken:
            metrics.RECEIVED.labels(source, "refused").inc(refused)
        return outcomes

    def complete_import(self, source: str, import_id: str) -> int:
        patients = self._archive.complete_import(source, import_id)
        self._archived()
        return patients

    def can_pull(self, source: str) -> bool:
        return source in self._servers

    def keep_rejected(self, source: str, outcome: Outcome, content: bytes) -> None:
        """For a way in with no sender to tell: each fault becomes a dead letter."""
        if outcome.undone:
            self.keep_refused(source, content, "; ".join(outcome.errors[:5]))
            return
        for verdict in outcome.rejected:
            entry = verdict.entry
            self.keep_refused(source, entry.body, entry.explain(verdict.reason), entry.resource)

    def keep_refused(self, source: str, content: bytes, reason: str, name: str = "") -> None:
        gone = self._erased.current()
        kept = Screen(gone, source).refused(content, name) if gone else content
        if kept is None:
            return
        if kept != content:
            reason = "an erased patient was taken out of it; replay it to see the fault"
        letter = refusal_letter(self._context.blobs, source, kept, name)
        with self._archive.database.write() as connection:
            self._dead_letters.add(connection, letter, Refused(reason))
        log.error("dead letter", service="gateway", source=source)

    def _judged(self, source: str, documents: Sequence[Document]) -> list[Outcome]:
        starting = partial(self._archive.starting, source)
        sent = [with_deletes(document.entries, starting) for document in documents]
        screened = iter(self._screened(source, [entry for entries in sent for entry in entries]))
        # Held back until it is known what is taken, or a refused request would leave its photos.
        staged: dict[str, bytes] = {}

        def stage(content: bytes) -> str:
            url, staged[url] = addressed(content)
            return url

        def verdict(entry: Entry) -> Verdict:
            # Like an echo, what is about an erased patient is acknowledged and dropped.
            kept = next(screened)
            return judge(kept, source, self._context.reader, stage) if kept else Echo(entry)

        outcomes = []
        for document, entries in zip(documents, sent, strict=True):
            outcomes.append(outcome := Outcome(document, list(map(verdict, entries))))
            if staged:
                named = urls_in(item.body for item in outcome.admitted)
                outcome.files.update({url: staged[url] for url in named & staged.keys()})
                staged.clear()
        return outcomes

    def _screened(self, source: str, entries: Sequence[Entry]) -> Sequence[Entry | None]:
        if not (gone := self._erased.current()):
            return entries
        self._erased.reassign(Screen(gone, source).reassigned(entries))

        def known(name: str) -> bool:
            rows = sa.select(archive.c.sequence).where(archive.c.source == source)
            held, named = archive.c.resource == name, archive.c.attachment == name
            query = sa.select(rows.where(held).exists() | rows.where(named).exists())
            with self._archive.database.read() as connection:
                return bool(connection.scalar(query))

        return Screen(self._erased.current(), source).entries(entries, known)

    def _ask_for_the_rest(self, source: str, document: Document) -> None:
        if document.wanted:
            self.pulls.ask(source, fetch_queue.READ, document.wanted)
        gap = document.count is not None and self.pulls.has_gap(source, document.count)
        if document.ping or gap:
            self.pulls.ask_for_changes(source)
        if (document.wanted or document.ping or gap) and not self.can_pull(source):
            log.warning("events cannot be read: the source has no fhir section", source=source)

    def _follow(self, source: str, batch: Sequence[Admitted], import_id: str | None) -> None:
        """Asks for the past of those seen for the first time, and for photos sent by reference."""
        if (server := self._servers.get(source)) is None:
            return
        facts = [item.fact for item in batch if item.fact]
        binaries = {attachment_of(fact) or "" for fact in facts if isinstance(fact, Photo)}
        unsent = (
            b for b in binaries if b.startswith("Binary/") and not self._archive.newest(source, b)
        )
        self.pulls.ask(source, fetch_queue.READ, unsent)
        if not server.history:
            return
        if not import_id:
            # The link that an HL7 v2 merge becomes is on no server.
            people = {fact.subject for fact in facts if "/hl7v2-" not in fact.subject}
            self._ask_once(source, fetch_queue.PATIENT, people)
        # An import from files or an export is itself the history.
        if not import_id or import_id.startswith(PULLED) or server.per_patient:
            diagnoses = (fact for fact in facts if isinstance(fact, Diagnosis))
            with_diabetes = {fact.subject for fact in diagnoses if "diabetes" in fact.concepts}
            self._ask_once(source, fetch_queue.HISTORY, with_diabetes)

    def _ask_once(self, source: str, kind: str, patients: set[str]) -> None:
        if new := [patient for patient in patients if (source, kind, patient) not in self._asked]:
            self.pulls.ask(source, kind, new)
            if len(self._asked) > _MOST_REMEMBERED:
                self._asked.clear()
            self._asked.update((source, kind, patient) for patient in new)
