"""Records on a hospital's own Kafka topic: resources, Bundles, and LinuxForHealth's envelope."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import structlog

from footwatch.bus import BusUnavailable, Message, Subscription
from footwatch.fhir.references import literal
from footwatch.runtime import metrics
from footwatch.runtime.consumer import Consumer
from footwatch.runtime.logs import fault
from footwatch.runtime.worker import IDLE_SECONDS
from footwatch.site import ConfigurationError, KafkaFeed, secret_in
from footwatch.store.dead_letters import DeadLetters
from footwatch_gateway.documents import Document, Entry, Refused
from footwatch_gateway.intake import Intake
from footwatch_gateway.unpacking import unpack

_BATCH = 500
_REST_SECONDS = 5
# An offset is committed only once its record is archived, and a failed write is never read.
_FIXED = {
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
}

log = structlog.get_logger()


class _Envelope(msgspec.Struct, rename="camel"):
    location: str
    operation_type: str
    last_updated: str | None = None
    resource: msgspec.Raw = msgspec.Raw(b"null")


def unpack_record(key: str, value: bytes) -> Document:
    """Raises Refused."""
    if not value:
        # A compacted topic's tombstone.
        named = literal(key)
        return Document("several", [Entry("", named)] if named else [])
    try:
        envelope = (
            msgspec.json.decode(value, type=_Envelope) if b'"operationType"' in value else None
        )
    except (ValueError, RecursionError):
        envelope = None
    if envelope is None:
        return unpack(value)
    if not (named := literal(envelope.location)):
        raise Refused("the envelope's location does not name a resource")
    if envelope.operation_type.lower() == "delete":
        version = envelope.location.partition("/_history/")[2]
        return Document("resource", [Entry("", named, b"", version, envelope.last_updated)])
    resource = bytes(envelope.resource)
    # A large resource is cut down, or left out.
    if resource == b"null" or b'"SUBSETTED"' in resource:
        return Document("several", [], wanted=[named])
    return unpack(resource)


def take_records(intake: Intake, source: str, batch: Sequence[Message]) -> None:
    read = []
    for message in batch:
        try:
            read.append((message.value, unpack_record(message.key, message.value)))
        except Refused as error:
            intake.keep_refused(source, message.value, str(error))
    outcomes = intake.accept_all(source, [document for _, document in read])
    for (value, _), outcome in zip(read, outcomes, strict=True):
        intake.keep_rejected(source, outcome, value)


def client_settings(feed: KafkaFeed) -> dict[str, Any]:
    from kafka import KafkaConsumer

    usual = KafkaConsumer.DEFAULT_CONFIG
    settings: dict[str, Any] = {"auto_offset_reset": "earliest", "metrics_enabled": False}
    given = feed.client | {name: secret_in(variable) for name, variable in feed.client_env.items()}
    for name, text in given.items():
        if name not in usual or name in _FIXED:
            raise ConfigurationError(f"site file: '{name}' is not a Kafka setting that can be set")
        if "password" in name and name in feed.client:
            raise ConfigurationError(f"site file: name {name}'s variable under client_env")
        kind = type(usual[name]) if isinstance(usual[name], int | float) else str
        try:
            settings[name] = msgspec.convert(text, kind, strict=False)
        except msgspec.ValidationError as error:
            raise ConfigurationError(f"site file: Kafka's {name}: {error}") from error
    return settings | _FIXED | {"bootstrap_servers": feed.servers, "group_id": feed.group}


class TopicReader:
    """Connects when it can: the hospital's broker being away must hold up no other way in."""

    def __init__(
        self,
        topic: str,
        feed: KafkaFeed,
        take: Callable[[Sequence[Message]], None],
        dead_letters: DeadLetters,
    ) -> None:
        self._topic, self._take, self._dead_letters = topic, take, dead_letters
        self._settings = client_settings(feed)
        self._subscription: Subscription | None = None
        self._consumer: Consumer | None = None
        self._resting_until = 0.0

    def step(self) -> bool:
        from kafka.errors import KafkaError

        if time.monotonic() < self._resting_until:
            return False
        try:
            self._consumer = self._consumer or self._connect()
            if not self._consumer.step():
                self._consumer.wait(IDLE_SECONDS)
        except (BusUnavailable, KafkaError) as error:
            metrics.FAULTS.labels(f"gateway.{self._topic}").inc()
            log.warning(
                "could not read the topic", topic=self._topic, **fault(error.__cause__ or error)
            )
            self._resting_until = time.monotonic() + _REST_SECONDS
        return True

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()

    def _connect(self) -> Consumer:
        from kafka import KafkaConsumer

        from footwatch.bus.kafka import KafkaSubscription

        subscription = KafkaSubscription(KafkaConsumer(self._topic, **self._settings), self._topic)
        self._subscription = subscription
        return Consumer(
            "gateway", self._topic, subscription, self._take, self._dead_letters, _BATCH
        )
