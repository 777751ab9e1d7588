"""A resource that moves to another patient may be the start of a merge, whose link is on its way.

Until then each chart holds only part of one person. So for a while their assessments say so, and
care acts on nothing in them but a new emergency.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress

import sqlalchemy as sa

from footwatch.assessor import Assessor
from footwatch.chart.chart import Moment
from footwatch.chart.facts import Person
from footwatch.chart.identity import Record, gather
from footwatch.store.charts import StoredFacts, moves
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment

# From the first move. Later ones do not prolong it.
MERGE_SECONDS = 60


def mark_moves(
    connection: sa.Connection,
    assessor: Assessor,
    moment: Moment,
    records: Collection[Record],
    assessments: Mapping[str, Assessment],
) -> dict[str, float]:
    """Sets `moving`, and gives the time at which each such patient is next due."""
    now, by_key = moment.now.timestamp(), {key: each for each in records for key in each.keys}
    others: dict[str, set[str]] = defaultdict(set)
    due: dict[str, float] = {}
    for key, other, until in connection.execute(
        moves.select().where(among(moves.c.patient, by_key))
    ).all():
        record, row = by_key[key], (moves.c.patient == key) & (moves.c.other == other)
        if other in record.keys or (until is not None and until <= now):
            connection.execute(moves.delete().where(row))
            continue
        if until is None or until > now + MERGE_SECONDS:
            connection.execute(
                moves.update().where(row).values(until=(until := now + MERGE_SECONDS))
            )
        others[record.patient].add(other)
        due[record.patient] = min(until, due.get(record.patient, until))
    for record in records:
        if record.patient in others and (assessment := assessments.get(record.patient)):
            # The others are not named, or erasing one would leave their id in this assessment.
            assessment.moving = True
            _doubt_emergencies(
                connection, assessor, moment, record, others[record.patient], assessment
            )
    return due


def _doubt_emergencies(
    connection: sa.Connection,
    assessor: Assessor,
    moment: Moment,
    record: Record,
    others: set[str],
    assessment: Assessment,
) -> None:
    """One that the two charts would not show together waits: its amputation may not have moved."""
    if not (emergencies := [each for each in assessment.findings if each.urgency == "emergency"]):
        return
    # If the charts cannot be assessed together, nothing waits.
    with suppress(Exception):
        rest = [r for r in gather(others, StoredFacts(connection)) if not r.keys.isdisjoint(others)]
        theirs = [fact for each in rest for fact in each.facts if not isinstance(fact, Person)]
        keys = record.keys.union(*(each.keys for each in rest))
        both = assessor.chart(Record(record.patient, keys, [*record.facts, *theirs]), moment)
        found = assessor.assess([both])[record.patient].findings
        feet = {each.foot for each in found if each.urgency == "emergency"}
        for finding in emergencies:
            finding.waiting |= not (finding.foot in feet or (feet and "" in {finding.foot, *feet}))
