"""One trace from the EHR's request to the delivered alert, by OpenTelemetry.

Work is done in batches and rests in tables between steps, so the trace context travels with each
event, as text: when the gateway received it and, if it is traced, a W3C traceparent. With no
collector set, OpenTelemetry is not imported. Spans hold no patient data: no paths, no attributes
from a record, and no exception messages.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from starlette.types import ASGIApp, Receive, Scope, Send

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.trace import Tracer

TRACEPARENT = "traceparent"
Key = TypeVar("Key")

_tracer: "Tracer | None" = None
_UNTRACED = nullcontext()


@contextmanager
def exporting(url: str, share: float, service: str) -> Iterator[None]:
    """Sends spans to an OTLP/HTTP collector until the block ends."""
    global _tracer
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

    # Never the global provider: libraries would report URLs to it, and those name patients.
    provider = TracerProvider(
        ParentBasedTraceIdRatio(share), Resource.create({"service.name": service})
    )
    exporter = OTLPSpanExporter(f"{url.rstrip('/')}/v1/traces", timeout=5)
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1_000))
    _tracer = provider.get_tracer("footwatch")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def span(name: str, parent: str | None = None) -> AbstractContextManager[object]:
    """A span under this trace context or traceparent, or else under the current span."""
    return _span(_tracer, name, parent) if _tracer else _UNTRACED


def headers() -> dict[str, str]:
    """What a call sends, so that the other end joins the current trace."""
    carrier: dict[str, str] = {}
    if _tracer:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(carrier)
    return carrier


def new_trace() -> str:
    """For what is being received now."""
    with span("archive"):
        return _with_current_span(f"{time.time():.3f}")


def age(trace: str) -> float:
    """Seconds since the gateway received the event."""
    return max(0.0, time.time() - float(trace.partition(" ")[0]))


def followed(name: str, traces: Mapping[Key, str], began_ns: int) -> Mapping[Key, str]:
    """Records a batch's step in each trace that it served, and gives the contexts to pass on."""
    if _tracer is None:
        return traces
    after = {}
    for trace in set(traces.values()):
        with _span(_tracer, name, trace, began_ns):
            after[trace] = _with_current_span(trace.partition(" ")[0])
    return {key: after[trace] for key, trace in traces.items()}


class TracedRequests:
    """ASGI middleware. It names a span by the method alone, since a path can name a patient."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in ("/healthz", "/readyz", "/metrics"):
            await self._app(scope, receive, send)
            return
        parent = dict(scope["headers"]).get(TRACEPARENT.encode(), b"").decode("latin-1")
        with span(f"HTTP {scope['method']}", parent):
            await self._app(scope, receive, send)


@contextmanager
def _span(
    tracer: "Tracer", name: str, parent: str | None, began_ns: int | None = None
) -> Iterator[None]:
    from opentelemetry.trace import StatusCode

    with tracer.start_as_current_span(
        name,
        _context_of(parent) if parent else None,
        start_time=began_ns,
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield
        except Exception as error:
            current.set_status(StatusCode.ERROR, type(error).__name__)
            raise


def _context_of(parent: str) -> "Context":
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator().extract({TRACEPARENT: parent.rpartition(" ")[2]})


def _with_current_span(received: str) -> str:
    return f"{received} {headers().get(TRACEPARENT, '')}".rstrip()
