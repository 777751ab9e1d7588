"""Every Prometheus metric. No label ever names a patient."""

from prometheus_client import Counter, Gauge, Histogram

RECEIVED = Counter(
    "footwatch_events_received", "Resources sent to the gateway", ["source", "outcome"]
)
HANDLED = Counter("footwatch_messages_handled", "Messages read and handled", ["service", "topic"])
LAG = Gauge("footwatch_consumer_lag", "Messages not yet read", ["service", "topic"])
DEAD_LETTERS = Gauge("footwatch_dead_letters", "Dead letters that await a replay", ["service"])
FAULTS = Counter("footwatch_worker_faults", "Steps that failed and will be retried", ["worker"])
ASSESSED = Counter("footwatch_assessments", "Assessments that changed", ["service"])
MODEL = Gauge("footwatch_model_info", "1 for the model in use", ["service", "version"])
PHOTO_SECONDS = Histogram("footwatch_photo_seconds", "Time to analyse one photo")
ALERTS = Counter("footwatch_alerts_raised", "Alerts raised", ["kind", "urgency"])
DELIVERIES = Counter("footwatch_deliveries", "Attempts to deliver an alert", ["outcome"])
UNDELIVERED = Gauge("footwatch_undelivered", "Deliveries that have failed and are being retried")
RPCS = Counter("footwatch_grpc_calls", "gRPC calls served", ["method", "code"])
