"""Records on a hospital's own Kafka topic: resources, Bundles, and LinuxForHealth's envelope."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import msgspec
import structlog

from footwatch.bus import BusUnavailable, Message
from footwatch.bus.dead_letters import DeadLetters
from footwatch.errors import ConfigurationError
from footwatch.fhir.references import literal
from footwatch.retrying import TRANSIENT_ERRORS, isolate
from footwatch.runtime import metrics
from footwatch.runtime.consumer import Consumer
from footwatch.runtime.logs import fault
from footwatch.runtime.worker import IDLE_SECONDS
from footwatch.site import KafkaFeed, secret_in
from footwatch_gateway.intake import Intake
from footwatch_gateway.parsing.characters import mended_json
from footwatch_gateway.parsing.documents import Document, Entry, Refused
from footwatch_gateway.parsing.unpacking import unpack

_BATCH = 500
_REST_SECONDS = 5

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
            msgspec.json.decode(mended_json(value), type=_Envelope)
            if b'"operationType"' in value
            else None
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


def accept_records(intake: Intake, source: str, batch: Sequence[Message]) -> None:
    # A failure becomes the gateway's own dead letter, so no replay writes to the hospital's topic.
    for message, error in isolate(batch, partial(_accept, intake, source), TRANSIENT_ERRORS):
        intake.keep_refused(source, message.value, f"{type(error).__name__}: {error}")


def _accept(intake: Intake, source: str, batch: Sequence[Message]) -> None:
    read = []
    for message in batch:
        try:
            read.append((message.value, unpack_record(message.key, message.value)))
        except Refused as error:
            intake.keep_refused(source, message.value, str(error))
    outcomes = intake.accept_all(source, [document for _, document in read])
    for (value, _), outcome in zip(read, outcomes, strict=True):
        intake.keep_rejected(source, outcome, value)


def client_settings(feed: KafkaFeed) -> dict[str, str]:
    from footwatch.bus.kafka import SAFE_READING

    given = feed.client | {name: secret_in(variable) for name, variable in feed.client_env.items()}
    for name in given:
        if name in SAFE_READING:
            raise ConfigurationError(f"site file: '{name}' is not a Kafka setting that can be set")
        if name.endswith(("password", "secret", "key.pem")) and name in feed.client:
            raise ConfigurationError(f"site file: name {name}'s variable under client_env")
    return given | {"bootstrap.servers": ",".join(feed.servers)}


class TopicReader:
    """The hospital's broker being away must hold up no other way in, nor make it look unready."""

    def __init__(
        self,
        topic: str,
        feed: KafkaFeed,
        handle: Callable[[Sequence[Message]], None],
        dead_letters: DeadLetters,
    ) -> None:
        from footwatch.bus.kafka import KafkaSubscription

        subscription = KafkaSubscription(client_settings(feed) | {"group.id": feed.group}, topic)
        self._topic, self.close = topic, subscription.close
        self._consumer = Consumer("gateway", topic, subscription, handle, dead_letters, _BATCH)
        self._resting_until = 0.0

    def step(self) -> bool:
        if time.monotonic() < self._resting_until:
            return False
        try:
            self._consumer.step(IDLE_SECONDS)
        except BusUnavailable as error:
            metrics.FAULTS.labels(f"gateway.{self._topic}").inc()
            log.warning("could not read the topic", topic=self._topic, **fault(error))
            self._resting_until = time.monotonic() + _REST_SECONDS
        return True
