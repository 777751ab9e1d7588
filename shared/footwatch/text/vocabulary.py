"""Finds the phrases of a file in `data`, in time linear in the text.

A file maps tags to phrases. A key is one or more tags, and its phrases are parted by commas.
`(a|b)` is a choice, `[a|b]` is a choice that may be left out, and `#` is any number. Case and
hyphens do not matter. A phrase that is under several keys has the tags of them all. Where phrases
overlap, the first and longest wins, so one under `ignore` hides the shorter ones in it. A key such
as `$kin` names a part that several phrases of its file share.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from string import Template
from typing import NamedTuple

from footwatch.text.words import is_number, read_data, split_words

_INNERMOST = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")


class Term(NamedTuple):
    """A phrase that was found, from the word at `start` up to the word at `end`."""

    start: int
    end: int
    tags: frozenset[str]


@dataclass(slots=True)
class _Node:
    following: dict[str, "_Node"] = field(default_factory=dict)
    tags: frozenset[str] = frozenset()


def _expanded(phrase: str) -> Iterator[str]:
    if not (choice := _INNERMOST.search(phrase)):
        yield phrase
        return
    for one in (choice[1] or f"{choice[2]}|").split("|"):
        yield from _expanded(phrase[: choice.start()] + one + phrase[choice.end() :])


def _entries(file: str) -> dict[str, str]:
    entries = read_data(file)
    parts = {key[1:]: entries.pop(key) for key in list(entries) if key.startswith("$")}
    return {tags: Template(listed).substitute(parts) for tags, listed in entries.items()}


class Vocabulary:
    def __init__(self, *files: str) -> None:
        self.files = files

    @cached_property
    def phrases(self) -> list[tuple[list[str], frozenset[str]]]:
        return [
            (split_words(phrase), frozenset(tags.split()))
            for file in self.files
            for tags, listed in _entries(file).items()
            for pattern in listed.split(",")
            for phrase in set(_expanded(pattern))
        ]

    @cached_property
    def _first(self) -> dict[str, _Node]:
        root = _Node()
        for words, tags in self.phrases:
            node = root
            for word in words:
                node = node.following.get(word) or node.following.setdefault(word, _Node())
            node.tags |= tags
        return root.following

    def find(self, words: list[str]) -> list[Term]:
        found, free, first, count = [], 0, self._first, len(words)
        for start in [i for i, word in enumerate(words) if word in first or "0" <= word < ":"]:
            index, following, tags = start, first, None
            while start >= free and index < count:
                word = words[index]
                if word not in following and "#" in following and is_number(word):
                    word = "#"
                if not (node := following.get(word)):
                    break
                index, following = index + 1, node.following
                if node.tags:
                    end, tags = index, node.tags
            if tags:
                free = end
                if "ignore" not in tags:
                    found.append(Term(start, end, tags))
        return found


CUES = Vocabulary("cues")
ILLNESSES = Vocabulary("illnesses", "grades")
PLACES = Vocabulary("places")
SECTIONS = Vocabulary("sections")
