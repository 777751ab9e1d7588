"""Loading the newest assessment that each model service has made of a patient."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from footwatch.keys import from_key
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store import tables

_BODIES = sa.select(*tables.assessments.c["patient", "service", "body"])

# For each patient, the newest assessment from each service.
Assessed = dict[str, dict[str, Assessment]]


def load_assessments(connection: sa.Connection, patients: Collection[str]) -> Assessed:
    found: Assessed = defaultdict(dict)
    query = _BODIES.where(among(tables.assessments.c.patient, patients))
    for patient, service, body in connection.execute(query).all():
        found[patient][service] = Assessment.FromString(body)
    return found


def current_assessments(connection: sa.Connection, patient: str) -> dict[str, Assessment]:
    """By service, leaving out any service that no longer follows the patient."""
    newest = load_assessments(connection, [patient])[patient]
    return {service: assessment for service, assessment in newest.items() if not assessment.retired}


def merged_keys(patient: str, assessments: Mapping[str, Assessment]) -> list[str]:
    """The patient's key, and those of the records that were merged into theirs."""
    aliases = (key for assessment in assessments.values() for key in assessment.also_known_as)
    return list(dict.fromkeys([patient, *map(from_key, aliases)]))
