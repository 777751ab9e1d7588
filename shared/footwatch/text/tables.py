"""A table's rows become questions with their answers, as a form has them."""

import re
from collections.abc import Iterator

from footwatch.text.places import SIDES, find_places
from footwatch.text.words import split_words

_HAS_CELLS = re.compile(r"[\t|]|   ")
_BETWEEN_CELLS = re.compile(r"[\t|]| {3,}")
_SIDE_LETTERS = {"l": "Left", "r": "Right"}
_LONGEST_LABEL = 6  # words


def as_forms(text: str) -> str:
    """Under a header of "Left" and "Right", each row is written once for each side."""
    return "\n".join(_lines(text.split("\n"))) if _HAS_CELLS.search(text) else text


def _lines(lines: list[str]) -> Iterator[str]:
    columns: list[str] = []
    for line in lines:
        label, *answers = [c for cell in _BETWEEN_CELLS.split(line) if (c := cell.strip())] or [""]
        if not answers or len(label.split()) > _LONGEST_LABEL or label[-1] in ".,;":
            # A rule may lie under the header.
            columns = [] if any(map(str.isalpha, line)) else columns
            yield line
        elif len(sides := [c for c in (label, *answers) if _is_side(c)]) == 2 >= len(answers):
            columns = sides
        elif len(answers) == len(columns):
            for column, answer in zip(columns, answers, strict=True):
                yield f"{_SIDE_LETTERS.get(column.lower(), column)} {label.rstrip(':')}: {answer}"
        else:
            yield ": ".join(cell.rstrip(":") for cell in (label, *answers))


def _is_side(cell: str) -> bool:
    """Whether the whole of it is a side, or a part with its side."""
    words = split_words(cell.rstrip(":"))
    places = find_places(words) if len(words) <= _LONGEST_LABEL else []
    whole = any((place.start, place.end) == (0, len(words)) for place in places)
    return cell.lower() in _SIDE_LETTERS or (whole and bool(places[0].tags & SIDES))
