"""What the queries behind the list pages share."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from footwatch.runtime.outbox import Row
from footwatch_care.store.tables import patients

Query = sa.Select[*tuple[Any, ...]]
Rows = Sequence[Row]


def with_people(query: Query) -> Query:
    """Adds to each row what a list shows of its patient."""
    theirs = patients.c.patient == query.selected_columns.patient
    shown = patients.c["name", "record_number", "category", "probable_diabetes"]
    return query.add_columns(*shown).join(patients, theirs)


def fetch(connection: sa.Connection, query: Query, limit: int | None, offset: int) -> Rows:
    """With no limit, it gives every row from the offset on."""
    return connection.execute(query.limit(limit).offset(offset or None)).all()
