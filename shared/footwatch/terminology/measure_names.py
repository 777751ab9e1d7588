"""Which measure a name such as "L toe pressure (mmHg)" stands for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from footwatch.terminology.concepts import one_line
from footwatch.terminology.measures import Measure, plain_unit

LONGEST_NAME = 120
_WORD = re.compile(r"[^\W_]+|[%#<>]")
_LAST_WORD = re.compile(r"[ (\[,]+(?:in )?((?:mm )?[^ ,]{1,20}?)[)\]]?$")
_SNOMED_TAG = re.compile(r"\((observable entity|procedure|finding)\)$")
_SIDES: dict[str, Literal["left", "right"]] = {
    **dict.fromkeys(("left", "lt", "l", "lle"), "left"),
    **dict.fromkeys(("right", "rt", "r", "rle"), "right"),
}


@dataclass(frozen=True)
class Match:
    """The measure that an Observation's code stands for, and what its name adds."""

    measure: str
    by_name: bool = False
    side: Literal["left", "right"] | None = None
    unit: str | None = None
    needs_unit: bool = False
    # A name says less than a code, so a value must also be usual for blood, and not for urine.
    low: float = float("-inf")
    high: float = float("inf")


class MeasureNames:
    """A name is read only if every word in it is accounted for."""

    def __init__(self, data: Mapping[str, Any], measures: Mapping[str, Measure]) -> None:
        self._anywhere = one_line(data["anywhere"])
        self._entries: Mapping[str, Mapping[str, Any]] = data["measures"]
        self._measures = measures

    def narrowed(self, coded: str, text: str) -> Match | None:
        """The coded measure as taken at the foot, if the text says so: a toe's systolic."""
        narrower = [name for name, entry in self._entries.items() if entry.get("narrows") == coded]
        match = self.read(text) if narrower else None
        return match if match and match.measure in narrower else None

    def lacks_codes(self, name: str) -> bool:
        """Whether LOINC has codes for it that the tables may not hold."""
        return self._entries[name].get("lacks_codes") == "true"

    def read(self, text: str) -> Match | None:
        if len(text) > LONGEST_NAME:
            return None
        text = _SNOMED_TAG.sub("", text.lower()).strip()
        words = _spaced(text)
        for name, called in self._called:
            if not called.search(words):
                continue
            if match := self._whole(name, called, text):
                return match
            quantity, end = self._measures[name].quantity, _LAST_WORD.search(text)
            if (
                quantity
                and end
                and plain_unit(end[1]) in quantity.conversions
                and (match := self._whole(name, called, text[: end.start()]))
            ):
                return replace(match, unit=end[1])
        return None

    def _whole(self, name: str, called: re.Pattern[str], text: str) -> Match | None:
        entry = self._entries[name]
        others = rf"\b(?:{one_line(entry.get('with', '(?!)'))}|{self._anywhere})\b"
        rest, times = called.subn(" ", _spaced(text))
        left_over = re.sub(others, " ", rest).split()
        sides = {_SIDES.get(word) for word in left_over}
        if not times or None in sides or len(sides) > (entry.get("sided") == "true"):
            return None
        low, high = map(float, entry.get("range", ("-inf", "inf")))
        needs_unit = entry.get("needs_unit") == "true"
        return Match(name, True, next(iter(sides), None), entry.get("unit"), needs_unit, low, high)

    @cached_property
    def _called(self) -> list[tuple[str, re.Pattern[str]]]:
        return [
            (name, re.compile(rf"\b(?:{one_line(entry['called'])})\b"))
            for name, entry in self._entries.items()
        ]


def _spaced(text: str) -> str:
    return " ".join(_WORD.findall(text))
