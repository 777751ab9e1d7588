"""The rows that make patients quick to find, list and count, derived from their assessments."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from footwatch.keys import from_key, key_reference
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.ready_lists import memberships
from footwatch_care.store import tables
from footwatch_care.store.assessments import Assessed
from footwatch_care.store.episodes import episode_rows
from footwatch_care.store.search import words_for
from footwatch_care.store.text import storable

_UNKNOWN = Assessment()

# One patient's rows in a table, without the patient's own column, by the rest of their key.
Rows = dict[str | int, dict[str, Any]]


def index_patients(
    database: Database, connection: sa.Connection, before: Assessed, after: Assessed
) -> None:
    """Writes only what differs, which for most assessments is nothing."""
    outdated: dict[sa.Table, list[str]] = defaultdict(list)
    new: dict[sa.Table, list[dict[str, Any]]] = defaultdict(list)
    for patient, assessments in after.items():
        had = _rows(patient, before[patient]) if before[patient] else {}
        for table, rows in _rows(patient, assessments).items():
            if rows != (old := had.get(table, {})):
                new[table] += [{"patient": patient, **row} for row in rows.values()]
                if old.keys() - rows.keys():
                    outdated[table].append(patient)
    for table, patients in outdated.items():
        connection.execute(table.delete().where(among(table.c.patient, patients)))
    for table, changed in new.items():
        database.save(connection, table, changed)


def _rows(patient: str, assessments: Mapping[str, Assessment]) -> dict[sa.Table, Rows]:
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
    }
    words = words_for(name, number, reference)
    aliases = {from_key(key): key.reference for key in newest.also_known_as}
    return {
        tables.patients: {"": person},
        tables.aliases: {a: {"alias": a, "reference": r} for a, r in aliases.items()},
        tables.words: {n: {"number": n, "word": word} for n, word in enumerate(words)},
        tables.listed: {entry.list: entry._asdict() for entry in memberships(current)},
        tables.episodes: episode_rows(current.get("survival", _UNKNOWN)),
    }
