"""Who an alert is about, as a hospital's interface engine knows them."""

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from footwatch.fhir.references import identifier_in
from footwatch.keys import key_reference, key_source
from footwatch.report import demographics
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.tables import deliveries


class Identity(Struct, frozen=True):
    source: str
    record_number: str = ""
    # Each as its system and its value. After a merge they include the retired ones.
    identifiers: list[tuple[str, str]] = []
    family: str = ""
    given: str = ""
    birth_date: str = ""
    sex: str = ""


class _Queued(Struct):
    identity: Identity | None = None


def identity_of(connection: sa.Connection, patient: str, alert: str) -> Identity:
    """As it is now or, for a patient who is no longer followed, as a notice last gave it."""
    if not (assessments := current_assessments(connection, patient)):
        query = sa.select(deliveries.c.payload).filter_by(alert=alert, patient=patient)
        payloads = connection.scalars(query.order_by(deliveries.c.queued_at.desc())).all()
        queued = (msgspec.json.decode(payload, type=_Queued).identity for payload in payloads)
        if identity := next(filter(None, queued), None):
            return identity
    person = demographics(assessments.values())
    newest = max(assessments.values(), key=lambda each: each.revision, default=Assessment())
    references = [*newest.record_numbers, *map(key_reference, merged_keys(patient, assessments))]
    identifiers = list(dict.fromkeys(filter(None, map(identifier_in, references))))
    _, own = identifier_in(key_reference(patient)) or ("", "")
    # A name that came only as text is not cut at a guess.
    family = person.family_name or person.name
    return Identity(
        key_source(patient),
        person.record_number or own,
        identifiers,
        family,
        person.name.removesuffix(family).strip(),
        person.birth_date,
        person.sex,
    )
