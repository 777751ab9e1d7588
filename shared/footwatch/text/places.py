"""The places on the body that words name."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from footwatch.chart.body_sites import site_from_tags
from footwatch.chart.facts import BodySite
from footwatch.text.vocabulary import PLACES, Term
from footwatch.text.words import is_number, split_words, word_at

SIDES = frozenset({"left", "right", "both"})
FOOT = frozenset({"foot", "toe", "forefoot", "midfoot", "heel"})
_PARTS = FOOT | {"limb", "elsewhere", "organ"}
_LONGEST_TEXT = 500
_ORDINALS = {
    word: number
    for number, words in enumerate(
        ("first 1st great big", "second 2nd", "third 3rd", "fourth 4th", "fifth 5th"), 1
    )
    for word in words.split()
}
_NUMERALS = {str(number): number for number in range(1, 6)} | {"ii": 2, "iii": 3, "iv": 4}
_BETWEEN_NUMBERS = {",", "and", "&", "/", "+", "#", "or"}
_RANGE = {"-", "to", "through"}
_UNITS = {"cm", "mm", "x", "\u00d7", "days", "day", "d", "weeks", "week", "wks", "wk", "months"}
_UNITS |= {"years", "hours", "hrs", "views", "view", "v", "times", "%", "+", "out", "antibiotics"}
# The words that may lie inside the name of one place.
_INSIDE = {
    *("of", "the", "his", "her", "their", "my", "(", ")", "#", "aspect", "surface", "side"),
    *("sided", "distal", "proximal", "middle", "dorsal", "dorsum", "posterior", "anterior"),
    *("head", "base", "shaft", "tip", "joint", "bone", "area", "region", "border", "lower"),
    *("diabetic", "sub", "amputation", "great", "lesser", "pad", "apex"),
}


class Place(NamedTuple):
    """One place, such as "the plantar aspect of the left hallux", or a side on its own."""

    start: int
    end: int
    tags: frozenset[str]

    @property
    def site(self) -> BodySite:
        return site_in_words(self.tags)

    @property
    def is_side(self) -> bool:
        return self.tags.isdisjoint(_PARTS)


@lru_cache(maxsize=2_000)
def site_in_words(tags: frozenset[str]) -> BodySite:
    """As `site_from_tags`, but an organ is not the foot, and any part of a leg is on the leg."""
    site = site_from_tags({*tags, "elsewhere"} if "organ" in tags else {*tags})
    if "unsure" in tags and not tags.isdisjoint({"not_leg", "organ"}):
        return BodySite(site.side, False)
    return replace(site, on_leg="limb" in tags and not {"organ", "not_leg"} & tags)


def place_tags(texts: Iterable[str]) -> list[str]:
    """The names, among the terminology's `sites`, of the places in these short texts."""
    return [tag for text in texts for tag in _tags(text[:_LONGEST_TEXT])]


@lru_cache(maxsize=20_000)
def _tags(text: str) -> frozenset[str]:
    return joined_tags(find_places(split_words(text)))


def joined_tags(places: list[Place]) -> frozenset[str]:
    """All of these as one. A digit or a stump beside another part of the body is not a foot's."""
    if any(place.tags & {"elsewhere", "organ"} and "limb" not in place.tags for place in places):
        places = [
            p._replace(tags=p.tags & (SIDES | {"elsewhere", "organ", "not_leg"}))
            if "unsure" in p.tags
            else p
            for p in places
        ]
    return frozenset(tag for place in places for tag in place.tags)


def find_places(words: list[str]) -> list[Place]:
    terms = [n for term in PLACES.find(words) if (n := _numbered(words, term))]
    places: list[Place] = []
    for index, term in enumerate(terms):
        if "letter" in term.tags and not _is_side(words, terms, index):
            continue
        if places and _continues(words, places[-1], term, terms[index + 1 : index + 2]):
            last = places.pop()
            tags = last.tags | term.tags
            if any(one.tags & FOOT and "unsure" not in one.tags for one in (last, term)):
                tags -= {"unsure"}
            places.append(Place(last.start, term.end, tags))
        else:
            places.append(Place(*term))
    return [place for place in places if place.tags & (_PARTS | SIDES)]


def _continues(words: list[str], place: Place, term: Term, following: list[Term]) -> bool:
    between = words[place.end : term.start]
    if place.tags & SIDES and term.tags & SIDES and place.tags & SIDES != term.tags & SIDES:
        return False
    if term.tags & SIDES and not term.tags & _PARTS and "of" not in between:
        # A side belongs to the place after it, if there is one: "foot, left hand".
        if following and _adjoins(words, term.end, following[0].start):
            return not between and bool(place.tags & FOOT and following[0].tags & FOOT)
        return between in ([], [","], ["("], ["-"], ["on"], ["on", "the"], ["#", "views"])
    if "of" not in between and {"organ", "not_leg"} & term.tags and place.tags & FOOT:
        return "unsure" in place.tags
    if between[:1] == ["on"] and place.tags & FOOT and "foot" in term.tags:
        between = between[1:]
    return len(between) <= 5 and _INSIDE.issuperset(between)


def _adjoins(words: list[str], end: int, start: int) -> bool:
    return start - end <= 3 and all(w in _INSIDE - {"of"} or w == "." for w in words[end:start])


def _is_side(words: list[str], terms: list[Term], index: int) -> bool:
    letter = terms[index]
    before, after = word_at(words, letter.start - 1), word_at(words, letter.end)
    if before == "/" and word_at(words, letter.start - 2) in {"mmol", "mg", "g", "u", "umol"}:
        return False
    if index + 1 < len(terms) and _adjoins(words, letter.end, terms[index + 1].start):
        return True
    follows = index > 0 and letter.start - terms[index - 1].end <= 1
    bracketed = (before, after) == ("(", ")")
    return (
        bracketed or (follows and not is_number(after)) or before in {"on", "the"} or after == ":"
    )


def _numbered(words: list[str], term: Term) -> Term | None:
    """Takes in the numbers of "2nd and 3rd toes", "digits 2-4" and "1st MTH"."""
    tags = term.tags
    if not (tags & {"toe", "metatarsal"}) or tags & {"toe_5", "toe_1"}:
        return term
    start, end = term.start, term.end
    skip = word_at(words, start - 1) in {"distal", "proximal", "middle", "left", "right", "l", "r"}
    numbers, count = _numbers(words[max(start - skip - 9, 0) : start - skip][::-1], _ORDINALS)
    if numbers:
        start -= count + skip
        side = words[term.start - 1][0] if skip else ""
        tags |= {"l": {"left"}, "r": {"right"}}.get(side, set())
    else:
        numbers, count = _numbers(words[end : end + 10], _NUMERALS)
        after = words[end + count : end + count + 2]
        timed = words[end + 1 : end + 3] in (["/", "7"], ["/", "52"], ["/", "12"], ["/", "10"])
        if timed or (after and after[0] in _UNITS):
            numbers, count = set(), 0
        end += count
    if not numbers and tags & {"numbered", "ray"}:
        return term if word_at(words, end) in {"amputation", "resection", "amp"} else None
    name = "toe" if "toe" in tags else "point_metatarsal"
    return Term(start, end, tags | {f"{name}_{number}" for number in numbers})


def _numbers(words: list[str], names: dict[str, int]) -> tuple[set[int], int]:
    """The numbers that these words begin with, and how many words they take."""
    found: list[int] = []
    count = 0
    for index, word in enumerate(words):
        if number := names.get(word):
            if found and words[index - 1] in _RANGE:
                found += range(min(found[-1], number), max(found[-1], number))
            found.append(number)
            count = index + 1
        elif word != "#" and not (found and word in _BETWEEN_NUMBERS | _RANGE):
            break
    return set(found), count
