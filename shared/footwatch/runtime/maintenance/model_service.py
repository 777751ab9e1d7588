"""Maintenance for any model service, since they all have the same tables."""

from collections import Counter
from collections.abc import Collection, Iterator

import msgspec
import sqlalchemy as sa

from footwatch.chart.facts import AnyFact
from footwatch.keys import join_key
from footwatch.runtime.maintenance.base import Maintenance
from footwatch.runtime.maintenance.erasure import Removal, change_rows, delete_by
from footwatch.store.charts import (
    HISTORY,
    assessments,
    due,
    facts,
    heavy_charts,
    history_signs,
    links,
    moves,
    retries,
)
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment


def _erase_facts(database: Database, removal: Removal) -> Counter[str]:
    deleted = change_rows(database, facts.delete(), facts.c.resource, removal)
    # What is left was once filed under somebody else, and needs its tombstone.
    change_rows(database, facts.update().values(patient=None, body=None), facts.c.patient, removal)
    forget = facts.update().values(previous_patient=None)
    change_rows(database, forget, facts.c.previous_patient, removal)
    _drop_authors(database, removal)
    return Counter(rows=deleted)


def _drop_authors(database: Database, removal: Removal) -> None:
    """A patient can be the one who reported something about somebody else."""
    query = facts.select().where(
        among(facts.c.resource, removal.mentioning), facts.c.body.is_not(None)
    )
    with database.write() as connection:
        for row in connection.execute(query.with_for_update()).all():
            fact = msgspec.msgpack.decode(row.body, type=AnyFact)
            authors = tuple(
                author
                for author in fact.authors
                if not removal.leaving.bars(join_key(fact.source, author))
            )
            body = msgspec.msgpack.encode(msgspec.structs.replace(fact, authors=authors))
            connection.execute(
                facts.update().where(facts.c.resource == row.resource), {"body": body}
            )


class ModelMaintenance(Maintenance):
    history = HISTORY
    erasure_rules = {
        facts: _erase_facts,
        due: delete_by(due.c.patient),
        heavy_charts: delete_by(heavy_charts.c.patient),
        history_signs: delete_by(history_signs.c.patient),
        links: delete_by(links.c.patient, links.c.other),
        moves: delete_by(moves.c.patient, moves.c.other),
        retries: delete_by(retries.c.patient),
        assessments: delete_by(assessments.c.patient),
    }
    canary_columns = [table.c.patient for table in erasure_rules]

    def after_restore(self) -> None:
        """Sends every assessment again, since care may not have read the last ones."""
        with self.database.write() as connection:
            connection.execute(assessments.update().values(published=False, trace=None))
            connection.execute(due.update().values(trace=None))

    def stamps_of(self, resources: Collection[str]) -> dict[str, bytes]:
        """The stamp of the version that the service holds, for each of these that it holds."""
        query = sa.select(facts.c.resource, facts.c.stamp).where(among(facts.c.resource, resources))
        with self.database.read() as connection:
            return {row.resource: row.stamp for row in connection.execute(query)}

    def assessments(self) -> Iterator[Assessment]:
        """Each patient's last one. There are none if the service has never run here."""
        if self.database.has_table(assessments.name):
            with self.database.snapshot() as connection:
                bodies = connection.scalars(sa.select(assessments.c.body))
                yield from map(Assessment.FromString, bodies)
