"""The care service."""

import time
from collections.abc import Sequence
from functools import partial

import httpx2

from footwatch import events
from footwatch.bus import Message
from footwatch.canary import SERVICE_PREFIX
from footwatch.canary import SOURCE as CANARY
from footwatch.findings import URGENCIES
from footwatch.keys import to_key
from footwatch.runtime import metrics, tracing
from footwatch.runtime.rpc import PeerUnavailable, Servicer
from footwatch.runtime.service import Context, Service
from footwatch.runtime.worker import Worker
from footwatch.v1.assessment_pb2 import Assessment, ListRetractedRequest
from footwatch.v1.care_pb2_grpc import add_CareServiceServicer_to_server
from footwatch_care.alerts.alert import Alert
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.api import actions, routes
from footwatch_care.api.servicer import CareServicer
from footwatch_care.api.tokens import TokenVerifier
from footwatch_care.app_state import bind
from footwatch_care.delivery.channels import TIMEOUT_SECONDS, Channel, open_channel
from footwatch_care.delivery.courier import WRITE_BACK_LANE, Courier, Lane, bring_forward
from footwatch_care.delivery.hl7v2_channel import hl7v2_channel
from footwatch_care.delivery.notices import Notices
from footwatch_care.ehr import cds_hooks
from footwatch_care.ehr.cross_origin import CrossOrigin
from footwatch_care.ehr.task_watch import TaskWatch
from footwatch_care.ehr.write_back import WriteBack
from footwatch_care.settings import care_settings
from footwatch_care.store import canary, tables
from footwatch_care.store.deliveries import failed_deliveries
from footwatch_care.store.directory import index_outdated
from footwatch_care.store.episodes import MissedEpisodes
from footwatch_care.web.app import web_router
from footwatch_care.web.entries.saving import undo_lost_saves
from footwatch_care.web.state import WebState
from footwatch_care.web.unknown_address import STATUSES, unknown_address

# For each team, so that an emergency need not wait for others that the receiver is slow to take.
_SPARE_COURIERS = 7


class Care(Service):
    def __init__(self, context: Context) -> None:
        settings = context.settings
        care = care_settings(context.site, settings)
        super().__init__(context, "care", tables.HISTORY)
        self.manager = AlertManager(
            self.database, care, Notices(care, context.site.timezone, settings.url)
        )
        if not care.silent:
            self.manager.end_silence()

        canary.expect(self.database, care.canary, self._now())
        if not settings.database_url:
            # An embedded service has no replica, so no canary is expected after a clean stop.
            context.callback(canary.expect, self.database, (), 0)

        client = context.enter_context(httpx2.Client(timeout=TIMEOUT_SECONDS))
        channels: dict[Lane, Channel] = {}
        for name, team in care.teams.items():
            send = (
                hl7v2_channel(name, team.hl7v2, context.site, self.database)
                if team.hl7v2
                else open_channel(name, team, settings, client)
            )
            channels |= {Lane(urgency, name): send for urgency in range(len(URGENCIES))}
        if care.write_back:
            write_back = WriteBack(self.manager, context, care)
            channels |= write_back.channels
            for name, server in write_back.servers.items():
                if server.takes("Task") and not care.silent:
                    self.work(f"tasks.{name}", TaskWatch(server, write_back, self.database).step)
        self._couriers = {lane: self._start_couriers(lane, send) for lane, send in channels.items()}
        # From zero, so that Prometheus counts the first alert too.
        for stage in ("raised", "delivered"):
            metrics.EVENT_TO_ALERT.labels(stage)
        self.manager.on_queued = self._wake_couriers
        self.consume(events.ASSESSMENTS, self._receive)
        self.work("follow-up", self._follow_up)
        self.work("index", lambda: index_outdated(self.database), idle_seconds=30)
        self.work("episodes", MissedEpisodes(self.database, self._now).step, idle_seconds=30)

        state = WebState(context, self.manager, care, TokenVerifier(client))
        self.work("entries", partial(undo_lost_saves, state), idle_seconds=2)
        self.routers += [
            bind(state, routes.router, actions.router, cds_hooks.router),
            web_router(state),
        ]
        if care.cds:
            self.middleware.append(partial(CrossOrigin, callers=care.cds))
        self.error_handlers = dict.fromkeys(STATUSES, partial(unknown_address, state))
        servicer = CareServicer(self.database)
        self.servicers.append(
            Servicer("footwatch.v1.CareService", add_CareServiceServicer_to_server, servicer)
        )

    def _start_couriers(self, lane: Lane, send: Channel) -> list[Worker]:
        courier = Courier(self.database, lane, send, self.context.settings.url, self._now)
        job = f"deliver.{lane.team}"
        spares = _SPARE_COURIERS if lane.urgency == 0 and lane != WRITE_BACK_LANE else 0
        return [
            self.work(job, courier.step),
            *(self.work(job, courier.step, idle_seconds=5) for _ in range(spares)),
        ]

    def _wake_couriers(self, lane: Lane) -> None:
        for courier in self._couriers[lane]:
            courier.wake()

    def _now(self) -> float:
        return self.manager.clock()

    def _receive(self, batch: Sequence[Message]) -> None:
        began = time.time_ns()
        assessments = [Assessment.FromString(message.value) for message in batch]
        if tests := [each for each in assessments if each.patient.source == CANARY]:
            for test in tests:
                # Kept as retired, which also unlists one that a replica not yet upgraded took in.
                test.service, test.retired = test.service.removeprefix(SERVICE_PREFIX), True
            canary.record(self.database, tests, self._now())
        traces = {
            (message.key, assessment.service): message.header.decode()
            for message, assessment in zip(batch, assessments, strict=True)
            if message.header
        }
        self.manager.receive(assessments, tracing.followed("receive", traces, began))

    def _follow_up(self) -> bool:
        bring_forward(self.database, self._now())
        with self.database.read() as connection:
            failing = failed_deliveries(connection, self._now())
            for service, at in canary.last_sent(connection).items():
                metrics.CANARY.labels(service).set(at)
        metrics.UNDELIVERED.set(sum(row.waiting for row in failing))
        unreachable: set[str] = set()

        def was_retracted(alert: Alert) -> bool:
            """False if the service does not answer, since an escalation must not wait for it."""
            resources = [item.resource for item in alert.finding.evidence]
            request = ListRetractedRequest(patient=to_key(alert.patient), resources=resources)
            if alert.service in unreachable:
                return False
            try:
                answer = self.context.peers.assessments(alert.service).ListRetracted(request)
            except PeerUnavailable:
                unreachable.add(alert.service)
                return False
            return bool(answer.resources)

        return self.manager.follow_up(was_retracted)


build = Care
