"""Checks each entry, and gives it its place in the order of versions."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from datetime import datetime

from msgspec import Struct

from footwatch import events
from footwatch.bus import LARGEST_VALUE
from footwatch.chart.facts import AnyFact, Result
from footwatch.fhir.dates import parse_time
from footwatch.fhir.reader import FactReader, InvalidResource, NoPatient
from footwatch_gateway.attachments import without_attachments
from footwatch_gateway.unpacking import Entry

WITH_ATTACHMENTS = ("Media/", "DocumentReference/", "Binary/")


class Admitted(Struct, gc=False):
    entry: Entry
    body: bytes
    # 0 where the source gives no number, so that version "0" still counts as one.
    version: int
    updated: datetime | None
    fact: AnyFact | None
    warnings: Sequence[str]
    blob: str | None
    cause: str | None = None


class Rejected(Struct, frozen=True):
    entry: Entry
    reason: str


class Echo(Struct, frozen=True):
    """What Footwatch wrote to the EHR, coming back. It is acknowledged and dropped."""

    entry: Entry


Verdict = Admitted | Rejected | Echo


def judge(
    entry: Entry, source: str, reader: FactReader, put_blob: Callable[[bytes], str]
) -> Verdict:
    """`admit`, for what comes from an EHR."""
    if entry.tagged_ours or "/footwatch-" in entry.resource:
        return Echo(entry)
    return admit(entry, source, reader, put_blob)


def admit(
    entry: Entry,
    source: str,
    reader: FactReader,
    put_blob: Callable[[bytes], str],
    origin: events.Origin = "live",
) -> Admitted | Rejected:
    if entry.error:
        return Rejected(entry, entry.error)
    body, blob, fact, warnings = entry.body, None, None, []
    try:
        if not body.isascii():
            body.decode()
        if body and (entry.resource.startswith(WITH_ATTACHMENTS) or len(body) > LARGEST_VALUE):
            body, blob = without_attachments(body, put_blob)
        if len(body) > LARGEST_VALUE:
            return Rejected(entry, f"it is over {LARGEST_VALUE:,} bytes without its attachments")
        updated = parse_time(entry.updated, reader.site.timezone)
        fact = reader.read(events.Envelope(source, entry.resource, b"", origin), body)
    except UnicodeDecodeError:
        return Rejected(entry, "the text is not UTF-8")
    except (InvalidResource, ValueError) as error:
        return Rejected(entry, str(error))
    except NoPatient as error:
        warnings.append(str(error))
    if isinstance(fact, Result):
        warnings += [reading.problem for reading in fact.readings if reading.problem]
    version = str(entry.version or "").strip() if entry.version != 0 else "0"
    numbered = version.isdecimal() and len(version) <= 18
    return Admitted(entry, body, int(version) + 1 if numbered else 0, updated, fact, warnings, blob)


def ranks(
    batch: Sequence[Admitted],
    versions: MutableMapping[str, int],
    received: datetime,
    imported: bool = False,
) -> Iterator[bytes]:
    """Each one's rank. `versions` holds the highest seen for each resource, and is kept so.

    An event with no version, such as a delete, takes the highest one seen and wins by its time.
    So a repeat of that version cannot undo it, and the next version can.
    """
    for item in batch:
        if item.version > versions.get(item.entry.resource, 0):
            versions[item.entry.resource] = item.version
    for item in batch:
        if item.version:
            yield events.rank(item.version, item.updated)
        elif imported and item.body and item.updated is None:
            yield events.rank(0, None)
        else:
            yield events.rank(versions.get(item.entry.resource, 0), item.updated or received)
