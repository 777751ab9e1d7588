"""The rows that make patients quick to find, list and count, derived from their assessments."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import unquote

import sqlalchemy as sa

from footwatch.keys import from_key, key_reference
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding
from footwatch_care.ready_lists import Closed, memberships
from footwatch_care.store import tables
from footwatch_care.store.assessments import Assessed, load_assessments
from footwatch_care.store.episodes import episode_rows
from footwatch_care.store.search_words import words_for
from footwatch_care.store.text import storable

_UNKNOWN = Assessment()
_BATCH = 200

# One patient's rows in a table, without the patient's own column, by the rest of their key.
Rows = dict[str | int, dict[str, Any]]


def index_patients(
    database: Database, connection: sa.Connection, before: Assessed, after: Assessed
) -> None:
    """Writes only what differs, which for most assessments is nothing."""
    outdated: dict[sa.Table, list[str]] = defaultdict(list)
    new: dict[sa.Table, list[dict[str, Any]]] = defaultdict(list)
    # Only a patient who has had a finding can have a closed alert.
    alerted = [p for p in after if any(each.findings for each in before[p].values())]
    closed = _closed(connection, alerted)
    for patient, assessments in after.items():
        had = _rows(patient, before[patient], closed[patient]) if before[patient] else {}
        for table, rows in _rows(patient, assessments, closed[patient]).items():
            if rows != (old := had.get(table, {})):
                new[table] += [{"patient": patient, **row} for row in rows.values()]
                if old.keys() - rows.keys():
                    outdated[table].append(patient)
    for table, patients in outdated.items():
        connection.execute(table.delete().where(among(table.c.patient, patients)))
    for table, changed in new.items():
        database.save(connection, table, changed)


def index_afresh(
    database: Database, connection: sa.Connection, patients: Collection[str], *derived: sa.Table
) -> None:
    """Writes these patients' rows in these tables again. Hold their locks."""
    if not patients:
        return
    assessed, closed = load_assessments(connection, patients), _closed(connection, patients)
    made = {patient: _rows(patient, assessed[patient], closed[patient]) for patient in patients}
    for table in derived:
        if table is not tables.patients:
            connection.execute(table.delete().where(among(table.c.patient, patients)))
        rows = [{"patient": p, **row} for p in patients for row in made[p][table].values()]
        database.save(connection, table, rows)


def index_outdated(database: Database) -> bool:
    """Indexes a batch of those whose rows an older version wrote. False if none is left."""
    people, waiting = tables.patients, tables.unindexed
    with database.read() as connection:
        batch = connection.scalars(sa.select(waiting.c.patient).limit(_BATCH)).all()
    if batch:
        with database.write() as connection:
            # One that is locked is left for the next batch, so that this waits for nobody.
            free = sa.select(people.c.patient).where(among(people.c.patient, batch))
            held = connection.scalars(free.with_for_update(skip_locked=True)).all()
            index_afresh(
                database, connection, held, people, tables.words, tables.listed, tables.episodes
            )
            gone = ~sa.exists().where(people.c.patient == waiting.c.patient)
            done = among(waiting.c.patient, held) | (among(waiting.c.patient, batch) & gone)
            connection.execute(waiting.delete().where(done))
    return bool(batch)


def _closed(connection: sa.Connection, patients: Collection[str]) -> Mapping[str, Closed]:
    alerts = tables.alerts
    found: dict[str, dict[tuple[str, str, str], str]] = defaultdict(dict)
    query = sa.select(*alerts.c["patient", "finding", "state"]).where(
        among(alerts.c.patient, patients), alerts.c.ended.is_(None), alerts.c.place.is_(None)
    )
    for patient, body, state in connection.execute(query) if patients else ():
        finding = Finding.FromString(body)
        found[patient][finding.kind, finding.foot, finding.wound] = state
    return found


def _id(reference: str) -> str:
    """A reference by identifier ends in "system|value", and only the value is searched for."""
    return unquote(reference.rpartition("|")[2].removeprefix("Patient/"))


def _rows(
    patient: str, assessments: Mapping[str, Assessment], closed: Closed
) -> dict[sa.Table, Rows]:
    current = {
        service: assessment for service, assessment in assessments.items() if not assessment.retired
    }
    newest = max(current.values(), key=lambda assessment: assessment.revision, default=_UNKNOWN)
    name, number = map(storable, (newest.demographics.name, newest.demographics.record_number))
    risk, reference = current.get("risk", _UNKNOWN).risk, key_reference(patient)
    person = {
        "reference": reference,
        "name": name,
        "record_number": number,
        "followed": bool(current),
        "category": risk.care_category if risk.HasField("care_category") else None,
        "probable_diabetes": newest.demographics.probable_diabetes or None,
    }
    merged = (_id(key.reference) for key in newest.also_known_as)
    others = (*current.get("risk", _UNKNOWN).identifiers, *merged)
    words = words_for(name, number, _id(reference), others)
    aliases = {from_key(key): key.reference for key in newest.also_known_as}
    return {
        tables.patients: {"": person},
        tables.aliases: {a: {"alias": a, "reference": r} for a, r in aliases.items()},
        tables.words: {n: {"number": n, "word": word} for n, word in enumerate(words)},
        tables.episodes: episode_rows(current.get("survival", _UNKNOWN)),
        tables.listed: {entry.list: entry._asdict() for entry in memberships(current, closed)},
    }
