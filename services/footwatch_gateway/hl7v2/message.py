"""One message's segments, fields and times, and its acknowledgement."""

import re
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import hl7

from footwatch_gateway.parsing.characters import REPLACEMENT
from footwatch_gateway.parsing.documents import Refused

LARGEST_MESSAGE = 32 << 20
MOST_FIELDS = 100_000
START, END = b"\x0b", b"\x1c\r"
_MOST_ERRORS = 20
_EXACT: dict[str, tuple[int, ...]] = {"PID": (2, 3), "MRG": (1, 4)}
_EXACT |= dict.fromkeys(["OBX", "DG1", "PRB", "PR1"], (3,))
_HEADER = re.compile(r"MSH([^\w\s])([^\w\s]{4,5}?)\1")
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:MSH|FHS|BHS)[^\w\s]")
# With ! for the message's escape character.
_FORMATTING = r"!([FSRETHN]|X(?:[0-9A-Fa-f]{2}){1,20}|\.[a-z]{2} ?[-+]?\d{0,3})!"
_LINE = re.compile(r"[^\r\n\x0b\x1c]+")


def is_hl7(content: bytes) -> bool:
    return _OPENING.match(content) is not None


class Value:
    """One repetition of a field. `value(4, 2)` is component 4, subcomponent 2, or ''."""

    def __init__(self, parsed: Any, message: "Message") -> None:
        self._parsed, self._message = parsed, message

    def __call__(self, component: int = 1, subcomponent: int = 1) -> str:
        part = self._parsed
        for number in (component, subcomponent):
            parts = [part] if isinstance(part, str) else part
            part = parts[number - 1] if number <= len(parts) else ""
        # Two quotation marks are HL7's null.
        return "" if part == '""' else self._message.unescape(part.strip())

    def text(self, component: int) -> str:
        """A component as free text."""
        parts = [self._parsed] if isinstance(self._parsed, str) else self._parsed
        return self._message.as_text(str(parts[component - 1])) if component <= len(parts) else ""


class Segment:
    """`segment[3]` is the first repetition of field 3."""

    def __init__(self, parsed: Any, message: "Message") -> None:
        self._parsed, self._message = parsed, message
        self.name = str(parsed[0]) if parsed else ""

    def __getitem__(self, field: int) -> Value:
        return next(self.each(field), Value("", self._message))

    def each(self, field: int) -> Iterator[Value]:
        repetitions = self._parsed[field] if field < len(self._parsed) else ()
        return (Value(repetition, self._message) for repetition in repetitions)

    def raw(self, field: int) -> str:
        return str(self._parsed[field]) if field < len(self._parsed) else ""

    def text(self, field: int) -> str:
        """A field of free text, in which each repetition is a line."""
        repetitions = self._parsed[field] if field < len(self._parsed) else ()
        lines = [repetitions] if isinstance(repetitions, str) else repetitions
        return "\n".join(self._message.as_text(str(line)) for line in lines)


class Message:
    def __init__(self, lines: Sequence[str]) -> None:
        """Raises Refused."""
        header = _HEADER.match(lines[0]) if lines else None
        if not header or len(set(marks := header[1] + header[2])) < len(marks):
            raise Refused("the message does not start with an MSH segment, as MSH|^~\\&|")
        text = "\r".join(lines)
        if len(lines) + sum(map(text.count, marks)) > MOST_FIELDS:
            raise Refused(f"the message has over {MOST_FIELDS:,} fields")
        self._marks = marks
        self._escaped = dict(zip("FSRET", marks, strict=False))
        self._escape = re.compile("{0}([^{0}]{{1,40}}){0}".format(re.escape(marks[3])))
        self._formatting = re.compile(_FORMATTING.replace("!", re.escape(marks[3])))
        self.segments = [Segment(parsed, self) for parsed in hl7.parse(text)]
        self.header = self.segments[0]
        self.absent = Segment([], self)
        for segment in self.segments if REPLACEMENT in text else ():
            if field := _spoilt(segment):
                raise Refused(f"{field} is not text in the source's hl7v2.encoding; set that")

    def unescape(self, text: str) -> str:
        # The library's own would log the text of a field that it cannot read.
        return self._escape.sub(lambda match: self._escaped.get(match[1], " "), text)

    def as_text(self, text: str) -> str:
        """With its line breaks. A delimiter that the sender did not escape stays as it is."""
        if text == '""' or text.startswith("{\\rtf"):
            return text.strip('"')
        return self._formatting.sub(self._formatted, text)

    def _formatted(self, match: re.Match[str]) -> str:
        if (code := match[1]).startswith("X"):
            return bytes.fromhex(code[1:]).decode(errors="replace").replace("\x00", "")
        if code.startswith("."):
            return "\n" if code.startswith((".br", ".sp", ".ce")) else " "
        return self._escaped.get(code, "")

    def acknowledgement(self, code: str, errors: Sequence[str] = ()) -> str:
        """`code` is A (accepted), E (some of it was not) or R (rejected)."""
        sent, field, part = self.header, self._marks[0], self._marks[1]
        enhanced = sent[15]() in ("AL", "SU") and sent[16]() == "NE"
        texts = [self._as_field(error) for error in errors[:_MOST_ERRORS]]
        now = datetime.now(UTC).strftime("%Y%m%d%H%M%S%z")
        parties = [sent.raw(5) or "FOOTWATCH", sent.raw(6), sent.raw(3), sent.raw(4)]
        kind = part.join(["ACK", self._as_field(sent[9](2)), "ACK"])
        rest = [uuid.uuid4().hex[:20], sent.raw(11) or "P", sent.raw(12) or "2.5.1"]
        cause = part.join(["102", "Data type error", "HL70357"])
        segments = [
            ["MSH", self._marks[1:], *parties, now, "", kind, *rest],
            ["MSA", ("C" if enhanced else "A") + code, sent.raw(10), *texts[:1]],
            *(["ERR", "", "", cause, "E", "", "", "", text] for text in texts),
        ]
        return "".join(field.join(segment) + "\r" for segment in segments)

    def _as_field(self, text: str) -> str:
        escape = self._marks[3]
        codes = {ord(mark): f"{escape}{code}{escape}" for code, mark in self._escaped.items()}
        return "".join(filter(str.isprintable, text[:200])).translate(codes)


def _spoilt(segment: Segment) -> str | None:
    """A record number, code, number or unit with a bad character. A name or note can spare one."""
    fields = _EXACT.get(segment.name, ())
    if segment.name == "OBX" and segment[2]().upper() in ("NM", "SN"):
        fields += (5, 6)
    return next((f"{segment.name}-{n}" for n in fields if REPLACEMENT in segment[n]()), None)


def split(content: bytes, encoding: str) -> Iterator[list[str]]:
    """Each message's lines, from one message, a batch or a file of them. Raises Refused."""
    text = content.removeprefix(b"\xef\xbb\xbf").decode(encoding, "replace")
    text = text.replace("\x00", REPLACEMENT)
    lines: list[str] = []
    for match in _LINE.finditer(text):
        line = match[0].lstrip("\ufeff \t")
        if line.startswith("MSH") and lines:
            yield lines
            lines = []
        if line and not line.startswith(("FHS", "BHS", "BTS", "FTS")):
            lines.append(line)
        if len(lines) > MOST_FIELDS:
            raise Refused(f"the message has over {MOST_FIELDS:,} fields")
    yield lines
