"""Decides what is accepted of each document, both for the gateway and for reading files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from footwatch.fhir.reader import FactReader
from footwatch.store.blobs import addressed, urls_in
from footwatch_gateway.hl7v2.withdrawals import HeldBy, with_deletes
from footwatch_gateway.parsing.admission import Admitted, Ignored, Rejected, Verdict, admit
from footwatch_gateway.parsing.documents import Document, Entry


@dataclass
class Outcome:
    document: Document
    # One for each entry, in order.
    verdicts: list[Verdict]
    rejected: list[Rejected] = field(init=False)
    # A transaction is all or nothing, so one rejected entry leaves none admitted.
    rolled_back: bool = field(init=False)
    admitted: list[Admitted] = field(init=False)
    # The attachments of what was admitted, by URL. The caller stores them.
    attachments: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rejected = [verdict for verdict in self.verdicts if isinstance(verdict, Rejected)]
        self.rolled_back = self.document.kind == "transaction" and bool(self.rejected)
        standing = () if self.rolled_back else self.verdicts
        self.admitted = [verdict for verdict in standing if isinstance(verdict, Admitted)]

    @property
    def accepted(self) -> int:
        """How many entries were admitted or ignored."""
        return 0 if self.rolled_back else len(self.verdicts) - len(self.rejected)

    @property
    def errors(self) -> list[str]:
        return [verdict.entry.explain(verdict.reason) for verdict in self.rejected]


def validate(
    documents: Sequence[Document],
    source: str,
    reader: FactReader,
    names_starting: Callable[[str], Iterable[str]],
    held_by: HeldBy,
    screen: Callable[[Sequence[Entry]], Sequence[Entry | None]] = list,
) -> list[Outcome]:
    """One outcome for each document. It stores nothing, so a refused one leaves no photo behind.

    `names_starting` finds the resources accepted so far, which an HL7 v2 withdrawal may delete.
    `held_by` finds a patient's resources, of which a cancelled visit or a move may take some.
    `screen` gives what to read in place of each entry, or None for one that is to be ignored.
    """
    sent = [with_deletes(document.entries, names_starting, held_by) for document in documents]
    screened = iter(screen([entry for entries in sent for entry in entries]))
    staged: dict[str, bytes] = {}

    def stage(content: bytes) -> str:
        url, staged[url] = addressed(content)
        return url

    def verdict(entry: Entry) -> Verdict:
        kept = next(screened)
        if kept is None or kept.tagged_ours or "/footwatch-" in kept.resource:
            return Ignored(entry)
        return admit(kept, source, reader, stage)

    outcomes = []
    for document, entries in zip(documents, sent, strict=True):
        outcomes.append(outcome := Outcome(document, list(map(verdict, entries))))
        if staged:
            named = urls_in(item.body for item in outcome.admitted)
            outcome.attachments = {url: staged[url] for url in named & staged.keys()}
            staged.clear()
    return outcomes
