"""Inline attachments move to the blob store, and the resource keeps their URL."""

import base64
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

import msgspec

from footwatch.bus import LARGEST_VALUE
from footwatch.fhir.links import NOTES, is_words
from footwatch.fhir.reader import InvalidResource

# Replaces the type of a note whose data is broken. The data is then kept as the text that came.
NOT_BASE64 = "application/x.footwatch.not-base64"
_WITH_ATTACHMENTS = ("Media/", "DocumentReference/", "Binary/")
decode_exactly = msgspec.json.Decoder(float_hook=Decimal).decode
encode_exactly = msgspec.json.Encoder(decimal_format="number").encode


def has_attachments(resource: str, body: bytes) -> bool:
    is_report = resource.startswith("DiagnosticReport/") and b'"presentedForm"' in body
    return is_report or resource.startswith(_WITH_ATTACHMENTS)


def without_words(body: bytes) -> bytes:
    """A note without its narrative or any inline data, which may hold the whole of its text."""
    if b'"div"' not in body and b'"data"' not in body:
        return body
    resource = decode_exactly(body)
    for holder in list(_holders(resource)):
        del holder["data"]
    for holder in list(objects_in(resource)):
        if isinstance(narrative := holder.get("text"), dict) and "div" in narrative:
            del holder["text"]
    return encode_exactly(resource)


def without_attachments(body: bytes, put: Callable[[bytes], str]) -> tuple[bytes, str | None]:
    """The resource without its bytes, and the blob's URL if the resource is itself a Binary."""
    # Checked first, since parsing costs memory by the value and attachments hold none of these.
    if sum(map(body.count, (b",", b"[", b"{"))) > LARGEST_VALUE // 2:
        raise InvalidResource(f"it is over {LARGEST_VALUE:,} bytes without its attachments")
    try:
        resource = decode_exactly(body)
        for holder in list(_holders(resource)):
            holder["url"] = put(_bytes_of(holder, resource["resourceType"]))
        contained = resource.get("contained")
        binaries = [c for c in contained or () if isinstance(c, dict) and "url" in c]
        inline = {f"#{binary.get('id')}": binary["url"] for binary in binaries}
        for holder in objects_in(resource) if inline else ():
            if isinstance(url := holder.get("url"), str) and url in inline:
                holder["url"] = inline[url]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError) as error:
        raise InvalidResource(f"its attachments cannot be read: {error}") from error
    own = resource.get("url") if resource["resourceType"] == "Binary" else None
    return encode_exactly(resource), own if isinstance(own, str) else None


def objects_in(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from objects_in(child)


def _holders(resource: Any) -> Iterator[dict[str, Any]]:
    # SampledData has a `data` of its own, which is not base64.
    return (o for o in objects_in(resource) if isinstance(o.get("data"), str) and "origin" not in o)


def _bytes_of(holder: dict[str, Any], resource_type: str) -> bytes:
    data: str = holder.pop("data")
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError as error:
        # A broken note is set aside later, and must not have its whole transaction refused.
        if resource_type in (*NOTES, "Binary") and is_words(
            str(holder.get("contentType", "image/"))
        ):
            holder["contentType"] = NOT_BASE64
            return data.encode()
        raise InvalidResource("an attachment's data is not base64") from error
