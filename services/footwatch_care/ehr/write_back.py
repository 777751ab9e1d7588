"""The channel to the EHR: sends what has changed for one patient, through the gateway."""

import msgspec

from footwatch.errors import ConfigurationError
from footwatch.keys import to_key
from footwatch.report import has_died
from footwatch.runtime.rpc import InvalidRequest, PeerUnavailable
from footwatch.runtime.service import Context
from footwatch.site import Source
from footwatch.v1.gateway_pb2 import WriteBackRequest
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.delivery.channels import TIMEOUT_SECONDS, Channel, Undelivered
from footwatch_care.ehr.resources import patient_resources, transaction
from footwatch_care.settings import CareSettings
from footwatch_care.store.alerts import alerts_of
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.tables import written


def write_back_channel(manager: AlertManager, context: Context, care: CareSettings) -> Channel:
    from fhir.resources.R4B.bundle import Bundle

    database, peers, servers = manager.database, context.peers, {}
    for name in care.write_back:
        if not (server := context.site.sources.get(name, Source()).fhir):
            raise ConfigurationError(f"site file: write_back needs sources.{name}.fhir")
        servers[name] = str(server.url).rstrip("/")

    def send(_: str, payload: bytes) -> None:
        key = to_key(patient := payload.decode())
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
            wanted[f"{resource['resourceType']}/{resource['id']}"] = resource
        changed = {
            name: resource for name, resource in wanted.items() if resource != before.get(name)
        }
        if not changed:
            return
        bundle = transaction(list(changed.values()), servers[key.source], manager.clock())
        try:
            Bundle.model_validate(bundle)
        except ValueError as error:
            raise Undelivered("the patient's results do not make valid FHIR") from error
        request = WriteBackRequest(source=key.source, fhir_json=msgspec.json.encode(bundle))
        try:
            peers.gateway.WriteBack(request, timeout=TIMEOUT_SECONDS)
        except InvalidRequest as error:
            raise Undelivered("the EHR refused it") from error
        except PeerUnavailable as error:
            raise Undelivered("the EHR or the gateway did not answer") from error
        about = {"source": key.source, "patient": patient}
        sent = [
            about | {"resource": name, "body": msgspec.json.encode(resource)}
            for name, resource in changed.items()
        ]
        with database.write() as connection:
            database.save(connection, written, sent)

    return send
