"""The rows that make patients quick to find and to list, derived from their assessments."""

import unicodedata

import sqlalchemy as sa

from footwatch.assessing import from_key
from footwatch.store.database import Database, among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care import tables
from footwatch_care.lists import memberships
from footwatch_care.records import Assessed


def searchable(text: str) -> str:
    """Without case or accents, so that "muller" finds Müller."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in letters if c.isprintable() and not unicodedata.combining(c))


def _storable(text: str) -> str:
    """PostgreSQL takes no NUL, and refuses to index a long value."""
    return text.replace("\x00", "")[:300]


def index_patients(database: Database, connection: sa.Connection, changed: Assessed) -> None:
    people, aliases, listed = [], [], []
    for patient, held in sorted(changed.items()):
        current = {service: it for service, it in held.items() if not it.retired}
        newest = max(current.values(), key=lambda it: it.revision, default=Assessment())
        person, reference = newest.demographics, patient.partition("|")[2]
        risk = current.get("risk", Assessment()).risk
        people.append(
            {
                "patient": patient,
                "reference": reference,
                "name": _storable(person.name),
                "record_number": _storable(person.record_number),
                "search": searchable(f"{person.name} {person.record_number} {reference}"),
                "followed": bool(current),
                "category": risk.care_category if risk.HasField("care_category") else None,
            }
        )
        aliases += [
            {"patient": patient, "alias": from_key(key), "reference": key.reference}
            for key in newest.also_known_as
        ]
        listed += [{"patient": patient, **entry._asdict()} for entry in memberships(current)]
    database.save(connection, tables.patients, people)
    for table, rows in ((tables.aliases, aliases), (tables.listed, listed)):
        connection.execute(table.delete().where(among(connection, table.c.patient, changed)))
        database.save(connection, table, rows)
