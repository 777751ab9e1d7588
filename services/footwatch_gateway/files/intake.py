"""Does for files, in memory, what the gateway's intake does for requests."""

from dataclasses import dataclass

from msgspec.structs import replace

from footwatch.fhir.bases import not_own
from footwatch.fhir.reader import FactReader
from footwatch.site import DEFAULT_SOURCE
from footwatch_gateway.files.stamping import Stamper
from footwatch_gateway.hl7v2.withdrawals import Names
from footwatch_gateway.parsing.admission import Admitted
from footwatch_gateway.parsing.documents import Document
from footwatch_gateway.validation import validate


@dataclass(frozen=True)
class FileOutcome:
    # Each admitted entry with its stamp.
    events: list[tuple[Admitted, bytes]]
    # Their attachments, by URL.
    attachments: dict[str, bytes]
    # What could not be used, and why. The user must be told.
    problems: list[str]


class FileIntake:
    """Validates and stamps documents as if they had been posted to the gateway in this order.

    The one difference is that a bad entry of a transaction costs only itself. A sender can mend a
    refused request and send it again, but a file has no sender, and the rest may be an emergency.
    """

    def __init__(self, reader: FactReader) -> None:
        self._reader, self._stamper, self._names = reader, Stamper(), Names()

    def accept(self, document: Document) -> FileOutcome:
        as_batch = replace(document, kind="batch")
        [outcome] = validate([as_batch], DEFAULT_SOURCE, self._reader, self._names.starting)
        problems = outcome.errors
        for item in outcome.admitted:
            self._names.add(item.entry.resource)
            problems += [item.entry.explain(not_own(base)) for base in item.foreign]
        problems += [
            f"{name}: the notification names it, and does not hold it" for name in document.wanted
        ]
        events = list(self._stamper.stamped(outcome.admitted))
        return FileOutcome(events, outcome.attachments, problems)
