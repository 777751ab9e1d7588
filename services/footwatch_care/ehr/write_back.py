"""The channel to the EHR: sends what has changed for one patient, through the gateway."""

import msgspec
import sqlalchemy as sa

from footwatch.errors import ConfigurationError
from footwatch.keys import key_reference, key_source, to_key
from footwatch.report import Json, has_died
from footwatch.runtime.rpc import InvalidRequest, PeerUnavailable
from footwatch.runtime.service import Context
from footwatch.site import Source
from footwatch.store.database import Database
from footwatch.v1.gateway_pb2 import WriteBackRequest
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.delivery.channels import TIMEOUT_SECONDS, Channel, Undelivered
from footwatch_care.delivery.courier import write_back_row
from footwatch_care.ehr.entries import written_entry
from footwatch_care.ehr.resources import patient_resources, resource_name, transaction
from footwatch_care.settings import CareSettings
from footwatch_care.store.alerts import alerts_of
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.entries import attempts, entries_of
from footwatch_care.store.patients import find_patients
from footwatch_care.store.tables import deliveries, written


def write_back_channel(manager: AlertManager, context: Context, care: CareSettings) -> Channel:
    from fhir.resources.R4B.bundle import Bundle

    database, peers, servers = manager.database, context.peers, {}
    for name in care.write_back:
        if not (server := context.site.sources.get(name, Source()).fhir):
            raise ConfigurationError(f"site file: write_back needs sources.{name}.fhir")
        servers[name] = str(server.url).rstrip("/")

    def transact(source: str, resources: list[Json]) -> None:
        bundle = transaction(resources, servers[source], manager.clock())
        try:
            Bundle.model_validate(bundle)
        except ValueError as error:
            raise Undelivered("the patient's results do not make valid FHIR") from error
        request = WriteBackRequest(source=source, fhir_json=msgspec.json.encode(bundle))
        try:
            peers.gateway.WriteBack(request, timeout=TIMEOUT_SECONDS)
        except InvalidRequest as error:
            raise Undelivered("the EHR refused it") from error
        except PeerUnavailable as error:
            raise Undelivered("the EHR or the gateway did not answer") from error

    def send_entry(entry_id: str) -> None:
        sent = None
        # Another replica may have sent a newer version while this one was on its way.
        while (current := _entry_to_write(database, entry_id)) and current != sent:
            if current[0] in servers:
                transact(*current)
            sent = current

    def send_patient(patient: str) -> None:
        key = to_key(patient)
        _queue_entries(database, patient, manager.clock())
        if "?" in key.reference or key.source not in servers:
            return  # A patient known only by an identifier is written once their id is known.
        with database.read() as connection:
            assessments = current_assessments(connection, patient)
            raised = alerts_of(connection, [patient])
            rows = connection.execute(written.select().where(written.c.patient == patient))
            before = {row.resource: msgspec.json.decode(row.body) for row in rows}
        wanted = {
            name: resource | {"status": "entered-in-error"} for name, resource in before.items()
        }
        if has_died(assessments.values()):
            # What was written while they lived was true, so it is not retracted.
            wanted = dict(before)
        for resource in patient_resources(key.reference, assessments, raised, care.show_mortality):
            wanted[resource_name(resource)] = resource
        changed = {
            name: resource for name, resource in wanted.items() if resource != before.get(name)
        }
        if not changed:
            return
        transact(key.source, list(changed.values()))
        about = {"source": key.source, "patient": patient}
        sent = [
            about | {"resource": name, "body": msgspec.json.encode(resource)}
            for name, resource in changed.items()
        ]
        with database.write() as connection:
            database.save(connection, written, sent)

    def send(_: str, payload: bytes) -> None:
        """The payload is a patient's key, or an entry's id."""
        (send_patient if b"|" in payload else send_entry)(payload.decode())

    return send


def _queue_entries(database: Database, patient: str, now: float) -> None:
    """Each version goes once, by itself, so that one which the EHR refuses holds up no other."""
    with database.read() as connection:
        if not (survivor := _in_ehr_as(connection, patient)):
            return
        keys = merged_keys(survivor, current_assessments(connection, survivor))
        rows = [
            write_back_row(f"{entry.id}|{entry.latest.number}", entry.latest.patient, entry.id, now)
            for entry in entries_of(connection, keys)
        ]
    if rows:
        with database.write() as connection:
            connection.execute(database.insert(deliveries).on_conflict_do_nothing(), rows)


def _entry_to_write(database: Database, entry_id: str) -> tuple[str, list[Json]] | None:
    """The source, and the resources to send it. None if the entry has been erased."""
    with database.read() as connection:
        past = attempts(connection, entry_id)
        if not past or not (patient := _in_ehr_as(connection, past[0][1].patient)):
            return None
        keys = merged_keys(patient, current_assessments(connection, patient))
        resources = written_entry(entry_id, entries_of(connection, keys), key_reference(patient))
    return (key_source(patient), resources) if resources else None


def _in_ehr_as(connection: sa.Connection, patient: str) -> str | None:
    """The key of the record that stands after any merge, once it has a FHIR id."""
    found = find_patients(connection, key_reference(patient), key_source(patient)) or [patient]
    return None if "?" in found[0] else found[0]
