"""Finding patients by how the words of their name, their numbers or their id begin."""

import sys

import sqlalchemy as sa

from footwatch_care.store.search_words import readings
from footwatch_care.store.tables import words

# If every typed word matches this many patients, reading the list in order fills a page sooner.
_COMMON = 2_000


def narrowed(connection: sa.Connection, table: sa.FromClause, text: str) -> sa.FromClause:
    """The table's rows for the patients who have a word that begins with each word of the text."""
    if not (ways := readings(text)):
        return table.select().where(sa.false()).subquery() if text else table
    matches = {
        word: sa.select(words.c.patient).where(
            words.c.word >= word, words.c.word < word + chr(sys.maxunicode)
        )
        for way in ways
        for word in way
    }
    counts = (
        sa.select(sa.func.count()).select_from(query.limit(_COMMON).subquery()).scalar_subquery()
        for query in matches.values()
    )
    sizes = dict(zip(matches, connection.execute(sa.select(*counts)).one(), strict=True))
    has = {w: q.where(words.c.patient == table.c.patient).exists() for w, q in matches.items()}
    found = table.select().where(sa.or_(*(sa.and_(*map(has.__getitem__, way)) for way in ways)))
    rarest = [min(way, key=sizes.__getitem__) for way in ways]
    if any(sizes[word] == _COMMON for word in rarest):
        return found.subquery()
    few = sa.union_all(*(matches[word] for word in rarest))
    # Unless these few are found first, SQLite reads the whole list to spare itself a sort.
    return found.where(table.c.patient.in_(few)).cte().prefix_with("MATERIALIZED")
