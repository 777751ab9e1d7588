"""Keeps a resource's prose off the bus, where its fact can travel in place of it."""

import re

from footwatch_gateway.parsing.attachments import decode_exactly, encode_exactly, objects_in

# A shorter string is an answer, such as "Absent", and may be a measure's value.
_LONGEST_ANSWER = 100
_PROSE = re.compile(
    rb'"(?:conclusion|note|div)"|"valueString"\s*:\s*"(?:[^"\\]|\\.){%d}' % (_LONGEST_ANSWER + 1)
)


def has_prose(resource: str, body: bytes) -> bool:
    return not resource.startswith(("Patient/", "Media/")) and bool(_PROSE.search(body))


def without_prose(body: bytes) -> bytes:
    resource = decode_exactly(body)
    for holder in list(objects_in(resource)):
        for name in ("conclusion", "note"):
            holder.pop(name, None)
        if isinstance(narrative := holder.get("text"), dict) and "div" in narrative:
            del holder["text"]
        if len(str(holder.get("valueString", ""))) > _LONGEST_ANSWER:
            del holder["valueString"]
    return encode_exactly(resource)
