"""The /fhir routes. The bearer token names the source."""

import asyncio
import gzip
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Protocol

import structlog
from fastapi import APIRouter, Request, Response
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from footwatch.retrying import TRANSIENT_ERRORS
from footwatch.runtime import tracing
from footwatch.runtime.auth import holder
from footwatch.runtime.logs import fault
from footwatch.site import Site
from footwatch_gateway.files.importer import IMPORT_HEADER
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_gateway.inbound.batcher import MOST_BATCHED_ENTRIES, RequestBatcher
from footwatch_gateway.inbound.credentials import SIGNATURE_HEADER, Credentials
from footwatch_gateway.inbound.replies import acceptance, capabilities, refusal
from footwatch_gateway.inbound.uploads import Busy, Upload, Uploads
from footwatch_gateway.parsing.attachments import has_attachments
from footwatch_gateway.parsing.documents import Document, Refused
from footwatch_gateway.parsing.unpacking import unpack, unpack_at, unpack_where

LARGEST_REQUEST = 64 << 20
MOST_BYTES_IN_FLIGHT = 256 << 20
MOST_REQUESTS_IN_FLIGHT = 512
SILENT_SECONDS = 60
# Large requests take turns, which bounds memory and leaves threads for single events.
_LARGE, _MOST_LARGE_AT_ONCE = 256 << 10, 2
# How many threads one source's photos and long lists may use. Its imports get as many again.
_MOST_ALONE_AT_ONCE = 6
# A body up to this size is parsed on the event loop, which is quicker than using a thread.
_SMALL = 16 << 10
_IMPORT_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_RETRY = {"Retry-After": "2"}

log = structlog.get_logger()


class Receiver(Protocol):
    """What the routes need of the gateway."""

    def receive(
        self, source: str, documents: Sequence[Document], import_id: str | None
    ) -> list[Response]: ...

    def complete_import(self, source: str, import_id: str) -> int: ...


class _TooLarge(Exception):
    pass


class FhirRoutes:
    def __init__(
        self, gateway: Receiver, credentials: Mapping[str, Credentials], site: Site
    ) -> None:
        self._gateway, self._credentials, self._site = gateway, credentials, site
        self._tokens = {name: source.token for name, source in credentials.items() if source.token}
        self._uploads = Uploads()
        self._turns = asyncio.Semaphore(_MOST_LARGE_AT_ONCE)
        # Each source's live events and its imports queue apart, so that none is behind the rest.
        self._lanes: dict[tuple[str, bool], asyncio.Semaphore] = defaultdict(
            partial(asyncio.Semaphore, _MOST_ALONE_AT_ONCE)
        )
        self._batchers = {
            name: RequestBatcher(partial(gateway.receive, name, import_id=None))
            for name in self._tokens
        }
        self.router = APIRouter()
        add = self.router.add_route
        add("/fhir", self._post, ["POST"])
        add("/fhir/{type}/{id}", self._put_or_delete, ["PUT", "DELETE"])
        add("/fhir/", self._post, ["POST"])
        add("/fhir/metadata", self._metadata, ["GET"])
        add("/fhir/$import-complete", self._complete, ["POST"])
        add("/fhir/{type}", self._post_or_put_where, ["POST", "PUT"])
        add("/fhir/{type}/{id}/_history/{version}", self._put_or_delete, ["PUT", "DELETE"])
        add("/hl7v2", self._hl7v2, ["POST"])

    async def _metadata(self, _: Request) -> Response:
        return capabilities()

    async def _post(self, request: Request) -> Response:
        def read(_: str, body: bytes) -> Document:
            # Medplum's delete. Its signature does not cover this header, but the token does.
            if deleted := request.headers.get("x-medplum-deleted-resource"):
                kind, _, name = deleted.partition("/")
                return unpack_at(kind, name, None)
            return unpack(body) if body.strip() else Document("several", [], ping=True)

        return await self._serve(request, partial(self._receive, read))

    async def _post_or_put_where(self, request: Request) -> Response:
        put = request.method == "PUT"
        search = request.url.query if put else request.headers.get("if-none-exist", "")
        if not search:
            return await self._post(request)

        def read(_: str, body: bytes) -> Document:
            return unpack_where(request.path_params["type"], search, body)

        return await self._serve(request, partial(self._receive, read))

    async def _put_or_delete(self, request: Request) -> Response:
        def read(_: str, body: bytes) -> Document:
            content = body if request.method == "PUT" else None
            return unpack_at(request.path_params["type"], request.path_params["id"], content)

        return await self._serve(request, partial(self._receive, read))

    async def _hl7v2(self, request: Request) -> Response:
        def read(source: str, body: bytes) -> Document:
            return unpack_hl7(body, self._site.source(source).hl7v2)

        return await self._serve(request, partial(self._receive, read))

    async def _complete(self, request: Request) -> Response:
        async def complete(upload: Upload, import_id: str | None, _: bytes) -> Response:
            if not import_id:
                raise Refused(f"name the import in the {IMPORT_HEADER} header")
            patients = await run_in_threadpool(
                self._gateway.complete_import, upload.source, import_id
            )
            return acceptance(f"import complete for {patients} patients")

        return await self._serve(request, complete)

    async def _receive(
        self,
        read: Callable[[str, bytes], Document],
        upload: Upload,
        import_id: str | None,
        body: bytes,
    ) -> Response:
        source, lane = upload.source, self._lanes[upload.source, bool(import_id)]

        async def alone(document: Document) -> Response:
            return (await run_in_threadpool(self._gateway.receive, source, [document], import_id))[
                0
            ]

        if len(body) > _LARGE:
            async with upload.turn(lane), upload.turn(self._turns):
                return await alone(await run_in_threadpool(read, source, body))
        small = len(body) <= _SMALL
        document = read(source, body) if small else await run_in_threadpool(read, source, body)
        document = replace(document, trace=None if import_id else tracing.new_trace())
        # The blob store may be slow or away, which must hold up no other request.
        attached = any(has_attachments(entry.resource, entry.body) for entry in document.entries)
        if attached or import_id or len(document.entries) > MOST_BATCHED_ENTRIES:
            async with upload.turn(lane):
                return await alone(document)
        return await self._batchers[source].submit(document)

    async def _serve(
        self, request: Request, act: Callable[[Upload, str | None, bytes], Awaitable[Response]]
    ) -> Response:
        if not (source := holder(request.headers.get("authorization"), self._tokens)):
            text = "send the source's ingest token, as 'Authorization: Bearer TOKEN'"
            return refusal(401, "login", text, {"WWW-Authenticate": "Bearer"})
        import_id = request.headers.get(IMPORT_HEADER)
        if import_id is not None and not _IMPORT_ID.fullmatch(import_id):
            return refusal(400, "invalid", f"{IMPORT_HEADER} takes up to 64 letters and digits")
        upload = Upload(source)

        def reserve(size: int) -> None:
            if upload.size + size > LARGEST_REQUEST:
                raise _TooLarge
            # A request of the usual size is never refused for what others hold.
            self._uploads.grow(upload, size, MOST_BYTES_IN_FLIGHT, MOST_BYTES_IN_FLIGHT >> 10)

        try:
            share = MOST_REQUESTS_IN_FLIGHT // len(self._tokens)
            self._uploads.begin(upload, MOST_REQUESTS_IN_FLIGHT, share)
            body = await _body(request, upload, reserve)
            if not self._credentials[source].signed(
                body, request.headers.get(SIGNATURE_HEADER, "")
            ):
                return refusal(401, "security", f"{SIGNATURE_HEADER} does not match the body")
            if request.headers.get("content-encoding", "").lower() == "gzip":
                body = await _gunzipped(body, reserve)
            return await act(upload, import_id, body)
        except Refused as error:
            return refusal(400, "structure", str(error))
        except ClientDisconnect:
            return refusal(400, "incomplete", "the body was cut short")
        except _TooLarge:
            text = f"a request may hold {LARGEST_REQUEST >> 20} MB; send it in parts"
            return refusal(413, "too-long", text)
        except Busy:
            text = "there are too many requests at once, or this one came too slowly"
            return refusal(429, "throttled", text, _RETRY | {"Connection": "close"})
        except TRANSIENT_ERRORS as error:
            log.warning("could not archive a request", **fault(error))
            return refusal(503, "transient", "it could not be stored; send it again", _RETRY)
        finally:
            self._uploads.end(upload)


async def _body(request: Request, upload: Upload, reserve: Callable[[int], None]) -> bytes:
    if (announced := int(request.headers.get("content-length", 0))) > LARGEST_REQUEST:
        raise _TooLarge
    parts = []
    loop = asyncio.get_running_loop()
    async with upload.waiting(SILENT_SECONDS) as wait:
        async for part in request.stream():
            reserve(len(part))
            parts.append(part)
            # Setting a timer is costly, and most bodies are complete in their first part.
            if part and upload.size != announced:
                wait.reschedule(loop.time() + SILENT_SECONDS)
    return b"".join(parts)


async def _gunzipped(body: bytes, reserve: Callable[[int], None]) -> bytes:
    parts = []
    with gzip.open(io.BytesIO(body)) as packed:
        try:
            while part := await run_in_threadpool(packed.read, 1 << 20):
                reserve(len(part))
                parts.append(part)
        except (OSError, EOFError, zlib.error) as error:
            raise Refused(f"the body is not valid gzip: {error}") from error
    return b"".join(parts)
