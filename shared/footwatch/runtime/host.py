"""Runs services in this process: their workers, a gRPC server each, and one HTTP server."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import structlog
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from footwatch.errors import ConfigurationError
from footwatch.retrying import TRANSIENT_ERRORS
from footwatch.runtime import metrics, tracing
from footwatch.runtime.auth import holder
from footwatch.runtime.http_server import BoundedServer
from footwatch.runtime.logs import fault
from footwatch.runtime.rpc import serve_grpc, serve_health
from footwatch.runtime.service import Context, Service
from footwatch.runtime.tls import Identity

MOST_CONNECTIONS = 2_048
_DRAIN_SECONDS = 20

log = structlog.get_logger()


def http_app(context: Context, services: Sequence[Service]) -> FastAPI:
    app = FastAPI(
        title="Footwatch",
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        # Given an OTEL_* variable, FastAPI would export paths and errors, which name patients.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    if context.settings.otlp_url:
        app.add_middleware(tracing.TracedRequests)

    def probe(check: Callable[[Service], bool], trouble: str = "") -> JSONResponse:
        states = {service.name: check(service) for service in services}
        body = {**states, "trouble": trouble} if trouble else states
        return JSONResponse(body, 200 if all(states.values()) else 503)

    @app.get("/healthz")
    async def alive() -> JSONResponse:
        return probe(lambda service: service.alive)

    @app.get("/readyz")
    async def ready() -> JSONResponse:
        return probe(
            lambda service: service.ready, "".join(service.trouble for service in services)
        )

    @app.get("/metrics")
    def scrape(request: Request) -> Response:
        secret = context.settings.secret
        tokens = {"metrics": secret("metrics_token"), "api": secret("api_token")}
        if not holder(request.headers.get("authorization"), tokens):
            raise HTTPException(401, "send the metrics token", {"WWW-Authenticate": "Bearer"})
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    def unavailable(_: Request, error: Exception) -> JSONResponse:
        log.warning("request failed", **fault(error))
        return JSONResponse({"detail": "try again shortly"}, 503, {"Retry-After": "5"})

    for kind in TRANSIENT_ERRORS:
        app.add_exception_handler(kind, unavailable)
    for service in services:
        for router in service.routers:
            app.include_router(router)
        for middleware in service.middleware:
            app.add_middleware(middleware)
        for status, handler in service.error_handlers.items():
            app.add_exception_handler(status, handler)
    return app


@contextmanager
def running(context: Context, builders: Sequence[Callable[[Context], Service]]) -> Iterator[None]:
    """Serves until the block ends, then drains. A port setting of 0 becomes the real port."""
    settings = context.settings
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port))
        settings.port = listener.getsockname()[1]
        services = [build(context) for build in builders]
        workers = [worker for service in services for worker in service.workers]
        identity = Identity.within(settings.tls) if settings.tls else None
        if identity:
            metrics.CERTIFICATE.labels("services").set(identity.expires().timestamp())
        if settings.otlp_url:
            name = f"footwatch-{services[0].name}" if len(services) == 1 else "footwatch"
            stack.enter_context(tracing.exporting(settings.otlp_url, settings.trace_share, name))

        @stack.callback
        def finish_steps() -> None:
            for worker in workers:
                worker.stop()
            deadline = time.monotonic() + _DRAIN_SECONDS
            for worker in workers:
                worker.join(max(0, deadline - time.monotonic()))

        for worker in workers:
            worker.start()
        for index, service in enumerate(services):
            wanted = settings.grpc_port and settings.grpc_port + index
            server, port = serve_grpc(settings, wanted, service.servicers, _liveness([service]))
            stack.callback(server.stop, 1)
            local = "127.0.0.1" if settings.host == "0.0.0.0" else settings.host
            context.peers.addresses[service.name] = f"{local}:{port}"
            log.info("serving", service=service.name, http_port=settings.port, grpc_port=port)
        if settings.health_port:
            probed = serve_health(settings.host, settings.health_port, _liveness(services))
            stack.callback(probed.stop, 1)
        app = http_app(context, services)
        stack.enter_context(_serving_http(app, listener, identity if settings.https else None))
        yield


def _liveness(services: Sequence[Service]) -> Callable[[], bool]:
    return lambda: all(service.alive for service in services)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), backlog=2048)
    except OSError as error:
        raise ConfigurationError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another with --port"
        ) from error
    # Accepted sockets inherit this. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _most_connections() -> int:
    # The databases and the other ports need files too.
    files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return min(MOST_CONNECTIONS, files // 2) if files > 0 else MOST_CONNECTIONS


@contextmanager
def _serving_http(app: FastAPI, listener: socket.socket, tls: Identity | None) -> Iterator[None]:
    # No access log: paths hold patients' ids.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=10,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    server = BoundedServer(config, listener, _most_connections())
    thread = threading.Thread(target=server.run, name="http", daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        yield
    finally:
        server.should_exit = True
        thread.join()
