"""Tables that say which concepts a code, or a piece of text, stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

SYSTEMS = ("loinc", "snomed", "icd10", "icd9", "cpt", "rxnorm", "atc", "opcs4", "footwatch")
_BY_PREFIX = {"icd10", "icd9", "atc", "opcs4"}
_DIABETES_BLOCKS = "E(?:0[89]|1[0-4])"
_NOT_A_SEQUELA = "(?!.*S$)"
_LONGEST_TEXT = 500

# A code system's short name (or its URI, where it has none) and a code in it.
Code = tuple[str, str]


def _pattern(system: str, entries: object) -> re.Pattern[str]:
    listed = map(str, entries) if isinstance(entries, list) else str(entries).split()
    choices = "|".join(listed).replace(".", "").replace("?", ".")
    choices = choices.replace("E1x", _DIABETES_BLOCKS).replace("~", _NOT_A_SEQUELA)
    return re.compile(f"(?:{choices})" + ("" if system in _BY_PREFIX else "$"))


class ConceptTable:
    """Concept names, in the order of the data file, by code and by words."""

    def __init__(self, entries: Mapping[str, Mapping[str, object]]) -> None:
        self.names = tuple(entries)
        self._patterns: dict[str, list[tuple[str, re.Pattern[str]]]] = defaultdict(list)
        self._words: list[tuple[str, re.Pattern[str]]] = []
        self._exact: dict[Code, list[str]] = {("footwatch", name): [name] for name in entries}
        for name, entry in entries.items():
            for system in entry.keys() & SYSTEMS:
                self._patterns[system].append((name, _pattern(system, entry[system])))
            if "words" in entry:
                self._words.append((name, re.compile(str(entry["words"]), re.IGNORECASE)))
        self._by_code = lru_cache(maxsize=20_000)(self._look_up)
        self._by_text = lru_cache(maxsize=20_000)(self._search)

    def add(self, code: Code, name: str) -> None:
        self._exact.setdefault(code, []).append(name)
        self._by_code.cache_clear()

    def coded(self, codes: Iterable[Code]) -> list[str]:
        return [name for code in codes for name in self._by_code(code)]

    def worded(self, texts: Iterable[str]) -> list[str]:
        return [name for text in texts for name in self._by_text(text[:_LONGEST_TEXT])]

    def _look_up(self, code: Code) -> list[str]:
        system, value = code
        plain = value.replace(".", "").upper()
        patterns = self._patterns.get(system, ())
        return self._exact.get(code) or [name for name, regex in patterns if regex.match(plain)]

    def _search(self, text: str) -> list[str]:
        return [name for name, regex in self._words if regex.search(text.strip())]
