"""A request's or a file's bytes become entries, one for each resource. No I/O."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import parse_qsl

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from footwatch.events import IMPORT_COMPLETE
from footwatch.fhir.references import ID, base_of, literal
from footwatch.fhir.resources import Coding, Identifier
from footwatch.site import WATCHED_TYPES
from footwatch_gateway.parsing.characters import REPLACEMENT, mended_json, mended_xml
from footwatch_gateway.parsing.documents import MOST_ENTRIES, Document, Entry, Refused, digest
from footwatch_gateway.parsing.fhir_xml import to_json
from footwatch_gateway.parsing.notifications import STATUS_TYPES, Notice, read_notice

# Counted by commas, before any parsing: a list costs memory by its length, however small its items.
MOST_VALUES = 4_000_000
_DEEPEST_BUNDLE = 4
_TYPE = re.compile(r"[A-Z][A-Za-z]{1,40}")
_USUAL_TYPES = {*WATCHED_TYPES, "Bundle", "Binary"}
_SPELLINGS = {name.lower(): name for name in _USUAL_TYPES}
_ID = re.compile(ID)
_URN = re.compile(rb'("(?:reference|url)"\s*:\s*)("urn:(?:uuid|oid):[^"\\]{1,255}")')
_VERSION = re.compile(r'(?:/_history/|^(?:W/)?"?)(\d+)"?$')
OUR_TAG = ("urn:footwatch:tag", "written-by-footwatch")
_OUR_ID_SYSTEM = "urn:footwatch:written"
_TOO_MANY = f"there are more than {MOST_ENTRIES:,} resources; send them in parts"
_NOTHING = Raw(b"")


class _Meta(Struct, rename="camel"):
    tag: list[Coding] = []
    version_id: str | int | None = None
    last_updated: str | None = None


class _Head(Struct, rename="camel"):
    resource_type: str
    id: str | int | None = None
    meta: _Meta | None = None


class _Identified(Struct):
    identifier: list[Identifier] = []


class _Request(Struct, rename="camel"):
    method: str = ""
    url: str = ""
    if_none_exist: str | None = None


class _Response(Struct, rename="camel"):
    etag: str = ""
    last_modified: str | None = None


class _BundleEntry(Struct, rename="camel"):
    full_url: str | None = None
    resource: Raw = _NOTHING
    request: _Request | None = None
    response: _Response | None = None


class _Bundle(Struct):
    type: str = "collection"
    entry: list[Raw] | None = None


_NO_META, _NO_REQUEST = _Meta(), _Request()
_head = msgspec.json.Decoder(_Head).decode
_bundle = msgspec.json.Decoder(_Bundle).decode
_bundle_entry = msgspec.json.Decoder(_BundleEntry).decode
_MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def unpack(content: bytes, first_line: int = 1) -> Document:
    """Takes a resource, a Bundle, NDJSON or a JSON list, or FHIR XML. Raises Refused."""
    content = _as_json(content)
    if not content.strip():
        return Document("several", [])
    try:
        if content.lstrip().startswith(b"["):
            parts = msgspec.json.decode(content, type=list[Raw])
            return _several((f"item {n}", bytes(part)) for n, part in enumerate(parts, 1))
        if (head := _head(content)).resource_type != "Bundle":
            return Document("resource", [_entry("", content.strip(), head)])
        bundle = _bundle(content)
        if notice := _notice(bundle):
            return _notification(bundle, notice)
        entries = _limited(_bundle_entries(bundle, "", 1))
        if bundle.type == "transaction":
            return Document("transaction", entries)
        return Document("batch" if bundle.type == "batch" else "several", entries)
    except _MALFORMED as error:
        lines = content.split(b"\n" if b"\n" in content else b"\r", 4 * MOST_ENTRIES)
        if len(lines) > 1 and any(map(is_resource, filter(bytes.strip, lines[:20]))):
            numbered = enumerate(lines, first_line)
            return _several((f"line {n}", line.strip()) for n, line in numbered if line.strip())
        raise Refused(_reason(error)) from error


def unpack_at(resource_type: str, resource_id: str, content: bytes | None) -> Document:
    """The resource that is PUT at this path or, with no content, deleted from it."""
    if problem := _misnamed(resource_type, resource_id):
        raise Refused(problem)
    named = f"{resource_type}/{resource_id}"
    if content is None:
        return Document("resource", [Entry("", named)])
    content = _as_json(content).strip()
    try:
        entry = _entry("", content, _head(content), resource_id)
    except _MALFORMED as error:
        raise Refused(_reason(error)) from error
    if entry.resource != named and not entry.error:
        raise Refused(f"the URL names {named}, but the body is {entry.resource}")
    if resource_type == "Bundle":
        return replace(unpack(content), kind="several")
    return Document("resource", [entry])


def unpack_where(resource_type: str, search: str, content: bytes) -> Document:
    """A conditional create or update, which names the same resource each time by its search."""
    content = _as_json(content).strip()
    named = _searched(resource_type, search)
    return Document("resource", _limited(_part("", content, _DEEPEST_BUNDLE, named)))


def transaction_as_batch(content: bytes) -> bytes | None:
    """A transaction Bundle as a batch with the very same entries. None for anything else."""
    with suppress(Refused, *_MALFORMED):
        content = _as_json(content)
        if _head(content).resource_type == "Bundle" and _bundle(content).type == "transaction":
            fields = msgspec.json.decode(content, type=dict[str, Raw])
            return msgspec.json.encode({**fields, "type": "batch"})
    return None


def _as_json(content: bytes) -> bytes:
    content = content.removeprefix(codecs.BOM_UTF8)
    if content[:200].lstrip().startswith(b"<"):
        # As it came first, since XML may declare another encoding.
        with suppress(Refused):
            return to_json(content.lstrip())
        return to_json(mended_xml(content.lstrip()))
    if len(content) > MOST_VALUES and content.count(b",") > MOST_VALUES:
        raise Refused(f"the JSON has over {MOST_VALUES:,} values; send it in parts")
    return mended_json(content)


def _notice(bundle: _Bundle) -> Notice | None:
    if not bundle.entry or bundle.type not in ("history", "subscription-notification"):
        return None
    try:
        first = bytes(_bundle_entry(bundle.entry[0]).resource)
        is_status = _head(first).resource_type in STATUS_TYPES
    except _MALFORMED:
        return None
    return read_notice(first) if is_status else None


def _notification(bundle: _Bundle, notice: Notice) -> Document:
    entries = _limited(_bundle_entries(bundle, "", 1, notification=True))
    held = {entry.resource for entry in entries}
    wanted = [focus for focus in dict.fromkeys(notice.focuses) if focus and focus not in held]
    if len(wanted) > MOST_ENTRIES:
        raise Refused(_TOO_MANY)
    unsaid = None in notice.focuses and not entries
    return Document("several", entries, wanted, unsaid, notice.count)


def is_resource(line: bytes) -> bool:
    """Tells NDJSON from one indented document with a fault in it."""
    try:
        return not line[:1].isspace() and bool(_head(mended_json(line)))
    except (*_MALFORMED, Refused):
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
    found = list(islice(entries, MOST_ENTRIES + 1))
    if len(found) > MOST_ENTRIES:
        raise Refused(_TOO_MANY)
    return found


def _several(parts: Iterable[tuple[str, bytes]]) -> Document:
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
        yield Entry(place, body=body, error=_reason(error))


def _bundle_entries(
    bundle: _Bundle, within: str, depth: int, notification: bool = False
) -> Iterator[Entry]:
    if len(bundle.entry or []) > MOST_ENTRIES:
        raise Refused(_TOO_MANY)
    entries: list[Entry] = []
    named: dict[bytes, bytes] = {}
    for index, raw in enumerate(bundle.entry or []):
        place = f"{within}Bundle.entry[{index}]"
        try:
            item = _bundle_entry(raw)
        except _MALFORMED as error:
            entries.append(Entry(place, error=_reason(error)))
            continue
        if notification and (index == 0 or _only_names(item)):
            continue
        found = _limited(_requested(place, item, depth))
        # A notification is from the source's own server, whatever that calls itself.
        if not notification and (item.full_url or item.request) and (base := _base(item)):
            found = [replace(entry, base=entry.base or base) for entry in found]
        if item.full_url and len(found) == 1 and found[0].body:
            named[msgspec.json.encode(item.full_url)] = msgspec.json.encode(found[0].resource)
        entries += found
        if len(entries) > MOST_ENTRIES:
            raise Refused(_TOO_MANY)

    # A urn means something only inside its Bundle, so it is resolved before the Bundle is split.
    def resolve(match: re.Match[bytes]) -> bytes:
        return match[1] + named.get(match[2], match[2])

    for entry in entries:
        if b'"urn:' in entry.body:
            entry = replace(entry, body=_URN.sub(resolve, entry.body))
        yield entry


def _base(item: _BundleEntry) -> str | None:
    return base_of(item.full_url or "") or (base_of(item.request.url) if item.request else None)


def _only_names(item: _BundleEntry) -> bool:
    deletes = item.request is not None and item.request.method.upper() == "DELETE"
    return item.resource == _NOTHING and not deletes


def _requested(place: str, item: _BundleEntry, depth: int) -> Iterator[Entry]:
    request = item.request or _NO_REQUEST
    method, target = request.method.upper(), literal(request.url) if request.url else None
    if method == "DELETE":
        if target and not _misnamed(*target.split("/")):
            # A server's history says which version the delete was, and when.
            response = item.response or _Response()
            version = _VERSION.search(response.etag[-30:]) or _VERSION.search(request.url[-30:])
            yield Entry(place, target, b"", version[1] if version else None, response.last_modified)
        else:
            yield Entry(place, error="a DELETE must name one resource, as Type/id")
    elif method == "PATCH":
        yield Entry(place, error="PATCH is not supported; send the whole resource")
    elif item.resource == _NOTHING:
        yield Entry(place, error="the entry has no resource")
    else:
        url = item.full_url or ""
        address = target or (url and literal(url)) or (url if url.startswith("urn:") else "")
        if method == "PUT" and "?" in request.url:
            # A conditional update names the same resource each time by its search.
            address = _searched(request.url.partition("?")[0], request.url)
        elif request.if_none_exist:
            address = _searched(request.url, request.if_none_exist)
        last_part = address.replace(":", "/").rpartition("/")[2]
        yield from _part(place, bytes(item.resource), depth, last_part or None)


def _entry(place: str, body: bytes, head: _Head, fallback_id: str | None = None) -> Entry:
    # With no id anywhere, its content names it, so that a retry is not a second resource.
    given = "" if head.id is None else str(head.id).strip()
    resource_id = given or fallback_id or digest(body)
    if problem := _misnamed(head.resource_type, resource_id):
        return Entry(place, body=body, error=problem)
    meta = head.meta or _NO_META
    resource = f"{head.resource_type}/{resource_id}"
    ours = bool(meta.tag) and any((tag.system, tag.code) == OUR_TAG for tag in meta.tag)
    ours = ours or _has_our_identifier(body)
    return Entry(place, resource, body, meta.version_id, meta.last_updated, tagged_ours=ours)


def _has_our_identifier(body: bytes) -> bool:
    """A server that chooses the id may also drop the tag."""
    if _OUR_ID_SYSTEM.encode() in body:
        with suppress(*_MALFORMED):
            given = msgspec.json.decode(body, type=_Identified).identifier
            return any(each.system == _OUR_ID_SYSTEM for each in given)
    return False


def _searched(resource_type: str, search: str) -> str:
    pairs = [
        pair
        for pair in parse_qsl(search.rpartition("?")[2])
        if pair[0] not in ("_format", "_pretty")
    ]
    return digest(msgspec.json.encode([resource_type, sorted(pairs) or search]))


def _misnamed(resource_type: str, resource_id: str) -> str | None:
    if resource_type not in _USUAL_TYPES and (problem := _wrong_type(resource_type)):
        return problem
    if not _ID.fullmatch(resource_id):
        return "its id must be 1 to 255 characters, with no space or any of / ? # |"
    if REPLACEMENT in resource_id:
        return "its id has a character that is not UTF-8 text"
    return None


def _wrong_type(resource_type: str) -> str | None:
    if not _TYPE.fullmatch(resource_type) or resource_type == IMPORT_COMPLETE:
        return f"{resource_type[:50]!r} is not a FHIR resource type"
    if (spelt := _SPELLINGS.get(resource_type.lower(), resource_type)) != resource_type:
        return f"{resource_type!r} is not a FHIR resource type; write {spelt!r}"
    return None
