"""Tables that say which concepts a code, or a piece of text, stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

SYSTEMS = ("loinc", "snomed", "icd10", "icd9", "cpt", "opcs4", "rxnorm", "atc", "name", "footwatch")
_BY_PREFIX = {"icd10", "icd9", "atc", "opcs4"}
_DIABETES_BLOCKS = "E(?:0[89]|1[0-4])"
_NOT_A_SEQUELA = "(?!.*S$)"
_WHOLE_CODE = re.compile(r"[\w-]+")
_LONGEST_TEXT = 500

# A code system's short name (or its URI, where it has none) and a code in it.
Code = tuple[str, str]


def code_pattern(entries: Iterable[str]) -> str:
    """A regular expression for codes as the data files write them."""
    choices = "|".join(entries).replace(".", "").replace("?", ".")
    return f"(?:{choices.replace('E1x', _DIABETES_BLOCKS).replace('~', _NOT_A_SEQUELA)})"


def _plain(code: Code) -> Code:
    return code[0], code[1].replace(".", "").upper()


class ConceptTable:
    """Concept names, in the order of the data file, by code and by words.

    Patterns are compiled when first used, since most commands use few of the tables.
    """

    def __init__(self, entries: Mapping[str, Mapping[str, object]]) -> None:
        self.names = tuple(entries)
        self._entries = entries
        self._own: dict[Code, list[str]] = {("footwatch", name): [name] for name in entries}
        self._listed: dict[Code, tuple[str, ...]] = {}
        self._patterns: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, entry in entries.items():
            for system in entry.keys() & SYSTEMS:
                self._list(name, system, entry[system])
        self._compiled = lru_cache(maxsize=len(SYSTEMS))(self._compile)
        self._by_code = lru_cache(maxsize=20_000)(self._look_up)
        self._by_text = lru_cache(maxsize=20_000)(self._search)

    def check(self) -> None:
        """Raises `re.error` for a pattern that cannot be compiled."""
        self.coded((system, "") for system in self._patterns)
        self.worded([""])

    def add(self, code: Code, name: str) -> None:
        """A site's own meaning for a code, which replaces the shipped one."""
        self._own.setdefault(code, []).append(name)
        self._by_code.cache_clear()

    def extend(self, name: str, codes: Iterable[Code]) -> None:
        """More whole codes for a concept, which keep their other meanings."""
        for code in map(_plain, codes):
            self._listed[code] = (*self._listed.get(code, ()), name)
        self._by_code.cache_clear()

    def coded(self, codes: Iterable[Code]) -> list[str]:
        return [name for code in codes for name in self._by_code(code)]

    def worded(self, texts: Iterable[str]) -> list[str]:
        return [name for text in texts for name in self._by_text(text[:_LONGEST_TEXT])]

    def _list(self, name: str, system: str, entries: object) -> None:
        patterns = []
        for entry in map(str, entries) if isinstance(entries, list) else str(entries).split():
            if system in _BY_PREFIX or not _WHOLE_CODE.fullmatch(entry):
                patterns.append(entry)
            else:
                self._listed[system, entry] = (*self._listed.get((system, entry), ()), name)
        if patterns:
            end = "" if system in _BY_PREFIX else "$"
            self._patterns[system].append((name, code_pattern(patterns) + end))

    def _compile(self, system: str) -> list[tuple[str, re.Pattern[str]]]:
        return [(name, re.compile(pattern)) for name, pattern in self._patterns[system]]

    @cached_property
    def _words(self) -> list[tuple[str, re.Pattern[str], re.Pattern[str]]]:
        return [
            (name, _words(entry["words"]), _words(entry.get("unless", r"\A(?!)")))
            for name, entry in self._entries.items()
            if "words" in entry
        ]

    def _look_up(self, code: Code) -> list[str]:
        if own := self._own.get(code):
            return own
        if code[0] == "name":
            return self.worded([code[1]])
        system, plain = key = _plain(code)
        found = set(self._listed.get(key, ()))
        if system in self._patterns:
            found.update(name for name, regex in self._compiled(system) if regex.match(plain))
        return [name for name in self.names if name in found] if found else []

    def _search(self, text: str) -> list[str]:
        text = text.strip()
        return [
            name
            for name, words, unless in self._words
            if words.search(text) and not unless.search(text)
        ]


def _words(pattern: object) -> re.Pattern[str]:
    return re.compile(one_line(pattern), re.IGNORECASE)


def one_line(pattern: object) -> str:
    """A long expression is a list in the data files, whose items are joined as they stand."""
    return "".join(map(one_line, pattern)) if isinstance(pattern, list) else str(pattern)
