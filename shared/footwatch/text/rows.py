"""Reads the rows of a flowsheet or a form, which may say something only beside other rows."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from footwatch.chart.facts import NOWHERE, Statement
from footwatch.chart.flowsheets import ROW_SIGNS, WOUND_SITE
from footwatch.text.notes import read_note, told_in
from footwatch.text.places import find_places, joined_tags, site_in_words
from footwatch.text.words import split_words

_LONGEST_ROW = 200
_WOUND = re.compile(r"\b(wound|ulcer|injury|lesion)\b", re.IGNORECASE)
_SITE = re.compile(r"\b(location|site|laterality|side|orientation)\W*$", re.IGNORECASE)
# Flowsheets repeat the same few rows and answers without end.
_read_short = lru_cache(maxsize=20_000)(read_note)


def read_rows(rows: Sequence[str], title: str) -> tuple[Statement, ...]:
    """Each row is a question, a colon and the answer."""
    text = "\n".join(rows)
    found = (_read_short if len(text) < _LONGEST_ROW else read_note)(text, title)
    # The signs in several rows were put together as the rows were read.
    alone = len(rows) == 1
    for row in rows:
        found += _parts(row, title, alone) if len(row) < _LONGEST_ROW else ()
    return found


@lru_cache(maxsize=20_000)
def _parts(row: str, title: str, with_signs: bool) -> tuple[Statement, ...]:
    return (*_wound_site(row, title), *(_signs(row, title) if with_signs else ()))


def _wound_site(row: str, title: str) -> Iterator[Statement]:
    question, _, answer = row.partition(":")
    if _SITE.search(question) and _WOUND.search(f"{title} {question}"):
        site = site_in_words(joined_tags(find_places(split_words(answer))))
        if site != NOWHERE:
            yield Statement(frozenset({WOUND_SITE}), site)


def _signs(row: str, title: str) -> Iterator[Statement]:
    for sign in told_in(row, title):
        site = sign.site
        # On a flowsheet, warm is how a limb should be.
        usual = sign.sentence.words[sign.term.start] == "warm"
        of_a_leg = (site.on_foot or site.on_leg) and not site.both
        if sign.concept in ROW_SIGNS and sign.current and of_a_leg and not usual:
            yield sign.statement()
