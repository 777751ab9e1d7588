"""ICD-10's editions. The tables are written in ICD-10-CM, and the others are turned into it.

A code that only one edition has, such as WHO's R02, is simply in the tables. This is for the
marks that are written around a code, and for the codes that editions give different meanings.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from footwatch.terminology.concepts import Code, code_pattern

# The order in which they are tried, where neither the system nor the code's name decides.
EDITIONS = ("who", "cm", "am", "ca", "gm")
_CODE = re.compile(r"(?<![A-Z\d])[A-Z]\d[A-Z\d]{1,6}")
# The UK fills a short code with X, and may write a dagger as D and an asterisk as A.
_UK_FORM = re.compile(r"([A-Z]\d\d)(?:X-?|(\d\d?))[DA]?")
# Germany adds how sure the diagnosis is, and the side.
_GERMAN_FORM = re.compile(r"([A-Z]\d{2,4})[-†*+!\s]*([GVAZ]?)\s*([LRB]?)\s*([GVAZ]?)")
_SIDES = {"L": "left", "R": "right", "B": "both"}
_EXCLUDED_OR_PAST = ("A", "Z")


@dataclass(frozen=True)
class Edition:
    name: str
    # False for a system that senders use for any edition, so that a code's name can overrule it.
    certain: bool = True


class Editions:
    def __init__(
        self, data: Mapping[str, Any], meaning: Callable[[list[Code]], Collection[str]]
    ) -> None:
        """`meaning` gives the concepts and sites of ICD-10-CM codes."""
        self._data = data
        self._meaning = meaning

    def read(self, sent: str, name: str, edition: Edition) -> list[Code]:
        """Codes for the tables: none for an excluded diagnosis, two for a dagger and asterisk."""
        text, sides = sent.replace(".", "").upper(), []
        if not text[:1].isalpha():
            return [("icd10", text)]  # ICD-10-PCS
        # A last A means other things elsewhere: E11.A is diabetes in remission.
        marked = edition.name == "gm" or " " in text or not text.endswith("A")
        if marked and (german := _GERMAN_FORM.fullmatch(text)):
            text, before, side, after = german.groups()
            if (before or after) in _EXCLUDED_OR_PAST:
                return []
            sides = [("footwatch", _SIDES[side])] if side else []
        plain = [_unmarked(code) for code in _CODE.findall(text)]
        return [code for each in plain for code in self._as_cm(each, name, edition)] + sides

    def _as_cm(self, code: str, name: str, edition: Edition) -> list[Code]:
        meanings = next((row for pattern, row in self._rows if pattern.fullmatch(code)), None)
        if meanings is None:
            return [("icd10", code)]
        choices = {
            each: [_written(word, code) for word in meanings[each].split()]
            for each in (edition.name, *EDITIONS)
            if each in meanings
        }
        if edition.certain and edition.name in choices:
            return choices[edition.name]
        return min(choices.values(), key=lambda codes: self._disagreements(codes, name))

    def _disagreements(self, codes: list[Code], name: str) -> int:
        """How many of the things that the name says are missing from this reading."""
        meant = self._meaning(codes)
        return sum(
            (concept in meant) == denied
            for concept, denied, words in self._cues
            if words.search(name)
        )

    @cached_property
    def _rows(self) -> list[tuple[re.Pattern[str], dict[str, str]]]:
        return [
            (
                re.compile(code_pattern(codes.split())),
                {each: meaning for names, meaning in row.items() for each in names.split()},
            )
            for codes, row in self._data["differences"].items()
        ]

    @cached_property
    def _cues(self) -> list[tuple[str, bool, re.Pattern[str]]]:
        return [
            (concept.removeprefix("no "), concept.startswith("no "), re.compile(words, re.I))
            for concept, words in self._data["cues"].items()
        ]


def _unmarked(code: str) -> str:
    uk = _UK_FORM.fullmatch(code)
    return uk[1] + (uk[2] or "") if uk else code


def _written(word: str, sent: str) -> Code:
    if word == "same":
        return "icd10", sent
    if word.islower():
        return "footwatch", word
    return "icd10", word.replace("E1x", sent[:3]).replace(".", "")
