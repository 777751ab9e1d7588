"""Bytes become messages, each read in the character set that it names. No I/O."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from footwatch.hl7v2.charsets import declared_codec, wide_codec
from footwatch.hl7v2.framing import KEPT_SIZE
from footwatch_gateway.parsing.characters import REPLACEMENT

MOST_FIELDS = 100_000
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:MSH|FHS|BHS)[^\w\s]")
# No character set but the wide ones has a line's end inside a character.
_HEADER = rb"[\xef\xbb\xbf \t]*(MSH[^\r\n\x0b\x1c]{0,%d})" % KEPT_SIZE
_FIRST_HEADER, _LATER_HEADER = re.compile(_HEADER), re.compile(rb"[\r\n\x0b\x1c]" + _HEADER)
_LINE = re.compile(r"[^\r\n\x0b\x1c]+")
_BATCH_HEADERS = ("FHS", "BHS")
_AROUND_MESSAGES = (*_BATCH_HEADERS, "BTS", "FTS")


class Lines(NamedTuple):
    """One message's segments, and how they were encoded."""

    text: list[str]
    # For hex escapes too.
    codec: str
    # UTF-16 or UTF-32, if that is how it came.
    wide: str | None = None

    def encoded(self, answer: str) -> bytes:
        return answer.encode(self.wide or self.codec, "replace")


def is_hl7(content: bytes) -> bool:
    start = _narrowed(content[:KEPT_SIZE])[0] if wide_codec(content) else content
    return _OPENING.match(start) is not None


def count_messages(content: bytes) -> int:
    """At least as many as there are."""
    return content.count("MSH".encode(wide_codec(content) or "ascii"))


def split(content: bytes, encoding: str) -> Iterator[Lines]:
    """Each message of a frame, a batch or a file. There is at least one, which may be empty.

    `encoding` is for a message whose MSH-18 names nothing else. A byte-order mark outranks both.
    """
    content, wide = _narrowed(content)
    marked = "utf-8" if wide or content.startswith(BOM_UTF8) else None

    def read(start: int, end: int, header: re.Match[bytes] | None) -> Lines:
        codec = marked or (declared_codec(header[1]) if header else None) or encoding
        lines = (line for line in _lines(content[start:end], codec) if _is_of_message(line))
        # Too many are as good as one too many, for `Message` to refuse.
        return Lines(list(islice(lines, MOST_FIELDS + 1)), codec, wide)

    header = _FIRST_HEADER.match(content)
    start = header.start(1) if header else 0
    for following in _LATER_HEADER.finditer(content):
        if (lines := read(start, following.start(), header)).text:
            yield lines
        start, header = following.start(1), following
    yield read(start, len(content), header)


def batch_headers(content: bytes, encoding: str) -> list[Lines]:
    """The FHS and the BHS with which it opens, if it does."""
    start, wide = _narrowed(content[:KEPT_SIZE])
    codec = "utf-8" if wide else encoding
    lines = islice(_lines(start.removeprefix(BOM_UTF8), codec), len(_BATCH_HEADERS))
    found = takewhile(lambda line: line.startswith(_BATCH_HEADERS), lines)
    return [Lines([line], codec, wide) for line in found]


def _narrowed(content: bytes) -> tuple[bytes, str | None]:
    wide = wide_codec(content)
    return content.decode(wide, "replace").encode() if wide else content, wide


def _lines(content: bytes, codec: str) -> Iterator[str]:
    text = content.decode(codec, "replace").replace("\x00", REPLACEMENT)
    return filter(None, (match[0].lstrip("\ufeff \t") for match in _LINE.finditer(text)))


def _is_of_message(line: str) -> bool:
    return not line.startswith(_AROUND_MESSAGES)
