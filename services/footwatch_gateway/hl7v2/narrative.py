"""The text and the documents that OBX and NTE segments carry, as FHIR Attachments. No I/O."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from footwatch_gateway.hl7v2.datatypes import Json
from footwatch_gateway.hl7v2.message import Segment
from footwatch_gateway.hl7v2.orders import reason

WITHDRAWN = {"D", "W", "X"}
NO_RESULT_YET = {"I", "O", "N"}
_TEXTS, _CODED = ("TX", "FT", "ST"), ("CE", "CWE", "CNE")
_COMPLAINT_CODES = {"8661-1", "10154-3", "29299-5", "46239-0", "56817-0", "11292-0"}
_COMPLAINT = re.compile(
    r"(chief|presenting|triage) ?(complaint|problem)|reason for (visit|attend|admis)|^cc$", re.I
)
_CULTURE = re.compile(r"cultur|gram stain|swab|bacteri|\bm?c ?& ?s\b|\bcx\b", re.I)
_LETTER = re.compile(r"[^\W\d_]")
# HL7's suffixes for the parts of a narrative report.
_PARTS = {"IMP": "Impression", "GDT": "Findings", "REC": "Recommendation", "ADT": "Addendum"}
_FORMATS = {
    "pdf": "application/pdf",
    "rtf": "application/rtf",
    "htm": "text/html",
    "xml": "application/xml",
    "cda": "application/xml",
    "hl7-cda": "application/xml",
}
# "%PDF", in base64.
_PDF_START = "JVBER"


def is_complaint(obx: Segment) -> bool:
    code = obx[3]
    named = any(_COMPLAINT.search(code(n).replace("_", " ")) for n in (1, 2, 5))
    is_words = obx[2]().upper() in (*_TEXTS, *_CODED)
    return is_words and (named or not _COMPLAINT_CODES.isdisjoint((code(1), code(4))))


def complaint(segments: Sequence[Segment]) -> list[Json]:
    """The chief complaint among these segments, as reasons for a visit."""
    given = [s for s in segments if s.name == "OBX" and is_complaint(s) and _stands(s)]
    coded = [reason(v) for obx in given if obx[2]().upper() in _CODED for v in obx.each(5)]
    words = "\n".join(obx.text(5) for obx in given if obx[2]().upper() in _TEXTS).strip()
    return [*filter(None, coded), *([{"text": words}] if words else [])]


def is_culture(obr: Segment) -> bool:
    return obr[24]().upper() == "MB" or bool(_CULTURE.search(obr.text(4)))


def is_narrative(obx: Segment, culture: bool = False) -> bool:
    """Whether it is a part of its report's text. One that names its own site is read alone."""
    kind = obx[2]().upper()
    if kind == "ED":
        return _content_type(obx) is not None
    if kind == "ST":
        return not (obx.raw(6) or obx.raw(20)) and bool(_LETTER.search(obx.raw(5)))
    return not obx.raw(20) and (kind in _TEXTS or (culture and kind in _CODED))


def attachments(segments: Sequence[Segment], title: str, culture: bool = False) -> list[Json]:
    """All of the lines as one text, and then each embedded document."""
    parts = [s for s in segments if s.name == "NTE" or (is_narrative(s, culture) and _stands(s))]
    found = list(_embedded([s for s in parts if s.name == "OBX" and s[2]().upper() == "ED"]))
    if text := "\n".join(_lines(parts, title)).strip():
        found.insert(0, {"contentType": _type_of(text), "data": _encoded(text)})
    return found


def _stands(obx: Segment) -> bool:
    return obx[11]().upper() not in WITHDRAWN | NO_RESULT_YET


def _lines(parts: Sequence[Segment], title: str) -> Iterator[str]:
    """Each run of lines starts with its name, since "None" or "Yes" says nothing alone."""
    last = title
    for part in parts:
        if part.name == "NTE":
            yield part.text(3)
        elif (kind := part[2]().upper()) != "ED":
            names = (value(9) or value(2) or value(1) for value in part.each(5))
            text = ", ".join(names) if kind in _CODED else part.text(5)
            label = _PARTS.get(part[3](1, 2)) or part[3](2) or part[3](5)
            if text.strip() and label and label not in (last, title) and not _is_markup(text):
                yield from ("", f"{label}: {text}")
            else:
                yield text
            last = label if text.strip() else last


def _embedded(parts: Sequence[Segment]) -> Iterator[Json]:
    documents: list[tuple[str, list[str]]] = []
    for obx in parts:
        kind, encoding = _content_type(obx) or "", obx[5](4).lower()
        if encoding in ("base64", "hex"):
            data = "".join(value(5) for value in obx.each(5))
            with suppress(ValueError):
                data = base64.b64encode(bytes.fromhex(data)).decode() if encoding == "hex" else data
        else:
            data = _encoded("\n".join(value.text(5) for value in obx.each(5)))
        # A long PDF may be cut into several segments.
        goes_on = kind == _FORMATS["pdf"] and not data.startswith(_PDF_START)
        if goes_on and documents and documents[-1][0] == kind:
            documents[-1][1].append(data)
        elif data:
            documents.append((kind, [data]))
    return ({"contentType": kind, "data": "".join(data)} for kind, data in documents)


def _content_type(obx: Segment) -> str | None:
    """None for an image or a sound."""
    kind, subtype = obx[5](2).lower(), obx[5](3).lower()
    said = f"{kind} {subtype}"
    if obx[5](5).startswith(_PDF_START):
        return _FORMATS["pdf"]
    if known := next((value for name, value in _FORMATS.items() if name in said), None):
        return known
    return "text/plain" if kind in ("text", "tx", "ft") or "plain" in said else None


def _type_of(text: str) -> str:
    """Some senders put a whole RTF or HTML document in text fields."""
    if text.startswith("{\\rtf"):
        return _FORMATS["rtf"]
    return f"text/{'html' if _is_markup(text) else 'plain'}; charset=utf-8"


def _is_markup(text: str) -> bool:
    return text.lstrip()[:14].lower().startswith(("{\\rtf", "<html", "<!doctype html", "<div"))


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
