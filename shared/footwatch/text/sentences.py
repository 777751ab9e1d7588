"""Parts a text into sentences, and says which section each is in."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from footwatch.text.forms import legend_starts, ticked_words
from footwatch.text.places import Place, find_places
from footwatch.text.vocabulary import CUES, ILLNESSES, SECTIONS, Term
from footwatch.text.words import TICKED, UNTICKED, is_number, word_at, word_spans

# Longer runs are cut, which bounds the work that compares each word of a sentence with the others.
LONGEST_SENTENCE = 120
LONGEST_QUOTE = 300
SAME_LINE, NEW_LINE, NEW_PARAGRAPH = range(3)

_SHORT_FORMS = {"l", "r", "lt", "rt", "dr", "mr", "mrs", "vs", "approx", "e", "g", "i", "temp"}
_SHORT_FORMS |= {"poss", "prob", "prev", "susp", "bilat", "nec", "staph", "s"}
_ANSWERS = {"yes", "no", "y", "n", "none", "nil", "y/n", ":", "-", TICKED, UNTICKED}
_BULLETS = {"-", "*", "•", "·", "#", ">", TICKED, UNTICKED}
_JOINING = {"and", "or", "of", "the", "for", "with", "without", "to", "if", "in", "any", "is"}
_OFTEN_JOINING = {",", "no", "not", "left", "right", "a", "on", "denies", "has"}
_SPOUSES = {"she": "wife", "her": "wife", "he": "husband", "his": "husband"}
_WARNING = {"call", "ring", "phone", "contact", "notify", "return", "go", "come", "attend"}
_AFTER_WARNINGS = (["any", "of", "these"], ["if", "any", "of"])
_COMMA = frozenset({"comma"})
_OPENERS = {"presents", "presented", "presenting", "attends", "c/o", "p/w", "today", "now"}
_OPENERS |= {"examination", "exam"}


@dataclass
class Sentence:
    text: str  # the whole of the text that it is part of
    words: list[str]
    spans: list[tuple[int, int]]
    gap: int = NEW_PARAGRAPH  # what lies between it and the one before
    heading: str | None = None  # the kind of section that it opens
    section: str = "current"
    number: int = 0

    @cached_property
    def terms(self) -> list[Term]:
        return ILLNESSES.find(self.words)

    @cached_property
    def cues(self) -> list[Term]:
        commas = (i for i, word in enumerate(self.words) if word == ",")
        found = [*CUES.find(self.words), *_relatives_across_brackets(self.words)]
        return sorted([*found, *(Term(i, i + 1, _COMMA) for i in commas)])

    @cached_property
    def places(self) -> list[Place]:
        return find_places(self.words)

    @cached_property
    def _cue_starts(self) -> list[int]:
        return [cue.start for cue in self.cues]

    def tags(self, start: int = 0, end: int = LONGEST_SENTENCE) -> set[str]:
        """The tags of the cues that begin among these words."""
        starts = self._cue_starts
        within = self.cues[bisect_left(starts, start) : bisect_left(starts, end)]
        return set().union(*[cue.tags for cue in within])

    @property
    def is_numbered(self) -> bool:
        return _is_item(self.words) and self.words[0] not in _BULLETS

    def has(self, *tags: str) -> bool:
        return any(not term.tags.isdisjoint(tags) for term in self.terms)

    def quote(self, around: int) -> str:
        first, last = self.spans[0][0], self.spans[-1][1]
        start = max(first, min(self.spans[around][0] - LONGEST_QUOTE // 2, last - LONGEST_QUOTE))
        start = next(begin for begin, _ in self.spans if begin >= start)
        limit = start + LONGEST_QUOTE
        end = max((stop for _, stop in self.spans if start < stop <= limit), default=limit)
        words = " ".join(self.text[start:end].split()).lstrip(", ")
        return f"{'…' * (start > first)}{words}{'…' * (end < last)}"


def _relatives_across_brackets(words: list[str]) -> list[Term]:
    """As in "Dad (also diabetic) was admitted"."""
    if "(" not in words[:4] or ")" not in words[(start := words.index("(")) :]:
        return []
    width = words.index(")", start) + 1 - start
    cues = CUES.find(words[:start] + words[start + width :])
    cut = (cue for cue in cues if "relative" in cue.tags and cue.start < start < cue.end)
    return [cue._replace(end=cue.end + width) for cue in cut]


def split_sentences(text: str, words: list[str], section: str = "current") -> list[Sentence]:
    sentences = list(_cut(text, *_unwrapped(text, words, word_spans(text))))
    for sentence, start in zip(sentences, legend_starts([s.words for s in sentences]), strict=True):
        kept = ticked_words(sentence.words[:start])
        if len(kept) < len(sentence.words):
            sentence.words = [sentence.words[index] for index in kept]
            sentence.spans = [sentence.spans[index] for index in kept]
    _assign_sections(sentences, section)
    return sentences


def _unwrapped(
    text: str, words: list[str], spans: list[tuple[int, int]]
) -> tuple[list[str], list[tuple[int, int]]]:
    """Takes out the line breaks that only a margin put in."""
    margin = min(max(map(len, text.splitlines()), default=0), 80)
    dropped, start = set(), 0
    for index in (i for i, word in enumerate(words[:-1]) if word == "\n"):
        line, start = text[start : spans[index][0]].rstrip(), spans[index][1]
        last, after = word_at(words, index - 1), words[index + 1 : index + 6]
        following = text[slice(*spans[index + 1])]
        if "\n" in after:
            after = after[: after.index("\n")]
        if not line or not after or last in ".:!?" or ":" in after[:4] or _is_item(after):
            continue
        full = len(line) + len(following) >= margin - 8
        if (
            last in _JOINING
            or (following.islower() and following in {"or", "and", "of"})
            or (last in _OFTEN_JOINING and full and word_at(words, index - 2) not in ":?-")
            or (full and len(line) >= 40 and following.islower() and not text.islower())
            or (full and len(line) >= 60 and (following.islower() or line.isupper()))
        ):
            dropped.add(index)
    kept = [index for index in range(len(words)) if index not in dropped]
    return [words[index] for index in kept], [spans[index] for index in kept]


def _is_item(words: list[str]) -> bool:
    first = word_at(words, 0)
    return first in _BULLETS or (is_number(first) and word_at(words, 1) in {".", ")"})


def _ends(words: list[str], spans: list[tuple[int, int]], start: int, index: int) -> bool:
    word, before, after = words[index], word_at(words, index - 1), word_at(words, index + 1)
    if word == "?":  # "Any pus? Foot is red", but not "?OM" or "Ulcer? No"
        closes = index > start and spans[index - 1][1] == spans[index][0]
        spaced = bool(after) and spans[index + 1][0] > spans[index][1]
        return closes and spaced and after not in _ANSWERS and before != "?"
    numbering = index == start + 1 and is_number(before)
    return before not in _SHORT_FORMS and not numbering and after not in {".", ":"}


def _cut(text: str, words: list[str], spans: list[tuple[int, int]]) -> Iterator[Sentence]:
    headings = {term.start: term for term in SECTIONS.find(words)}
    start, gap, heading = 0, NEW_PARAGRAPH, None
    for index, word in enumerate([*words, "\n"]):
        opened = None
        if term := headings.get(index):
            opened = _heading(term, words, start, text[slice(*spans[index])], bool(heading))
        if opened or word == "\n" or index - start >= LONGEST_SENTENCE:
            end = index
        elif word in ".!?" and _ends(words, spans, start, index):
            end = index + 1
        else:
            start += index == start and word == ","
            continue
        if end > start:
            yield Sentence(text, words[start:end], spans[start:end], gap, heading)
            gap = SAME_LINE
        start, heading = end + (word == "\n"), opened
        gap = min(gap + (word == "\n"), NEW_PARAGRAPH)


def _heading(term: Term, words: list[str], start: int, typed: str, in_heading: bool) -> str | None:
    after, leads = word_at(words, term.end), not any(map(str.isalnum, words[start : term.start]))
    if leads:
        alone = after in {"\n", "-"} and word_at(words, start - 1) in {"", "\n"}
        found = after == ":" or alone or "bare" in term.tags
    else:  # in a report whose line breaks were lost
        room = in_heading or term.start - start > 3 or words[term.start - 1] in ",;:"
        found = after == ":" and typed[0].isupper() and (len(typed) > 1 or in_heading) and room
    return min(term.tags - {"bare"}) if found else None


def _assign_sections(sentences: list[Sentence], usual: str) -> None:
    section, inline, filled, finished = usual, False, False, False
    for number, sentence in enumerate(sentences):
        words = sentence.words
        introduces = words[-1:] == [":"]
        opens = sentence.heading
        if introduces and not opens and _introduces_aside(sentence):
            opens = "aside"
        if opens:
            alone = introduces or (len(words) < 5 and not {":", ",", "-"} & {*words[:-1]})
            # A request's details run on over lines until the report's own heading.
            long = alone or (opens == "question" and words[0] == "clinical")
            section, inline, filled = opens, not long, not alone
            # A list on the heading's own line ends with its full stop.
            listed = opens in {"past", "family"} and "," in words[words.count(":") + 3 :]
            finished = inline and (listed or opens == "remark")
        elif section != usual:
            runs_on = sentence.gap == SAME_LINE and not finished
            if (
                (filled and sentence.gap == NEW_PARAGRAPH)
                or (filled and section == "remark")
                or (inline and not runs_on and not _is_item(words))
                or (section in {"past", "family"} and _turns_to_now(sentence, inline))
            ):
                section = usual
            filled = True
        sentence.section = "aside" if section in {"family", "remark"} else section
        sentence.number = number
        if number and _is_still_of_a_spouse(sentences[number - 1], sentence):
            sentence.section = "aside"
        if words[:3] in _AFTER_WARNINGS:
            earlier = (sentences[index] for index in reversed(range(number)))
            for item in takewhile(lambda one: _is_item(one.words), earlier):
                item.section = "aside"


def _is_still_of_a_spouse(before: Sentence, sentence: Sentence) -> bool:
    """As in "Wife is in hospital with a foot ulcer. Her toes went black"."""
    spouse = _SPOUSES.get(word_at(sentence.words, 0))
    if not spouse or spouse not in before.words[:2]:
        return False
    return "relative" in before.tags(0, 2) and any(place.site.on_foot for place in before.places)


def _introduces_aside(sentence: Sentence) -> bool:
    """As "Come back if you notice:" does."""
    if not _WARNING.isdisjoint(sentence.words[:3]) and sentence.words[-2] in {"for", "with"}:
        return True
    return any({"advice", "denied"} & c.tags and {"wide", "long"} & c.tags for c in sentence.cues)


def _turns_to_now(sentence: Sentence, inline: bool) -> bool:
    """Whether a note has left the history behind without a heading to say so."""
    words = sentence.words
    if _is_item(words):
        return False
    if not _OPENERS.isdisjoint(words[:4]) or (words[-1:] == [":"] and sentence.places):
        return True
    describes = sentence.has("told", "fever") or {"is", "are", "looks"} & {*words}
    return inline and bool(describes or sentence.tags() & {"stop", "now", "lasting"})
