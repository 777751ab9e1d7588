"""The gateway service: every way in, the archive, and the calls that other services make."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import structlog
from fastapi import Response

from footwatch import events
from footwatch.bus import Message
from footwatch.runtime import metrics
from footwatch.runtime.rpc import InvalidRequest, NotFound, Servicer
from footwatch.runtime.service import Context, Service
from footwatch.site import FhirServer, Hl7Feed, KafkaFeed
from footwatch.v1.gateway_pb2 import (
    CallEhrRequest,
    CallEhrResponse,
    GetResourceRequest,
    GetResourceResponse,
    ListSourcesRequest,
    ListSourcesResponse,
    SourceStatus,
    SubmitRequest,
    SubmitResponse,
    WriteBackRequest,
    WriteBackResponse,
)
from footwatch.v1.gateway_pb2_grpc import add_GatewayServiceServicer_to_server
from footwatch_gateway.archive import store, tables
from footwatch_gateway.archive.canary import CanarySender
from footwatch_gateway.archive.publishing import Publisher
from footwatch_gateway.archive.rereading import Rereader
from footwatch_gateway.archive.source_watch import SourceWatch
from footwatch_gateway.archive.tables import Lane
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.ehr.client import Ehr, EhrRefused
from footwatch_gateway.ehr.fetch_worker import FetchWorker
from footwatch_gateway.ehr.related import types_to_watch
from footwatch_gateway.ehr.relay import relay
from footwatch_gateway.hl7v2.mllp import Listener
from footwatch_gateway.inbound.credentials import all_credentials
from footwatch_gateway.inbound.kafka_feed import TopicReader, accept_records
from footwatch_gateway.inbound.replies import reply
from footwatch_gateway.inbound.routes import FhirRoutes
from footwatch_gateway.intake import Intake
from footwatch_gateway.links.linker import Linker
from footwatch_gateway.parsing.admission import Admitted, Rejected, admit
from footwatch_gateway.parsing.documents import Document, Refused
from footwatch_gateway.parsing.unpacking import unpack

# A thread each, so that a long history holds up no live event.
_FETCH_WORKER_KINDS = (
    [fetch_queue.READ],
    [fetch_queue.CHANGES],
    [fetch_queue.SEARCH],
    [fetch_queue.HISTORY, fetch_queue.PATIENT],
    [fetch_queue.LINKED, fetch_queue.LINKED_BACKLOG],
)
_SEARCHES_AT_ONCE = 4
_WATCH_SECONDS = 5
# A step may hold many slow documents. Its faults must not take the gateway out of use.
_PATIENT_WORK: dict[str, Any] = {"stuck_seconds": math.inf, "essential": False}

log = structlog.get_logger()


class Gateway(Service):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "gateway", tables.HISTORY)
        self.archive = store.Archive(self.database)
        publisher = Publisher(self.archive, context.bus, context.reader)
        self._publishing = self.work("publish", publisher.step)
        self.intake = Intake(context, self.archive, self._publishing.wake)
        self._follow_links()
        rereader = Rereader(context, self.archive)
        context.callback(rereader.release)
        self.work("reread", rereader.step, idle_seconds=5, **_PATIENT_WORK)
        self.consume(events.DERIVED, self._accept_derived)
        self._credentials = all_credentials(context.site, context.settings)
        self._sources, self._watched_at = SourceWatch(self.archive, self._credentials), -math.inf
        self.work("watch", self._watch)
        self.work("canary", CanarySender(context, self.archive, self._publishing.wake).step)
        self.routers.append(FhirRoutes(self, self._credentials, context.site).router)
        self.servicers.append(
            Servicer("footwatch.v1.GatewayService", add_GatewayServiceServicer_to_server, self)
        )
        self._servers: dict[str, Ehr] = {}
        self.listeners: list[Listener] = []
        for name, source in context.site.sources.items():
            self._listen(name, source.hl7v2)
            if source.fhir:
                self._fetch_from(name, source.fhir)
            if source.kafka:
                self._read_topics(name, source.kafka)

    def receive(
        self, source: str, documents: Sequence[Document], import_id: str | None
    ) -> list[Response]:
        outcomes = self.intake.accept_all(source, documents, import_id)
        return [reply(outcome, self.intake.can_fetch(source)) for outcome in outcomes]

    def complete_import(self, source: str, import_id: str) -> int:
        return self.intake.complete_import(source, import_id)

    def GetResource(self, request: GetResourceRequest, _: object) -> GetResourceResponse:
        row = self.archive.newest(request.source, request.resource)
        if row is None or not row.body:
            raise NotFound("the archive holds no such resource")
        return GetResourceResponse(fhir_json=row.body)

    def Submit(self, request: SubmitRequest, _: object) -> SubmitResponse:
        try:
            entries = unpack(request.fhir_json).entries
        except Refused as error:
            raise InvalidRequest(str(error)) from error
        reader, put = self.context.reader, self.context.blobs.put
        verdicts = [admit(entry, request.source, reader, put, "entered") for entry in entries]
        # Somebody is waiting, and can correct a value that would otherwise be set aside.
        faults = [[v.reason] if isinstance(v, Rejected) else v.warnings for v in verdicts]
        if any(faults):
            raise InvalidRequest("; ".join(text for part in faults for text in part))
        admitted = [verdict for verdict in verdicts if isinstance(verdict, Admitted)]
        self.archive.append(request.source, admitted, entered=True)
        self._publishing.wake()
        return SubmitResponse()

    def ListSources(self, _request: ListSourcesRequest, _: object) -> ListSourcesResponse:
        heard = {name: self.archive.last_heard(name) for name in self._credentials}
        return ListSourcesResponse(
            sources=[
                SourceStatus(name=name, last_event=at.isoformat() if at else "")
                for name, at in heard.items()
            ]
        )

    def WriteBack(self, request: WriteBackRequest, _: object) -> WriteBackResponse:
        try:
            self._server(request.source).transact(request.fhir_json)
        except EhrRefused as error:
            raise InvalidRequest(str(error)) from error
        return WriteBackResponse()

    def CallEhr(self, request: CallEhrRequest, _: object) -> CallEhrResponse:
        return relay(self._server(request.source), request)

    def _server(self, source: str) -> Ehr:
        if source not in self._servers:
            raise InvalidRequest(f"source '{source}' has no FHIR server to write to")
        return self._servers[source]

    def _watch(self) -> bool:
        if time.monotonic() - self._watched_at > _WATCH_SECONDS:
            self._sources.look()
            metrics.UNLINKED.set(self.archive.count_pending())
            for name, ehr in list(self._servers.items()):
                self.intake.fetch_queue.reset_future_times(name, ehr.server.catch_up_minutes * 60)
            for idle in self.archive.idle_imports():
                log.warning("an import has stopped; what it sent now counts", source=idle.source)
                self.complete_import(idle.source, idle.import_id)
            self._watched_at = time.monotonic()
        return False

    def _follow_links(self) -> None:
        """Each lane has a thread, so that a slow document or an import holds up no live note."""
        linker = Linker(self.archive, self.context.reader, self.context.blobs)
        workers = [
            self.work(
                f"link.{lane.name.lower()}",
                partial(linker.step, lane),
                background=lane != Lane.LIVE,
                **_PATIENT_WORK,
            )
            for lane in Lane
        ]
        self.intake.on_links = workers[Lane.LIVE].wake
        linker.on_linked = self._publishing.wake

    def _listen(self, source: str, feed: Hl7Feed) -> None:
        def accept(document: Document) -> list[str]:
            return self.intake.accept(source, document).errors

        for port in feed.ports:
            listener = Listener(self.context.settings.host, port, feed, accept)
            self.context.callback(listener.server_close)
            self.listeners.append(listener)
            self.work(f"mllp.{listener.port}", listener.step)

    def _fetch_from(self, source: str, server: FhirServer) -> None:
        ehr = self._servers[source] = Ehr(server)
        self.context.callback(ehr.close)
        heard = self.archive.last_heard(source)
        since = heard.timestamp() if heard else time.time()
        self.intake.fetch_queue.watch(source, types_to_watch(server), server.roster, since)

        def start(name: str, kinds: list[str], **options: Any) -> None:
            worker = FetchWorker(self.context.site, source, kinds, ehr, self.intake)
            self.context.callback(worker.release)
            self.work(f"{source}.{name}", worker.step, **options)

        for kinds in _FETCH_WORKER_KINDS:
            start(kinds[0], kinds)
        for number in range(1, _SEARCHES_AT_ONCE if server.per_patient else 1):
            start(f"{fetch_queue.SEARCH}.{number}", [fetch_queue.SEARCH])
        if server.roster:
            start(fetch_queue.ROSTER, [fetch_queue.ROSTER], **_PATIENT_WORK)

    def _read_topics(self, source: str, feed: KafkaFeed) -> None:
        for topic in feed.topics:
            accept = partial(accept_records, self.intake, source)
            reader = TopicReader(topic, feed, accept, self.dead_letters)
            self.context.callback(reader.close)
            self.work(f"{source}.{topic}", reader.step)

    def _accept_derived(self, batch: Sequence[Message]) -> None:
        derived = []
        for message in batch:
            event = events.decode_envelope(message.header)
            if event.origin == "derived":
                derived.append(message)
            elif content := self.context.blobs.get(event.blob) if event.blob else message.value:
                # A dead letter of the gateway's own, replayed.
                accept_records(self.intake, event.source, [Message(message.topic, "", content)])
            elif "/" in event.resource:
                self.intake.fetch_queue.enqueue(event.source, fetch_queue.READ, [event.resource])
        if derived:
            self.archive.append_derived(derived)
            self._publishing.wake()


build = Gateway
