"""The gateway service."""

import os
from collections.abc import Sequence

from fastapi import Response

from footwatch import events
from footwatch.bus import Message
from footwatch.runtime import metrics
from footwatch.runtime.outbox import relay
from footwatch.runtime.rpc import InvalidRequest, NotFound, Servicer
from footwatch.runtime.service import Context, Service
from footwatch.site import DEFAULT_SOURCE, ConfigurationError
from footwatch.v1.gateway_pb2 import (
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
from footwatch_gateway import archive
from footwatch_gateway.admission import Admitted, Rejected, admit, judge
from footwatch_gateway.ehr import Ehr, EhrRefused
from footwatch_gateway.outcomes import reply
from footwatch_gateway.routes import FhirRoutes
from footwatch_gateway.unpacking import Document, Refused, unpack


class Gateway(Service):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "gateway", archive.HISTORY)
        self.archive = archive.Archive(self.database)
        step = relay(
            self.database, context.bus, archive.archive, archive.OUTBOX_ORDER, self.archive.messages
        )
        self._publishing = self.work("publish", step)
        self.consume(events.DERIVED, self._take_derived)
        sources = context.site.sources
        self._servers = {name: Ehr(it.fhir) for name, it in sources.items() if it.fhir}
        for server in self._servers.values():
            context.callback(server.close)
        self._tokens = _source_tokens(context)
        self.routers.append(FhirRoutes(self, self._tokens).router)
        self.servicers.append(
            Servicer("footwatch.v1.GatewayService", add_GatewayServiceServicer_to_server, self)
        )

    def take(self, source: str, document: Document, import_id: str | None) -> Response:
        reader, put = self.context.reader, self.context.blobs.put
        verdicts = [judge(entry, source, reader, put) for entry in document.entries]
        admitted = [verdict for verdict in verdicts if isinstance(verdict, Admitted)]
        taken = sum(not isinstance(verdict, Rejected) for verdict in verdicts)
        if document.kind == "transaction" and taken < len(verdicts):
            admitted, taken = [], 0
        self.archive.append(source, admitted, import_id)
        self._publishing.wake()
        metrics.RECEIVED.labels(source, "accepted").inc(len(admitted))
        metrics.RECEIVED.labels(source, "refused").inc(len(verdicts) - taken)
        return reply(document, verdicts, taken)

    def complete_import(self, source: str, import_id: str) -> int:
        patients = self.archive.complete_import(source, import_id)
        self._publishing.wake()
        return patients

    def GetResource(self, request: GetResourceRequest, _: object) -> GetResourceResponse:
        row = self.archive.newest(request.source, request.resource)
        if row is None or not row.body:
            raise NotFound("the archive holds no such resource")
        return GetResourceResponse(fhir_json=row.body)

    def Submit(self, request: SubmitRequest, _: object) -> SubmitResponse:
        try:
            verdicts = self._admit(request.source, unpack(request.fhir_json))
        except Refused as error:
            raise InvalidRequest(str(error)) from error
        # Somebody is waiting, and can correct a value that would otherwise be set aside.
        faults = [[v.reason] if isinstance(v, Rejected) else v.warnings for v in verdicts]
        if any(faults):
            raise InvalidRequest("; ".join(text for part in faults for text in part))
        admitted = [verdict for verdict in verdicts if isinstance(verdict, Admitted)]
        self.archive.append(request.source, admitted, entered=True)
        self._publishing.wake()
        return SubmitResponse()

    def ListSources(self, _request: ListSourcesRequest, _: object) -> ListSourcesResponse:
        heard = {name: self.archive.last_heard(name) for name in self._tokens}
        return ListSourcesResponse(
            sources=[
                SourceStatus(name=name, last_event=at.isoformat() if at else "")
                for name, at in heard.items()
            ]
        )

    def WriteBack(self, request: WriteBackRequest, _: object) -> WriteBackResponse:
        if request.source not in self._servers:
            raise InvalidRequest(f"source '{request.source}' has no FHIR server to write to")
        try:
            self._servers[request.source].call("POST", "", request.fhir_json)
        except EhrRefused as error:
            raise InvalidRequest(str(error)) from error
        return WriteBackResponse()

    def _admit(self, source: str, document: Document) -> list[Admitted | Rejected]:
        reader, put = self.context.reader, self.context.blobs.put
        return [admit(entry, source, reader, put) for entry in document.entries]

    def _take_derived(self, batch: Sequence[Message]) -> None:
        self.archive.append_derived(batch)
        self._publishing.wake()


def _source_tokens(context: Context) -> dict[str, str]:
    tokens = {DEFAULT_SOURCE: context.settings.secret("ingest_token")}
    for name, source in context.site.sources.items():
        if source.token_env or name != DEFAULT_SOURCE:
            tokens[name] = os.environ.get(source.token_env or "", "").strip()
            if not tokens[name]:
                raise ConfigurationError(
                    f"source '{name}' needs a token_env that names a variable which is set"
                )
    if len(set(tokens.values())) < len(tokens):
        raise ConfigurationError("two sources have the same token, and could not be told apart")
    return tokens


build = Gateway
