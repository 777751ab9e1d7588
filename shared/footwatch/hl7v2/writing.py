"""Writing segments, so that no text can be taken for a delimiter."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache

# The field separator, and then MSH-2.
USUAL_MARKS = "|^~\\&"
# In MSH-3, and beside an alert's id, so that the gateway knows a message that has come back.
APPLICATION = "FOOTWATCH"


def escaped(text: str, marks: str = USUAL_MARKS) -> str:
    """On one line. A control character, which could end the segment or the frame, is a space."""
    return text.translate(_escapes(marks))


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y%m%d%H%M%S%z")


def segment(name: str, fields: Mapping[int, str], marks: str = USUAL_MARKS) -> str:
    """`fields` are by number, and already escaped. A header's first two are added."""
    first, opening = (3, [name, marks[1:]]) if name in ("MSH", "BHS", "FHS") else (1, [name])
    values: Iterable[str] = (fields.get(n, "") for n in range(first, max(fields) + 1))
    return marks[0].join([*opening, *values]).rstrip(marks[0]) + "\r"


@lru_cache(maxsize=16)
def _escapes(marks: str) -> dict[int, str]:
    controls = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029], " ")
    pairs = zip("FSRET", marks, strict=False)
    return controls | {ord(mark): f"{marks[3]}{code}{marks[3]}" for code, mark in pairs}
