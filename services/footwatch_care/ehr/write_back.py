"""The channels to the EHR. A patient's change is split into parcels, and each is sent alone."""

from collections.abc import Collection
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from footwatch.errors import ConfigurationError
from footwatch.keys import key_reference, key_source
from footwatch.report import Json
from footwatch.runtime.service import Context
from footwatch.site import Source
from footwatch_care.alerts.alert import IN_THE_EHR, Alert, Event, Step
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.delivery.channels import Channel, Undelivered
from footwatch_care.delivery.courier import WRITE_BACK_LANE, Lane, write_back_row
from footwatch_care.ehr.parcels import Parcels, load_parcels
from footwatch_care.ehr.resources import resource_name
from footwatch_care.ehr.server import Server
from footwatch_care.ehr.tasks import apply_task, read_task
from footwatch_care.ehr.writer import Held, Writer
from footwatch_care.settings import WRITE_BACK, CareSettings
from footwatch_care.store.ehr_copies import copies_named, save_copy
from footwatch_care.store.entries import attempts
from footwatch_care.store.tables import deliveries

# So that an alert waits behind no result or entry.
_ALERTS_LANE, _RESULTS_LANE = Lane(1, WRITE_BACK), Lane(2, WRITE_BACK)


class WriteBack:
    def __init__(self, manager: AlertManager, context: Context, care: CareSettings) -> None:
        self._manager, self._database, self._care = manager, manager.database, care
        self.servers: dict[str, Server] = {}
        for name in care.write_back:
            if not (settings := context.site.sources.get(name, Source()).fhir):
                raise ConfigurationError(f"site file: write_back needs sources.{name}.fhir")
            self.servers[name] = Server(name, settings, context.peers)
        self.channels: dict[Lane, Channel] = {
            WRITE_BACK_LANE: self._split,
            _ALERTS_LANE: self._send,
            _RESULTS_LANE: self._send,
        }

    def queue(self, patient: str, names: Collection[str], trace: str | None = None) -> None:
        rows, lanes, now = [], set(), self._manager.clock()
        for name in sorted(names):
            lanes.add(lane := _ALERTS_LANE if name.startswith("Task/") else _RESULTS_LANE)
            payload = msgspec.json.encode([patient, name]).decode()
            row = write_back_row(f"{patient}|{name}", patient, payload, now)
            rows.append(row | {"urgency": lane.urgency, "trace": trace})
        if rows:
            with self._database.write() as connection:
                self._database.save(connection, deliveries, rows)
        for lane in lanes:
            self._manager.on_queued(lane)

    def _split(self, delivery: str, payload: bytes) -> None:
        """The payload is a patient's key or, from before parcels, an entry's id."""
        patient = payload.decode()
        with self._database.read() as connection:
            if "|" not in patient:
                patient = next((each.patient for _, each in attempts(connection, patient)), "")
            trace = connection.scalar(
                sa.select(deliveries.c.trace).where(deliveries.c.id == delivery)
            )
        if key_source(patient) in self.servers:
            parcels = self._parcels(patient)
            self.queue(parcels.patient, list(filter(parcels.unwritten, parcels.wanted)), trace)

    def _send(self, _: str, payload: bytes) -> None:
        patient, name = msgspec.json.decode(payload, type=tuple[str, str])
        if not (server := self.servers.get(key_source(patient))):
            return
        parcels = self._parcels(patient)
        if not parcels.wanted.get(name) or _is_deleted(server, parcels):
            return
        writer = Writer(server, self._database, parcels.patient, self._manager.clock)
        known = {}
        for ours in parcels.wanted[name]:
            if name in parcels.alerts and resource_name(ours) == name:
                known[name] = self._take_their_work(writer.look(ours), ours, parcels)
                parcels = self._parcels(parcels.patient)
        if changed := parcels.unwritten(name):
            writer.write(changed, known)
            # Another replica may have sent a newer version while this one was on its way.
            if (parcels := self._parcels(patient)).unwritten(name):
                self.queue(parcels.patient, [name])

    def _take_their_work(self, held: Held, ours: Json, parcels: Parcels) -> Held:
        """Acts on the alert, and notes the Task as dealt with, in one transaction."""
        if not (theirs := held.theirs):
            return held
        copy, names = held.copy, [key_reference(key) for key in parcels.keys]
        try:
            task, written = read_task(theirs), read_task(copy.body or ours)
        except ValueError as error:
            raise Undelivered("the EHR's copy of a Task is not valid FHIR") from error
        if not task.differs_from(read_task(copy.seen) if copy.seen else written):
            return held

        def act(connection: sa.Connection, alert: Alert, history: list[Step]) -> Event | None:
            stored = copies_named(connection, copy.source, [copy.resource]).get(copy.resource, copy)
            earlier = read_task(stored.seen) if stored.seen else written
            save_copy(self._database, connection, replace(stored, seen=theirs))
            return apply_task(task, earlier, written, names, alert, history, self._manager.clock())

        self._manager.change(parcels.alerts[copy.resource], act, IN_THE_EHR)
        return held._replace(copy=replace(copy, seen=theirs))

    def _parcels(self, patient: str) -> Parcels:
        server = self.servers[key_source(patient)]
        with self._database.read() as connection:
            return load_parcels(connection, patient, server, self._care.show_mortality)


def _is_deleted(server: Server, parcels: Parcels) -> bool:
    """A patient whom we follow and the server never had is a fault, which staff must see."""
    answer = server.read(key_reference(parcels.patient))
    if answer.status == 404 and parcels.followed:
        raise answer.failure("Patient")
    return answer.status in (404, 410)
