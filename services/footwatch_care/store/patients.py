"""Finding a patient by their id or record number. For a search by name, see `search`."""

from collections.abc import Collection

import sqlalchemy as sa

from footwatch.keys import key_source
from footwatch.store.in_list import among
from footwatch_care.store import tables


def find_patients(connection: sa.Connection, reference: str, source: str | None) -> list[str]:
    """Everyone whom this reference names. An id that was merged away names the survivor."""
    people, aliases = tables.patients, tables.aliases
    own = sa.select(people.c.patient).where(people.c.reference == reference, people.c.followed)
    merged = sa.select(aliases.c.patient, aliases.c.alias).where(aliases.c.reference == reference)
    named = {key: patient for patient, key in connection.execute(merged)}
    named |= {key: key for key in connection.scalars(own)}
    return sorted({p for key, p in named.items() if source in (None, key_source(key))})


def is_merged_away(connection: sa.Connection, patient: str) -> bool:
    """True as soon as any service says so, though another may still follow them."""
    return bool(connection.scalar(sa.select(sa.exists().where(tables.aliases.c.alias == patient))))


def find_by_number(connection: sa.Connection, number: str, source: str | None) -> list[str]:
    """Among those who have no FHIR id, such as patients known only from HL7 v2."""
    people = tables.patients
    query = sa.select(people.c.patient).where(people.c.record_number == number, people.c.followed)
    found = connection.scalars(query.where(people.c.reference.startswith("Patient?")))
    return sorted(key for key in found if source in (None, key_source(key)))


def probable_diabetes(connection: sa.Connection, patients: Collection[str]) -> dict[str, str]:
    """For those of them who have no diagnosis of diabetes: what makes it probable."""
    people = tables.patients
    query = sa.select(people.c.patient, people.c.probable_diabetes).where(
        among(people.c.patient, patients), people.c.probable_diabetes != ""
    )
    return {row.patient: row.probable_diabetes for row in connection.execute(query)}
