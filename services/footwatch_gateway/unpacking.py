"""A request's or a file's bytes become entries, one for each resource. No I/O."""

import codecs
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from footwatch.events import IMPORT_COMPLETE
from footwatch.fhir.references import ID, literal
from footwatch.fhir.resources import Coding

MOST_ENTRIES = 100_000
_DEEPEST_BUNDLE = 4
_TYPE = re.compile(r"[A-Z][A-Za-z]{1,40}")
_ID = re.compile(ID)
_URN = re.compile(rb'("(?:reference|url)"\s*:\s*)("urn:(?:uuid|oid):[^"\\]{1,255}")')
_OUR_TAG = ("urn:footwatch:tag", "written-by-footwatch")
_NOTHING = Raw(b"")


class Refused(Exception):
    """Nothing in the document can be taken. The message says why."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A resource, a delete (which has no body), or what was wrong instead."""

    place: str
    resource: str = ""
    body: bytes = b""
    version: str | int | None = None
    updated: str | None = None
    error: str | None = None
    # It is what Footwatch wrote to the EHR, coming back.
    tagged_ours: bool = False

    def explain(self, text: str) -> str:
        return ": ".join(filter(None, [self.place, self.resource, text]))


@dataclass(frozen=True)
class Document:
    kind: Literal["resource", "transaction", "batch", "several"]
    entries: list[Entry]


class _Meta(Struct, rename="camel"):
    tag: list[Coding] = []
    version_id: str | int | None = None
    last_updated: str | None = None


class _Head(Struct, rename="camel"):
    resource_type: str
    id: str | int | None = None
    meta: _Meta | None = None


class _Request(Struct):
    method: str = ""
    url: str = ""


class _BundleEntry(Struct, rename="camel"):
    full_url: str | None = None
    resource: Raw = _NOTHING
    request: _Request | None = None


class _Bundle(Struct):
    type: str = "collection"
    entry: list[Raw] | None = None


_head = msgspec.json.Decoder(_Head).decode
_bundle = msgspec.json.Decoder(_Bundle).decode
_bundle_entry = msgspec.json.Decoder(_BundleEntry).decode
_MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def unpack(content: bytes, first_line: int = 1) -> Document:
    """Takes a resource, a Bundle, NDJSON or a JSON list. Raises Refused."""
    content = content.removeprefix(codecs.BOM_UTF8)
    if not content.strip():
        return Document("several", [])
    try:
        if content.lstrip().startswith(b"["):
            parts = msgspec.json.decode(content, type=list[Raw])
            return _several([(f"item {n}", bytes(part)) for n, part in enumerate(parts, 1)])
        if (head := _head(content)).resource_type != "Bundle":
            return Document("resource", [_entry("", content.strip(), head)])
        bundle = _bundle(content)
        entries = _limited(_bundle_entries(bundle, "", 1))
        if bundle.type == "transaction":
            return Document("transaction", entries)
        return Document("batch" if bundle.type == "batch" else "several", entries)
    except _MALFORMED as error:
        lines = content.split(b"\n", 4 * MOST_ENTRIES)
        if len(lines) > 1 and any(map(_is_resource, filter(bytes.strip, lines[:20]))):
            numbered = enumerate(lines, first_line)
            return _several([(f"line {n}", line.strip()) for n, line in numbered if line.strip()])
        raise Refused(_reason(error)) from error


def unpack_at(resource_type: str, resource_id: str, content: bytes | None) -> Document:
    """The resource that is PUT at this path or, with no content, deleted from it."""
    if problem := _misnamed(resource_type, resource_id):
        raise Refused(problem)
    named = f"{resource_type}/{resource_id}"
    if content is None:
        return Document("resource", [Entry("", named)])
    content = content.removeprefix(codecs.BOM_UTF8).strip()
    try:
        entry = _entry("", content, _head(content), resource_id)
    except _MALFORMED as error:
        raise Refused(_reason(error)) from error
    if entry.resource != named and not entry.error:
        raise Refused(f"the URL names {named}, but the body is {entry.resource}")
    if resource_type == "Bundle":
        return Document("several", unpack(content).entries)
    return Document("resource", [entry])


def _is_resource(line: bytes) -> bool:
    """Tells NDJSON from one indented document with a fault in it."""
    try:
        return not line[:1].isspace() and bool(_head(line))
    except _MALFORMED:
        return False


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, UnicodeDecodeError):
        return "the text is not UTF-8"
    if isinstance(error, msgspec.ValidationError):
        return f"this is not a FHIR resource: {error}"
    return f"this is not FHIR JSON in UTF-8: {error}"


def _limited(entries: Iterator[Entry]) -> list[Entry]:
    taken = [entry for _, entry in zip(range(MOST_ENTRIES + 1), entries, strict=False)]
    if len(taken) > MOST_ENTRIES:
        raise Refused(f"there are more than {MOST_ENTRIES:,} resources; send them in parts")
    return taken


def _several(parts: list[tuple[str, bytes]]) -> Document:
    return Document("several", _limited(e for place, part in parts for e in _part(place, part, 0)))


def _part(place: str, body: bytes, depth: int, fallback_id: str | None = None) -> Iterator[Entry]:
    try:
        if (head := _head(body)).resource_type != "Bundle":
            yield _entry(place, body, head, fallback_id)
        elif depth < _DEEPEST_BUNDLE:
            yield from _bundle_entries(_bundle(body), f"{place}, ", depth + 1)
        else:
            yield Entry(place, error=f"Bundles are nested more than {_DEEPEST_BUNDLE} deep")
    except _MALFORMED as error:
        yield Entry(place, error=_reason(error))


def _bundle_entries(bundle: _Bundle, within: str, depth: int) -> Iterator[Entry]:
    entries: list[Entry] = []
    named: dict[bytes, bytes] = {}
    for index, raw in enumerate((bundle.entry or [])[: MOST_ENTRIES + 1]):
        place = f"{within}Bundle.entry[{index}]"
        try:
            item = _bundle_entry(raw)
        except _MALFORMED as error:
            entries.append(Entry(place, error=_reason(error)))
            continue
        found = list(_requested(place, item, depth))
        if item.full_url and len(found) == 1 and found[0].body:
            named[msgspec.json.encode(item.full_url)] = msgspec.json.encode(found[0].resource)
        entries += found

    # A urn means something only inside its Bundle, so it is resolved before the Bundle is split.
    def resolve(match: re.Match[bytes]) -> bytes:
        return match[1] + named.get(match[2], match[2])

    for entry in entries:
        if b'"urn:' in entry.body:
            entry = replace(entry, body=_URN.sub(resolve, entry.body))
        yield entry


def _requested(place: str, item: _BundleEntry, depth: int) -> Iterator[Entry]:
    request = item.request or _Request()
    method, target = request.method.upper(), literal(request.url)
    if method == "DELETE":
        if target and not _misnamed(*target.split("/")):
            yield Entry(place, target)
        else:
            yield Entry(place, error="a DELETE must name one resource, as Type/id")
    elif method == "PATCH":
        yield Entry(place, error="PATCH is not supported; send the whole resource")
    elif item.resource == _NOTHING:
        yield Entry(place, error="the entry has no resource")
    else:
        url = item.full_url or ""
        address = target or literal(url) or (url if url.startswith("urn:") else "")
        if method == "PUT" and "?" in request.url:
            # A conditional update names the same resource each time by its search.
            address = _digest(request.url.encode())
        last_part = address.replace(":", "/").rpartition("/")[2]
        yield from _part(place, bytes(item.resource), depth, last_part or None)


def _entry(place: str, body: bytes, head: _Head, fallback_id: str | None = None) -> Entry:
    # With no id anywhere, its content names it, so that a retry is not a second resource.
    given = "" if head.id is None else str(head.id).strip()
    resource_id = given or fallback_id or _digest(body)
    if problem := _misnamed(head.resource_type, resource_id):
        return Entry(place, error=problem)
    meta = head.meta or _Meta()
    resource = f"{head.resource_type}/{resource_id}"
    ours = any((tag.system, tag.code) == _OUR_TAG for tag in meta.tag)
    return Entry(place, resource, body, meta.version_id, meta.last_updated, tagged_ours=ours)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _misnamed(resource_type: str, resource_id: str) -> str | None:
    if not _TYPE.fullmatch(resource_type) or resource_type == IMPORT_COMPLETE:
        return f"{resource_type[:50]!r} is not a FHIR resource type"
    if not _ID.fullmatch(resource_id):
        return "its id must be 1 to 255 characters, with no space or any of / ? # |"
    return None
