"""gRPC: a server with health, reflection and authentication, and typed clients."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
from footwatch.v1.assessment_pb2_grpc import AssessmentServiceStub
from footwatch.v1.care_pb2_grpc import CareServiceStub
from footwatch.v1.gateway_pb2_grpc import GatewayServiceStub
from footwatch.v1.risk_pb2_grpc import RiskServiceStub
from footwatch.v1.survival_pb2_grpc import SurvivalServiceStub
from footwatch.v1.wound_pb2_grpc import WoundServiceStub

DEADLINE_SECONDS = 3.0
_OPTIONS = [("grpc.max_receive_message_length", 64 << 20), ("grpc.so_reuseport", 0)]

log = structlog.get_logger()


class NotFound(Exception):
    """Raised by a servicer, and then by the client that called it."""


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


class _ServerInterceptor(grpc.ServerInterceptor):
    """Refuses every call that lacks the token, except the health check."""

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
        return handler._replace(unary_unary=_with_statuses(details.method, handler.unary_unary))


def _refuse(_: object, context: grpc.ServicerContext) -> Any:
    context.abort(grpc.StatusCode.UNAUTHENTICATED, "send the gRPC token as a bearer token")


def _with_statuses(method: str, serve: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Traces and counts each call, and turns an exception into a gRPC status."""

    def answer(request: object, context: grpc.ServicerContext) -> object:
        status, detail = grpc.StatusCode.OK, ""
        try:
            parent = dict(context.invocation_metadata()).get(tracing.TRACEPARENT)
            with tracing.span(method, str(parent or "")):
                return serve(request, context)
        except (NotFound, InvalidRequest) as error:
            status, detail = _STATUSES[type(error)], str(error)
        except Exception as error:
            transient = isinstance(error, TRANSIENT_ERRORS)
            status = grpc.StatusCode.UNAVAILABLE if transient else grpc.StatusCode.INTERNAL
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
        interceptors=[_ServerInterceptor(settings.secret("grpc_token"))],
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


class _CallDetails(grpc.ClientCallDetails):
    def __init__(self, given: grpc.ClientCallDetails, token: str) -> None:
        self.method = given.method
        self.timeout = DEADLINE_SECONDS if given.timeout is None else given.timeout
        self.metadata = (("authorization", f"Bearer {token}"), *tracing.headers().items())


class _ClientInterceptor(grpc.UnaryUnaryClientInterceptor):
    """Adds the token, the trace and a deadline to each call, and translates its errors."""

    def __init__(self, service: str, token: str) -> None:
        self._service, self._token = service, token

    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        outcome = continuation(_CallDetails(details, self._token), request)
        if not isinstance(outcome, grpc.RpcError):
            return outcome
        for kind, status in _STATUSES.items():
            if outcome.code() == status:
                raise kind(outcome.details()) from outcome
        metrics.UNANSWERED.labels(self._service).inc()
        raise PeerUnavailable(f"{self._service}: {outcome.code().name}") from outcome


class Peers:
    """Typed clients for the other services: `peers.wound.GetOverlay(request, timeout=20)`.

    A call that gives no timeout has DEADLINE_SECONDS. It raises NotFound or InvalidRequest if the
    servicer did, and PeerUnavailable for any other failure. Asking for the client of a service
    whose address is not known raises PeerUnavailable too.
    """

    def __init__(self, settings: Settings, addresses: Mapping[str, str]) -> None:
        self._settings = settings
        self.addresses = dict(addresses)
        self._channels: dict[str, grpc.Channel] = {}
        for peer in addresses:
            metrics.UNANSWERED.labels(peer)

    @property
    def gateway(self) -> GatewayServiceStub:
        return GatewayServiceStub(self.channel("gateway"))

    @property
    def risk(self) -> RiskServiceStub:
        return RiskServiceStub(self.channel("risk"))

    @property
    def survival(self) -> SurvivalServiceStub:
        return SurvivalServiceStub(self.channel("survival"))

    @property
    def wound(self) -> WoundServiceStub:
        return WoundServiceStub(self.channel("wound"))

    @property
    def care(self) -> CareServiceStub:
        return CareServiceStub(self.channel("care"))

    def assessments(self, service: str) -> AssessmentServiceStub:
        """The calls that every model service answers."""
        return AssessmentServiceStub(self.channel(service))

    def channel(self, service: str) -> grpc.Channel:
        """For a stub that has no property here, such as the health check's."""
        if service not in self.addresses:
            raise PeerUnavailable(f"FOOTWATCH_PEERS__{service.upper()} is not set")
        if service not in self._channels:
            self._channels[service] = self._connect(self.addresses[service])
        interceptor = _ClientInterceptor(service, self._settings.secret("grpc_token"))
        return grpc.intercept_channel(self._channels[service], interceptor)

    def _connect(self, address: str) -> grpc.Channel:
        options = [*_OPTIONS, ("grpc.max_reconnect_backoff_ms", 2_000)]
        if folder := self._settings.tls:
            return grpc.secure_channel(address, Identity.within(folder).for_client(), options)
        return grpc.insecure_channel(address, options)

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()
