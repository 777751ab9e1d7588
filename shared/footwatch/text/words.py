"""Text as a row of words and marks, each in one spelling."""

import re
from functools import lru_cache
from pathlib import Path

import yaml

TICKED, UNTICKED = "☑", "☐"

_WORD = re.compile(
    r"""
      [^\W\d_](?: /[^\W\d_](?![^\W\d_])                       # h/o, s/p
                | [^\W\d_]* (?:['\u2019][^\W\d_]+ | \(s\))? ) # a word
    | [0-9]+ (?:\.[0-9]+)? (?:(?:st|nd|rd|th)\b)?
    | \[\ {0,3}[x✓✔_]{0,2}\ {0,3}\] | \(\ ?[x+-]?\ ?\) | [+-]ve\b
    | \r\n? | \n
    | (?<![^\W_])- | -(?![^\W\d_])                            # a hyphen in a word is a space
    | [^\w\s-]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKS = {
    **dict.fromkeys(("[]", "[_]", "[__]", "()", "□", "◻", "○"), UNTICKED),
    **dict.fromkeys(("[x]", "[xx]", "[✓]", "[✔]", "(x)", "☒", "✓", "✔", "■"), TICKED),
    **dict.fromkeys(("\r", "\r\n"), "\n"),
    **dict.fromkeys("\u2013\u2014", "-"),
    "(-)": "-ve",
    "(+)": "+ve",
}
_LONGEST_WORD = 30


def read_data(name: str) -> dict[str, str]:
    path = Path(__file__).parent / "data" / f"{name}.yaml"
    entries: dict[str, str] = yaml.load(path.read_bytes(), yaml.CBaseLoader)
    return entries


_MISTYPED = re.compile("|".join(f"(?P<{w}>{ways})" for w, ways in read_data("spellings").items()))


@lru_cache(maxsize=50_000)
def _spelled(word: str) -> str:
    word = word.lower().replace(" ", "").replace("\u2019", "'").removesuffix("(s)")
    word = _MARKS.get(word, word).replace("ae", "e").replace("iz", "is")
    mistyped = _MISTYPED.fullmatch(word)
    return mistyped.lastgroup or word if mistyped else word


def split_words(text: str) -> list[str]:
    return [_spelled(word[:_LONGEST_WORD]) for word in _WORD.findall(text)]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `split_words` lies in the text."""
    return [match.span() for match in _WORD.finditer(text)]


def is_number(word: str) -> bool:
    return "0" <= word[:1] <= "9" and word[-1].isdigit()


def word_at(words: list[str], index: int) -> str:
    return words[index] if 0 <= index < len(words) else ""
