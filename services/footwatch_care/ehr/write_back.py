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
from footwatch_care.store.alerts import load_alerts
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.tables import alerts, written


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
            held = current_assessments(connection, patient)
            raised = load_alerts(connection, alerts.c.patient == patient)
            rows = connection.execute(written.select().where(written.c.patient == patient))
            before = {row.resource: msgspec.json.decode(row.body) for row in rows}
        wanted = {name: it | {"status": "entered-in-error"} for name, it in before.items()}
        if has_died(held.values()):
            # What was true while they lived was no error.
            wanted = dict(before)
        for it in patient_resources(key.reference, held, raised, care.show_mortality):
            wanted[f"{it['resourceType']}/{it['id']}"] = it
        changed = {name: it for name, it in wanted.items() if it != before.get(name)}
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
            about | {"resource": n, "body": msgspec.json.encode(it)} for n, it in changed.items()
        ]
        with database.write() as connection:
            database.save(connection, written, sent)

    return send
