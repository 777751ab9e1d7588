"""Any FHIR resource as labelled lines that a clinician can read. No I/O."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import islice
from typing import Any

from footwatch.report import Json
from footwatch_care.web import wording

MOST_LINES, _LONGEST_LINE, _DEEPEST = 200, 5_000, 6
# For programs, or on the page already. An attachment's content is never shown.
_LEFT_OUT = frozenset(
    {"resourceType", "id", "meta", "extension", "modifierExtension", "contained", "subject"}
    | {"patient", "div", "data", "url", "hash", "size", "system", "linkId", "implicitRules"}
)
_TYPED = re.compile(
    r"(?:DateTime|Date|Instant|Period|Quantity|CodeableConcept|Coding|String|Boolean|Integer"
    r"|Decimal|Range|Reference)$"
)
_LABELS = {"code": "what", "effective": "when", "performed": "when", "abatement": "ended"}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def details(resource: Json, zone: tzinfo) -> list[tuple[str, str]]:
    """The first MOST_LINES, each as a label and a text."""
    # A resource's own `text` is markup that repeats its fields.
    lines = _lines({name: part for name, part in resource.items() if name != "text"}, (), zone)
    return [
        (
            wording.sentence(", ".join(filter(None, path))),
            text[:_LONGEST_LINE] + "…" * (len(text) > _LONGEST_LINE),
        )
        for path, text in islice(lines, MOST_LINES)
    ]


def words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _lines(node: Any, path: tuple[str, ...], zone: tzinfo) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node, list):
        for item in node:
            yield from _lines(item, path, zone) if not isinstance(item, list) else ()
    elif not isinstance(node, dict):
        if node is not None:
            yield path, _scalar(node, zone)
    elif path and (text := _whole(node)):
        yield path, text
    elif len(path) < _DEEPEST:
        # A component or an answer is best labelled by what it measures or answers.
        title = path and (_whole(node.get("code")) or (node.get("linkId") and node.get("text")))
        for name, part in node.items():
            if name in _LEFT_OUT or name.startswith("_") or (title and name in ("code", "text")):
                continue
            label, start = words_of(_TYPED.sub("", name)), (str(title),) if title else path
            silent = start and label in ("value", "answer", "text")
            yield from _lines(part, (*start, "" if silent else _LABELS.get(label, label)), zone)


def _whole(node: Any) -> str:
    """A concept, a code, a quantity or a reference, each of which is read as one."""
    match node:
        case {"coding": list(codings)}:
            named = [
                _whole(coding)
                for coding in codings
                if isinstance(coding, dict) and "coding" not in coding
            ]
            return "\n".join(
                map(str, dict.fromkeys(filter(None, [str(node.get("text") or ""), *named])))
            )
        case {"value": value} if not isinstance(value, dict | list):
            unit = wording.FILTERS["unit"](str(node.get("unit") or node.get("code") or ""))
            return f"{node.get('comparator') or ''}{value} {unit}".strip()
        case {"code": str(code), "display": str(display)}:
            return f"{display} ({code})"
        case {"code": str(text)} | {"display": str(text)} | {"reference": str(text)}:
            return text
        case {"text": str(text)} if len(node) == 1:
            return text
    return ""


def _scalar(value: object, zone: tzinfo) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if _DAY.match(text := str(value)):
        with suppress(ValueError, OverflowError):
            if _DAY.fullmatch(text):
                return wording.day(text)
            moment = datetime.fromisoformat(text)
            return wording.clock(zone, moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
    return text
