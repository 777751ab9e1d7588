"""Every Prometheus metric. No label ever names a patient."""

from prometheus_client import Counter, Gauge, Histogram

RECEIVED = Counter(
    "footwatch_events_received", "Resources sent to the gateway", ["source", "outcome"]
)
NOTES = Counter("footwatch_notes", "Notes and reports whose attachments were opened", ["outcome"])
UNLINKED = Gauge("footwatch_links_pending", "Events whose notes or drug have yet to be read")
REREADING = Gauge("footwatch_rereading_events_left", "Archived events yet to be read again")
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
UNANSWERED = Counter("footwatch_grpc_unanswered", "gRPC calls made that got no answer", ["peer"])
LAST_EVENT = Gauge(
    "footwatch_source_last_event_timestamp_seconds", "When a source last sent an event", ["source"]
)
CANARY = Gauge(
    "footwatch_canary_timestamp_seconds", "When the last canary to reach care was sent", ["service"]
)
EVENT_TO_ALERT = Histogram(
    "footwatch_event_to_alert_seconds",
    "From the gateway's receipt of a live event until its alert is raised, or delivered",
    ["stage"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800),
)
CHARTS = Counter("footwatch_charts_assessed", "Charts assessed, changed or not", ["service"])
INCOMPLETE = Counter("footwatch_charts_incomplete", "Those that lacked an input", ["service"])
INPUTS = Counter("footwatch_inputs_present", "Those that had this input", ["service", "input"])
SCORED = Counter("footwatch_scores_given", "Times a model gave this score", ["service", "score"])
SCORE_SUM = Counter("footwatch_scores_summed", "The sum of those scores", ["service", "score"])
CERTIFICATE = Gauge(
    "footwatch_certificate_expiry_timestamp_seconds", "When the loaded certificate ends", ["name"]
)
