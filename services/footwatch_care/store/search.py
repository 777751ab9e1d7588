"""Finding patients by how the words of their name, record number or id begin."""

import re
import sys
import unicodedata
from functools import lru_cache

import sqlalchemy as sa

from footwatch_care.store.tables import words

# Chinese and Japanese put no space in a name, so each of their characters is a word.
_WORD = re.compile(r"[\u2e80-\U0010ffff]|[^\W_\u2e80-\U0010ffff]+")
_NUMBER = re.compile(r"[0-9]+")
_MOST_TYPED, _LONGEST_WORD = 8, 100
# If every typed word matches this many patients, reading the list in order fills a page sooner.
_COMMON = 2_000


# It is called for the old assessment and then the new, which nearly always has the same words.
@lru_cache(maxsize=1)
def words_for(name: str, record_number: str, reference: str) -> list[str]:
    """So that 4711 finds MRN004711, a number is also kept without its letters and zeros."""
    # A reference by identifier ends in "system|value", and only the value is searched for.
    patient_id = reference.rpartition("|")[2].removeprefix("Patient/")
    numbers = _NUMBER.findall(record_number)
    found = _split(f"{name} {record_number} {patient_id}") + numbers
    return sorted({*found, *(number.lstrip("0") or "0" for number in numbers)})


def narrowed(connection: sa.Connection, table: sa.Table, text: str) -> sa.FromClause:
    """The table's rows for the patients who have a word that begins with each word of the text."""
    if not (typed := _split(text)[:_MOST_TYPED]):
        return table.select().where(sa.false()).subquery() if text else table
    prefix_ranges = (
        (words.c.word >= word, words.c.word < word + chr(sys.maxunicode)) for word in typed
    )
    matches = [sa.select(words.c.patient).where(*bounds) for bounds in prefix_ranges]
    counts = (sa.select(sa.func.count()).select_from(q.limit(_COMMON).subquery()) for q in matches)
    sizes = list(
        connection.execute(sa.select(*(count.scalar_subquery() for count in counts))).one()
    )
    found = table.select().where(
        *(query.where(words.c.patient == table.c.patient).exists() for query in matches)
    )
    if min(sizes) == _COMMON:
        return found.subquery()
    rarest = matches[sizes.index(min(sizes))]
    # Unless these few are found first, SQLite reads the whole list to spare itself a sort.
    return found.where(table.c.patient.in_(rarest)).cte().prefix_with("MATERIALIZED")


def _split(text: str) -> list[str]:
    """Without case or accents, so that "muller" finds Müller."""
    text = unicodedata.normalize("NFKD", text.casefold())
    if not text.isascii():
        text = "".join(c for c in text if not unicodedata.combining(c))
    return [word[:_LONGEST_WORD] for word in _WORD.findall(text)]
