"""Does for files, in memory, what the gateway's intake does for requests."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from footwatch.events import Envelope, Linked
from footwatch.fhir.bases import not_own
from footwatch.fhir.reader import FactReader
from footwatch.site import DEFAULT_SOURCE
from footwatch.store.blobs import BlobStore
from footwatch_gateway.files.stamping import Stamper
from footwatch_gateway.hl7v2.withdrawals import Holdings, Names
from footwatch_gateway.links.following import follow
from footwatch_gateway.parsing.admission import Admitted
from footwatch_gateway.parsing.documents import Document
from footwatch_gateway.validation import validate


@dataclass(frozen=True)
class FileOutcome:
    # Each admitted entry with its stamp. One that has links comes again from `linked`.
    events: list[tuple[Admitted, bytes]]
    # What could not be used, and why. The user must be told.
    problems: list[str]


class FileIntake:
    """Validates and stamps documents as if they had been posted to the gateway in this order.

    The one difference is that a bad entry of a transaction costs only itself. A sender can mend a
    refused request and send it again, but a file has no sender, and the rest may be an emergency.
    """

    def __init__(self, reader: FactReader) -> None:
        self._reader, self._stamper, self._names = reader, Stamper(), Names()
        self._holdings = Holdings()
        self._scratch = tempfile.TemporaryDirectory(prefix="footwatch-")
        self.blobs = BlobStore(self._scratch.name)
        self._targets: dict[str, tuple[bytes, bytes]] = {}
        self._linking: list[tuple[Admitted, bytes]] = []

    def accept(self, document: Document) -> FileOutcome:
        as_batch = replace(document, kind="batch")
        held = self._names.starting, self._holdings.of
        [outcome] = validate([as_batch], DEFAULT_SOURCE, self._reader, *held)
        problems = outcome.errors
        for item in outcome.admitted:
            self._names.add(item.entry.resource)
            self._holdings.add(replace(item.entry, body=item.body))
            problems += [item.entry.explain(not_own(base)) for base in item.foreign]
        problems += [
            f"{name}: the notification names it, and does not hold it" for name in document.wanted
        ]
        events = list(self._stamper.stamped(outcome.admitted))
        for url, content in outcome.attachments.items():
            self.blobs.write(url, content)
        for item, stamp in events:
            if item.links:
                self._linking.append((item, stamp))
            elif item.is_target and stamp > self._targets.get(item.entry.resource, (b"",))[0]:
                self._targets[item.entry.resource] = stamp, item.body
        return FileOutcome(events, problems)

    def linked(self) -> Iterator[tuple[Envelope, bytes, list[str]]]:
        """Each event that has links, with what they give and what could not be read.

        Call it after the last document, since a Binary or a Medication may be in any of them.
        """
        held = {name: body for name, (_, body) in self._targets.items()}
        last: dict[str, Linked] = {}
        for item, stamp in sorted(self._linking, key=lambda pair: pair[1]):
            found, name = follow(item.links, held.get, self.blobs), item.entry.resource
            last[name] = found.after(last.get(name))
            yield (
                Envelope(DEFAULT_SOURCE, name, stamp, linked=last[name]),
                item.body,
                found.problems,
            )

    def close(self) -> None:
        self._scratch.cleanup()
