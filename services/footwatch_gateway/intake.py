"""Where every way in meets: entries are validated and archived, and what they lack is fetched."""

from collections.abc import Callable, Sequence
from functools import partial

import structlog

from footwatch import events
from footwatch.bus import LARGEST_VALUE, Message
from footwatch.bus.dead_letters import DeadLetters
from footwatch.keys import join_key
from footwatch.runtime import metrics
from footwatch.runtime.service import Context
from footwatch.store.blobs import BlobStore
from footwatch.store.erased import Erased
from footwatch_gateway.archive.screening import Screen
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.ehr.related import RelatedFetches
from footwatch_gateway.parsing.admission import Admitted
from footwatch_gateway.parsing.documents import Document, Entry, Refused
from footwatch_gateway.validation import Outcome, validate

log = structlog.get_logger()


def refusal_letter(blobs: BlobStore, source: str, content: bytes, name: str) -> Message:
    """The dead letter for refused input. A replay returns it to the gateway on its own topic."""
    blob = blobs.put(content) if len(content) > LARGEST_VALUE else None
    header = events.encode_envelope(events.Envelope(source, name or "unread", b"", blob=blob))
    return Message(events.DERIVED, source, b"" if blob else content, header)


class Intake:
    def __init__(self, context: Context, archive: Archive, archived: Callable[[], None]) -> None:
        self._context, self._archive, self._archived = context, archive, archived
        self._dead_letters = DeadLetters(archive.database)
        self._erased = Erased(archive.database)
        self.fetch_queue = fetch_queue.FetchQueue(archive.database)
        self.related = RelatedFetches(archive, context.site)
        self.on_links: Callable[[], None] = lambda: None

    def accept(
        self, source: str, document: Document, import_id: str | None = None, only_new: bool = False
    ) -> Outcome:
        """When it returns, nothing that it accepted can be lost."""
        return self.accept_all(source, [document], import_id, only_new)[0]

    def accept_all(
        self,
        source: str,
        documents: Sequence[Document],
        import_id: str | None = None,
        only_new: bool = False,
    ) -> list[Outcome]:
        """Archives the documents in order, in as few transactions as that order allows."""
        names = partial(self._archive.names_starting, source)
        held, screen = partial(self._archive.held_by, source), partial(self._screened, source)
        outcomes = validate(documents, source, self._context.reader, names, held, screen)
        blobs = self._context.blobs
        files = {
            url: content for outcome in outcomes for url, content in outcome.attachments.items()
        }
        for url, content in files.items():
            blobs.write(url, content)
        batch: list[Admitted] = []
        for outcome in outcomes:
            batch += (admitted := outcome.admitted)
            for item in admitted:
                item.trace = outcome.document.trace
            # A delete with no version outranks all of its batch, so what follows it starts another.
            if outcome is outcomes[-1] or not all(item.body for item in admitted):
                if not import_id:
                    self.related.of_revised(source, batch)
                self._archive.append(source, batch, import_id, only_new=only_new)
                facts = [item.fact for item in batch if item.fact]
                self.related.of_new(source, facts, import_id)
                if merged := self.related.merged_with_followed(source, facts):
                    self.follow(source, merged)
                if any(item.links or item.is_target for item in batch):
                    self.on_links()
                batch = []
        # An erasure deletes the files that no event names, and until now none named these.
        for url in (url for url in files if not blobs.has(url)):
            blobs.write(url, files[url])
        self._archived()
        for document in documents:
            self._fetch_missing(source, document)
        accepted = sum(outcome.accepted for outcome in outcomes)
        metrics.RECEIVED.labels(source, "accepted").inc(accepted)
        if refused := sum(len(outcome.verdicts) for outcome in outcomes) - accepted:
            metrics.RECEIVED.labels(source, "refused").inc(refused)
        return outcomes

    def follow(self, source: str, patients: set[str]) -> None:
        """Has the history of each read, unless it has been or they were erased."""
        gone, known = self._erased.current(), self.fetch_queue.patients(source)
        new = (name for name in patients.difference(known) if not gone.bars(join_key(source, name)))
        self.fetch_queue.enqueue(source, fetch_queue.HISTORY, new)

    def complete_import(self, source: str, import_id: str, if_open: bool = False) -> int:
        """With `if_open`, it does nothing unless an event has come since it was last completed."""
        if if_open and not self._archive.is_open(source, import_id):
            return 0
        patients = self._archive.complete_import(source, import_id)
        self._archived()
        return patients

    def can_fetch(self, source: str) -> bool:
        return self.related.can_fetch(source)

    def keep_rejected(self, source: str, outcome: Outcome, content: bytes) -> None:
        """Keeps each rejected entry as a dead letter, where there is no sender to reply to."""
        if outcome.rolled_back:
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
            reason = "an erased patient was accepted out of it; replay it to see the fault"
        letter = refusal_letter(self._context.blobs, source, kept, name)
        with self._archive.database.write() as connection:
            self._dead_letters.add(connection, letter, Refused(reason))
        log.error("dead letter", service="gateway", source=source)

    def _screened(self, source: str, entries: Sequence[Entry]) -> Sequence[Entry | None]:
        if not (gone := self._erased.current()):
            return entries
        self._erased.reassign(Screen(gone, source).reassigned(entries))
        known = partial(self._archive.mentions, source)
        return Screen(self._erased.current(), source).entries(entries, known)

    def _fetch_missing(self, source: str, document: Document) -> None:
        if document.wanted:
            self.fetch_queue.enqueue(source, fetch_queue.READ, document.wanted)
        gap = document.count is not None and self.fetch_queue.has_gap(source, document.count)
        if document.ping or gap:
            self.fetch_queue.request_catch_up(source)
        if (document.wanted or document.ping or gap) and not self.can_fetch(source):
            log.warning("events cannot be read: the source has no fhir section", source=source)
