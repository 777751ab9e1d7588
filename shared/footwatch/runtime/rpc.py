"""gRPC: a server with health, reflection and authentication, and calls with deadlines."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from footwatch.errors import ConfigurationError
from footwatch.retrying import TRANSIENT_ERRORS
from footwatch.runtime import metrics, tracing
from footwatch.runtime.auth import holder
from footwatch.runtime.logs import fault
from footwatch.runtime.settings import Settings
from footwatch.runtime.tls import Identity

DEADLINE_SECONDS = 3.0
_OPTIONS = [("grpc.max_receive_message_length", 64 << 20), ("grpc.so_reuseport", 0)]

Request = TypeVar("Request")
Response = TypeVar("Response")
log = structlog.get_logger()


class NotFound(Exception):
    """Raised by a servicer, and by `Peers.call` when a servicer raised it."""


class InvalidRequest(Exception):
    """Like NotFound, for INVALID_ARGUMENT. The caller sees the message."""


class PeerUnavailable(ConnectionError):
    """The other service gave no answer in time."""


_STATUSES = {NotFound: grpc.StatusCode.NOT_FOUND, InvalidRequest: grpc.StatusCode.INVALID_ARGUMENT}


@dataclass(frozen=True)
class Servicer:
    """`Servicer("footwatch.v1.X", add_XServicer_to_server, X())`."""

    name: str
    add: Callable[[Any, grpc.Server], None]
    implementation: object


class _Guard(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._tokens = {"grpc": token}

    def intercept_service(self, continuation: Any, details: Any) -> Any:
        handler = continuation(details)
        if handler is None or details.method == f"/{health.SERVICE_NAME}/Check":
            return handler
        if not holder(dict(details.invocation_metadata).get("authorization"), self._tokens):
            metrics.RPCS.labels(details.method, "UNAUTHENTICATED").inc()
            return grpc.stream_stream_rpc_method_handler(_refuse)
        if handler.unary_unary is None:
            return handler
        return handler._replace(unary_unary=_answering(details.method, handler.unary_unary))


def _refuse(_: object, context: grpc.ServicerContext) -> Any:
    context.abort(grpc.StatusCode.UNAUTHENTICATED, "send the gRPC token as a bearer token")


def _answering(method: str, serve: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def answer(request: object, context: grpc.ServicerContext) -> object:
        status, detail = grpc.StatusCode.OK, ""
        try:
            parent = dict(context.invocation_metadata()).get(tracing.TRACEPARENT)
            with tracing.span(method, str(parent or "")):
                return serve(request, context)
        except (NotFound, InvalidRequest) as error:
            status, detail = _STATUSES[type(error)], str(error)
        except Exception as error:
            passing = isinstance(error, TRANSIENT_ERRORS)
            status = grpc.StatusCode.UNAVAILABLE if passing else grpc.StatusCode.INTERNAL
            log.error("call failed", method=method, **fault(error))
        finally:
            metrics.RPCS.labels(method, status.name).inc()
        return context.abort(status, detail)

    return answer


class _Health(health.HealthServicer):
    def __init__(self, alive: Callable[[], bool]) -> None:
        super().__init__()
        self._alive = alive

    def Check(self, request: Any, context: Any) -> health_pb2.HealthCheckResponse:
        return health_pb2.HealthCheckResponse(status="SERVING" if self._alive() else "NOT_SERVING")


def serve_grpc(
    settings: Settings, port: int, servicers: Iterable[Servicer], alive: Callable[[], bool]
) -> tuple[grpc.Server, int]:
    """Starts a server, and gives it with its port."""
    server = grpc.server(
        ThreadPoolExecutor(4, "grpc"),
        interceptors=[_Guard(settings.secret("grpc_token"))],
        options=_OPTIONS,
        maximum_concurrent_rpcs=256,
    )
    names = [health.SERVICE_NAME, reflection.SERVICE_NAME]
    for servicer in servicers:
        servicer.add(servicer.implementation, server)
        names.append(servicer.name)
    health_pb2_grpc.add_HealthServicer_to_server(_Health(alive), server)
    reflection.enable_server_reflection(names, server)
    return server, _start(server, f"{settings.host}:{port}", settings.tls)


def serve_health(host: str, port: int, alive: Callable[[], bool]) -> grpc.Server:
    """Health alone and without TLS, which Kubernetes' gRPC probe cannot speak."""
    server = grpc.server(ThreadPoolExecutor(1, "health"), options=[("grpc.so_reuseport", 0)])
    health_pb2_grpc.add_HealthServicer_to_server(_Health(alive), server)
    _start(server, f"{host}:{port}", None)
    return server


def _start(server: grpc.Server, address: str, tls: Path | None) -> int:
    try:
        if tls:
            port = server.add_secure_port(address, Identity.within(tls).for_server())
        else:
            port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise ConfigurationError(f"gRPC cannot listen on {address}") from error
    server.start()
    return port


class Peers:
    """The other services, by name."""

    def __init__(self, settings: Settings, addresses: Mapping[str, str]) -> None:
        self._settings = settings
        self.addresses = dict(addresses)
        self._channels: dict[str, grpc.Channel] = {}
        for peer in addresses:
            metrics.UNANSWERED.labels(peer)

    def call(
        self,
        service: str,
        method: Callable[[grpc.Channel], "grpc.UnaryUnaryMultiCallable[Request, Response]"],
        request: Request,
        deadline: float = DEADLINE_SECONDS,
    ) -> Response:
        """`call("wound", lambda channel: WoundServiceStub(channel).GetOverlay, request)`."""
        if service not in self.addresses:
            raise PeerUnavailable(f"FOOTWATCH_PEERS__{service.upper()} is not set")
        if service not in self._channels:
            self._channels[service] = self._connect(self.addresses[service])
        token = f"Bearer {self._settings.secret('grpc_token')}"
        metadata = (("authorization", token), *tracing.headers().items())
        try:
            return method(self._channels[service])(request, timeout=deadline, metadata=metadata)
        except grpc.RpcError as error:
            for kind, status in _STATUSES.items():
                if error.code() == status:
                    raise kind(error.details()) from error
            metrics.UNANSWERED.labels(service).inc()
            raise PeerUnavailable(f"{service}: {error.code().name}") from error

    def _connect(self, address: str) -> grpc.Channel:
        options = [*_OPTIONS, ("grpc.max_reconnect_backoff_ms", 2_000)]
        if folder := self._settings.tls:
            return grpc.secure_channel(address, Identity.within(folder).for_client(), options)
        return grpc.insecure_channel(address, options)

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()
