"""What the EHR should have about one patient, in parcels that each travel alone."""

from dataclasses import dataclass, field

import sqlalchemy as sa

from footwatch.keys import key_reference, key_source
from footwatch.report import Json, has_died
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.alerts.alert import Alert
from footwatch_care.ehr import resources
from footwatch_care.ehr.entries import sited, written_entry
from footwatch_care.ehr.resources import resource_name
from footwatch_care.ehr.server import Server
from footwatch_care.store.alerts import alerts_of, load_histories
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.ehr_copies import Copy, copies_about, copies_named
from footwatch_care.store.entries import entries_of
from footwatch_care.store.patients import find_patients, is_merged_away


@dataclass
class Parcels:
    """An alert's is named after its Task, a result's after itself, and an entry's by its id."""

    # The record that stands after any merge, and then those that were merged into it.
    keys: list[str]
    followed: bool
    wanted: dict[str, list[Json]] = field(default_factory=dict)
    alerts: dict[str, Alert] = field(default_factory=dict)
    copies: dict[str, Copy] = field(default_factory=dict)

    @property
    def patient(self) -> str:
        return self.keys[0]

    def unwritten(self, name: str) -> list[Json]:
        return [
            resource
            for resource in self.wanted.get(name, ())
            if not ((copy := self.copies.get(resource_name(resource))) and copy.says(resource))
        ]


def load_parcels(
    connection: sa.Connection, patient: str, server: Server, mortality: bool
) -> Parcels:
    found = find_patients(connection, key_reference(patient), key_source(patient)) or [patient]
    assessments = current_assessments(connection, patient := found[0])
    parcels = Parcels(merged_keys(patient, assessments), bool(assessments))
    reference = key_reference(patient)
    if "?" in reference or "/hl7v2-" in reference:
        return parcels  # They are written once their id in the EHR is known.

    subject = {"reference": reference}
    wanted: dict[str, list[Json]] = {}
    written = copies_about(connection, server.source, parcels.keys)
    # What was written while they lived was true, so it is not retracted.
    for copy in () if has_died(assessments.values()) else written:
        if copy.body and resources.is_result(copy.resource):
            wanted[copy.resource] = [resources.retracted(copy.body) | {"subject": subject}]
    for result in resources.results(subject, assessments, mortality):
        wanted[resource_name(result)] = [result]

    wounds = assessments.get("healing", Assessment()).healing.wounds
    entries, bodies = entries_of(connection, parcels.keys), {c.resource: c.body for c in written}
    for entry in entries:
        wanted[entry.id] = sited(
            written_entry(entry.id, entries, reference), entries, wounds, bodies
        )

    alerts = alerts_of(connection, parcels.keys)
    own = {resources.task_name(alert.id) for alert in alerts}
    # An alert that has gone to another patient, other than by a merge, was misfiled here.
    for copy in () if is_merged_away(connection, patient) else written:
        if copy.body and (task := resources.task_beside(copy.resource)) and task not in own:
            wanted.setdefault(task, []).append(resources.retracted(copy.body))
    # An ending waits until it is reported, since a merge may yet take the alert over.
    alerts = [alert for alert in alerts if not alert.is_closing]
    histories = load_histories(connection, [alert.id for alert in alerts])
    for alert in alerts:
        name = resources.task_name(alert.id)
        wanted[name] = list(resources.flag_and_task(subject, alert, histories[alert.id]))
        parcels.alerts[name] = alert

    for name, parcel in wanted.items():
        parcels.wanted[name] = [each for each in parcel if server.takes(each["resourceType"])]
    names = [resource_name(each) for parcel in parcels.wanted.values() for each in parcel]
    parcels.copies = copies_named(connection, server.source, names)
    return parcels
