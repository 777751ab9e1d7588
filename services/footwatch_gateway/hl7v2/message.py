"""One message's segments and fields."""

import re
from collections.abc import Iterator
from typing import Any

import hl7

from footwatch_gateway.hl7v2.splitting import MOST_FIELDS, Lines
from footwatch_gateway.parsing.characters import REPLACEMENT
from footwatch_gateway.parsing.documents import Refused

_EXACT: dict[str, tuple[int, ...]] = {"PID": (2, 3), "MRG": (1, 4)}
_EXACT |= dict.fromkeys(["OBX", "DG1", "PRB", "PR1"], (3,))
_HEADER = re.compile(r"(?:MSH|FHS|BHS)([^\w\s])([^\w\s]{4,5}?)\1")
# With ! for the message's escape character. One character may be spread over several hex escapes.
_HEX = r"(?:!X(?:[0-9A-Fa-f]{2})++!)++"
_ESCAPE = _HEX + r"|!([^!]{1,40})!"
_FORMATTING = _HEX + r"|!([FSRETHN]|\.[a-z]{2} ?[-+]?\d{0,3})!"
_CONTROLS = dict.fromkeys(range(0x20), " ")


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
    def __init__(self, sent: Lines) -> None:
        """Raises Refused."""
        lines, self._codec = sent.text, sent.codec
        header = _HEADER.match(lines[0]) if lines else None
        if not header or len(set(marks := header[1] + header[2])) < len(marks):
            raise Refused("the message does not start with an MSH segment, as MSH|^~\\&|")
        text = "\r".join(lines)
        if len(lines) + sum(map(text.count, marks)) > MOST_FIELDS:
            raise Refused(f"the message has over {MOST_FIELDS:,} fields")
        self.marks = marks
        self._escaped = dict(zip("FSRET", marks, strict=False))
        self._escape = re.compile(_ESCAPE.replace("!", re.escape(marks[3])))
        self._formatting = re.compile(_FORMATTING.replace("!", re.escape(marks[3])))
        self.segments = [Segment(parsed, self) for parsed in hl7.parse(text)]
        self.header = self.segments[0]
        self.absent = Segment([], self)
        for segment in self.segments if REPLACEMENT in text else ():
            if field := _spoilt(segment):
                raise Refused(
                    f"{field} is not {sent.codec} text; "
                    "name its character set in MSH-18, or in the source's hl7v2.encoding"
                )

    def unescape(self, text: str) -> str:
        # The library's own would log the text of a field that it cannot read.
        return self._escape.sub(self._unescaped, text)

    def as_text(self, text: str) -> str:
        """With its line breaks. A delimiter that the sender did not escape stays as it is."""
        if text == '""' or text.startswith("{\\rtf"):
            return text.strip('"')
        return self._formatting.sub(self._formatted, text)

    def _unescaped(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return self._from_hex(match[0]).translate(_CONTROLS)
        return self._escaped.get(match[1], " ")

    def _formatted(self, match: re.Match[str]) -> str:
        if (code := match[1]) is None:
            return self._from_hex(match[0]).replace("\x00", "")
        if code.startswith("."):
            return "\n" if code.startswith((".br", ".sp", ".ce")) else " "
        return self._escaped.get(code, "")

    def _from_hex(self, escapes: str) -> str:
        content = bytes.fromhex(escapes.replace(self.marks[3], "").replace("X", ""))
        try:
            return content.decode(self._codec)
        except UnicodeDecodeError:
            # Senders that name no character set write \XB0\ for a degree sign.
            return content.decode("latin-1")


def _spoilt(segment: Segment) -> str | None:
    """A record number, code, number or unit with a bad character. A name or note can spare one."""
    fields = _EXACT.get(segment.name, ())
    if segment.name == "OBX" and segment[2]().upper() in ("NM", "SN"):
        fields += (5, 6)
    return next((f"{segment.name}-{n}" for n in fields if REPLACEMENT in segment[n]()), None)
