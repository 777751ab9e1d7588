"""Checks each entry, and reads its fact, its version and its time."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from footwatch import events
from footwatch.bus import LARGEST_VALUE
from footwatch.chart.facts import AnyFact, Person, Result
from footwatch.fhir.bases import not_own
from footwatch.fhir.dates import parse_time
from footwatch.fhir.links import TARGETS, Link
from footwatch.fhir.reader import FactReader, InvalidResource, NoPatient
from footwatch_gateway.parsing.attachments import has_attachments, without_attachments
from footwatch_gateway.parsing.characters import REPLACEMENT
from footwatch_gateway.parsing.documents import Entry

# Stands for a time, such as 9999-12-31, that is too late to be read as one.
_FAR_AHEAD = datetime(2999, 12, 31, tzinfo=UTC)
_HAS_ZONE = re.compile(r":\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)$")
_MENDED, _MENDED_IN_ALIAS = REPLACEMENT.encode(), quote(REPLACEMENT)


class Admitted(Struct, gc=False):
    entry: Entry
    body: bytes
    # One more than the source's version number, or 0 where it gives none.
    version: int
    updated: datetime | None
    fact: AnyFact | None
    warnings: Sequence[str]
    blob: str | None
    trace: str | None = None
    # In the hour that is repeated in autumn, the other moment that a time with no zone may mean.
    updated_or_later: datetime | None = None
    # The servers, other than the source's own, that it is from or refers to.
    foreign: Sequence[str] = ()
    # Until these are followed, `fact` is only what the resource says by itself.
    links: Sequence[Link] = ()

    @property
    def is_target(self) -> bool:
        return self.entry.resource.startswith(TARGETS)


class Rejected(Struct, frozen=True):
    entry: Entry
    reason: str


class Ignored(Struct, frozen=True):
    """Acknowledged and dropped: Footwatch's own write-back, or news of an erased patient."""

    entry: Entry


Verdict = Admitted | Rejected | Ignored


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
    links: Sequence[Link] = ()
    elsewhere = entry.base if entry.base and reader.bases.is_foreign(source, entry.base) else None
    try:
        if body and (has_attachments(entry.resource, body) or len(body) > LARGEST_VALUE):
            body, blob = without_attachments(body, put_blob)
        if len(body) > LARGEST_VALUE:
            return Rejected(entry, f"it is over {LARGEST_VALUE:,} bytes without its attachments")
        updated, later = _moments(entry.updated, reader.site.timezone)
        if elsewhere:
            # Filed under its whole URL, it is never read, and replaces none of the source's own.
            entry, blob = replace(entry, resource=f"{elsewhere}/{entry.resource}"), None
        event = events.Envelope(source, entry.resource, b"", origin)
        links = reader.links(event, body)
        fact = reader.read(event, body)
    except (InvalidResource, ValueError) as error:
        return Rejected(entry, str(error))
    except NoPatient as error:
        warnings.append(str(error))
    if not body.isascii() and _MENDED in body and origin != "entered":
        # Replacing the character could have made two patients' references the same.
        if fact and (REPLACEMENT in fact.subject or _MENDED_IN_ALIAS in fact.subject):
            return Rejected(entry, "its patient is named with a character that is not UTF-8 text")
        warnings.append("a character that is not UTF-8 text, which is kept as U+FFFD")
    used = fact or warnings or links
    foreign = [elsewhere] if elsewhere else reader.bases.foreign_in(source, body) if used else []
    if foreign:
        warnings += map(not_own, foreign)
    if isinstance(fact, Result):
        warnings += [reading.problem for reading in fact.readings if reading.problem]
    elif isinstance(fact, Person) and fact.unread_birth:
        warnings.append("its birthDate is not a date as YYYY-MM-DD, so the age is unknown")
    number = 0 if entry.version is None else _version_number(entry.version)
    return Admitted(entry, body, number, updated, fact, warnings, blob, None, later, foreign, links)


def _version_number(version: str | int) -> int:
    text = str(version).strip()
    return int(text) + 1 if text.isdecimal() and len(text) <= 18 else 0


def _moments(text: str | None, zone: tzinfo) -> tuple[datetime | None, datetime | None]:
    if not text:
        return None, None
    if (moment := parse_time(text, zone)) is None:
        return _FAR_AHEAD if text.strip()[:4] > str(_FAR_AHEAD.year) else None, None
    if _HAS_ZONE.search(text):
        return moment, None
    again = moment.astimezone(zone).replace(fold=1).astimezone(UTC)
    return moment, again if again > moment and parse_time(text, UTC) != moment else None
