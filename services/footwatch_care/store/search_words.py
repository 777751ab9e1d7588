"""The words that a patient is found by, and the ways to read what was typed. No I/O."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

# Chinese and Japanese put no space in a name, so each of their characters is a word.
_WORD = re.compile(r"[\u2e80-\U0010ffff]|[^\W_\u2e80-\U0010ffff]+")
_NUMBER = re.compile(r"[0-9]+")
_WITHIN_A_WORD = re.compile(r"[^\w\s,;]|[\u02b9-\u02bf]|(?<=[0-9])[\W_]+(?=[0-9])")
# Unicode gives ø, ł and æ no decomposition, but their names say what they are made from.
_LATIN = re.compile(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS |OPEN )?([A-Z]{1,2})(?: WITH .*)?")
_OWN_LETTERS = {"ð": "d", "þ": "th", "ŋ": "n", "ə": "e"}
# How passports write them.
_SPELLED_OUT = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
_MOST_TYPED, _MOST_JOINED, _LONGEST_WORD = 8, 4, 100
# Such as the "van" and the "der" of van der Berg.
_LONGEST_PARTICLE = 3


# It is called for the old assessment and then the new, which nearly always has the same words.
@lru_cache(maxsize=1)
def words_for(name: str, record_number: str, patient_id: str, others: tuple[str, ...]) -> list[str]:
    """`others` are their other identifiers, and the numbers and ids of merged records."""
    found = {*split(f"{record_number} {patient_id}")}
    for spelling in _spellings(name):
        found.update(_name_words(spelling))
    for number in (record_number, *_NUMBER.findall(record_number), *others):
        # So that 4711 finds MRN004711, a number is also kept without its letters and zeros.
        whole = "".join(split(number))
        digits = whole.lstrip("abcdefghijklmnopqrstuvwxyz")
        found |= {whole, digits, digits.lstrip("0")}
    return sorted({word[:_LONGEST_WORD] for word in found if word})


def readings(typed: str) -> list[list[str]]:
    """Lists of words, any one of which may match: O'Brien and 943 476 are one word or several."""
    words = split(typed)
    found = [words, split(_WITHIN_A_WORD.sub("", typed))]
    if _NUMBER.search(whole := "".join(words)):
        found.append([whole[:_LONGEST_WORD]])
    return [list(each) for each in dict.fromkeys(tuple(f[:_MOST_TYPED]) for f in found if f)]


def split(text: str) -> list[str]:
    """Without case or accents, so that "muller" finds Müller."""
    text = unicodedata.normalize("NFKD", text).casefold()
    if not text.isascii():
        text = "".join(map(_plain, text))
    return [word[:_LONGEST_WORD] for word in _WORD.findall(text)]


def _spellings(name: str) -> set[str]:
    """People spell out some letters and not others, as in Aastrom for Åström."""
    found = {unicodedata.normalize("NFC", name).casefold()}
    for letter, spelled in _SPELLED_OUT.items():
        found |= {spelling.replace(letter, spelled) for spelling in found}
    return found


def _name_words(name: str) -> Iterator[str]:
    """Each word, and each joined to those that people also write it together with."""
    parts = [split(part) for part in name.split()]
    for number, part in enumerate(parts):
        yield from part
        if "".join(part).isascii():
            yield from ("".join(part[n : n + _MOST_JOINED]) for n in range(len(part)))
            if number and len("".join(part)) <= _LONGEST_PARTICLE:
                yield "".join(w for later in parts[number : number + _MOST_JOINED] for w in later)


@cache
def _plain(letter: str) -> str:
    if unicodedata.combining(letter):
        return ""
    if "\u02b9" <= letter <= "\u02bf":  # Apostrophes that Unicode counts as letters.
        return "'"
    named = _LATIN.fullmatch(unicodedata.name(letter, ""))
    return named[1].lower() if named else _OWN_LETTERS.get(letter, letter)
