"""Finds the phrases of a file in `data`, in time linear in the text.

A file maps tags to phrases. A key is one or more tags, and its phrases are parted by commas.
`(a|b)` is a choice, `[a|b]` is a choice that may be left out, and `#` is any number. Case and
hyphens do not matter. A phrase that is under several keys has the tags of them all. Where phrases
overlap, the first and longest wins, so one under `ignore` hides the shorter ones in it. A key such
as `$kin` names a part that several phrases of its file share.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cache, cached_property
from string import Template
from typing import NamedTuple

from footwatch.text.words import is_number, read_data, split_words

_INNERMOST = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")
_MARKS = re.compile(r"[(\[]|[)\]]|\s+")

# A phrase is a row of parts, and a part is the runs of words that may stand in its place.
_Part = frozenset[tuple[str, ...]]
_Phrase = tuple[_Part, ...]


class Term(NamedTuple):
    """A phrase that was found, from the word at `start` up to the word at `end`."""

    start: int
    end: int
    tags: frozenset[str]


class _Node:
    """The phrases that begin with the same words. Choices multiply, so it grows only when asked."""

    def __init__(self, rests: Iterable[tuple[_Phrase, frozenset[str]]]) -> None:
        self._rests = list(rests)
        ended = (tags for rest, tags in self._rests if all(() in part for part in rest))
        self.tags = frozenset().union(*ended)

    @cached_property
    def following(self) -> dict[str, "_Node"]:
        after = defaultdict(set)
        for phrase, tags in self._rests:
            for word, rest in _first_words(phrase):
                after[word].add((rest, tags))
        return {word: _Node(rests) for word, rests in after.items()}


def _first_words(phrase: _Phrase) -> Iterator[tuple[str, _Phrase]]:
    for index, part in enumerate(phrase):
        for words in filter(None, part):
            yield words[0], (frozenset({words[1:]}), *phrase[index + 1 :])
        if () not in part:
            return


def _parts(phrase: str) -> Iterator[_Part]:
    """It is cut at each space outside brackets."""
    start = depth = 0
    for mark in _MARKS.finditer(f"{phrase} "):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if not depth and mark[0].isspace():
            yield _part(phrase[start : mark.start()])
            start = mark.end()


@cache
def _part(written: str) -> _Part:
    return frozenset(tuple(split_words(one)) for one in _expanded(written))


def _expanded(part: str) -> Iterator[str]:
    if not (choice := _INNERMOST.search(part)):
        yield part
        return
    for one in (choice[1] or f"{choice[2]}|").split("|"):
        yield from _expanded(part[: choice.start()] + one + part[choice.end() :])


def _entries(file: str) -> dict[str, str]:
    entries = read_data(file)
    parts = {key[1:]: entries.pop(key) for key in list(entries) if key.startswith("$")}
    return {tags: Template(listed).substitute(parts) for tags, listed in entries.items()}


class Vocabulary:
    def __init__(self, *files: str) -> None:
        self.files = files

    @cached_property
    def _phrases(self) -> list[tuple[_Phrase, frozenset[str]]]:
        return [
            (tuple(_parts(phrase.strip())), frozenset(tags.split()))
            for file in self.files
            for tags, listed in _entries(file).items()
            for phrase in listed.split(",")
        ]

    @cached_property
    def _first(self) -> dict[str, _Node]:
        return _Node(self._phrases).following

    def key_words(self, wanted: Set[str]) -> set[str]:
        """Long words, one of which is in any text that has a phrase with one of these tags."""
        found: set[str] = set()
        for phrase in (phrase for phrase, tags in self._phrases if tags & wanted):
            needed = [{max(run, key=len) for run in part} for part in phrase if () not in part]
            found |= max(needed, key=lambda words: (words <= found, min(map(len, words))))
        return found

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
