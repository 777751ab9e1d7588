"""The bus on Apache Kafka."""

import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import confluent_kafka as kafka
from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from footwatch.bus import BusUnavailable, Message, MessageRefused
from footwatch.errors import ConfigurationError

HEADER = "footwatch"
PATIENCE_SECONDS = 30
# A consumer's client id is this, and then its edition.
_CLIENT_PREFIX = "footwatch-"
# An offset is committed only once its message is handled, and an aborted write is never read.
SAFE_READING = {
    "enable.auto.offset.store": False,
    "enable.auto.commit": True,
    "isolation.level": "read_committed",
    "allow.auto.create.topics": False,
}
_READING = {
    "auto.offset.reset": "earliest",
    "auto.commit.interval.ms": 500,
    # How long a killed replica's partitions wait for another.
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 2_000,
    # A backlog waits in Kafka, and not in memory.
    "queued.max.messages.kbytes": 4_096,
    "fetch.max.bytes": 4 << 20,
    "fetch.queue.backoff.ms": 20,
    # How soon a new topic or partition is noticed.
    "topic.metadata.refresh.interval.ms": 10_000,
}
_WRITING = {
    "enable.idempotence": True,
    "allow.auto.create.topics": False,
    "partitioner": "murmur2_random",  # as Java's clients do
    "linger.ms": 50,  # publish flushes, so this only lets a batch fill
    "message.timeout.ms": PATIENCE_SECONDS * 1000,
    "delivery.report.only.error": True,
}
# One publish reaches the partitions one by one. This is long enough for the rest of it to come.
_GATHER_SECONDS = 0.008
_OUT_OF_REACH = (KafkaError._ALL_BROKERS_DOWN, KafkaError._AUTHENTICATION, KafkaError._SSL)
_NEVER_TAKEN = (
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.RECORD_LIST_TOO_LARGE,
    KafkaError.INVALID_RECORD,
)
# How OpenSSL words a broker's refusal. "certificate verify failed" is about the broker's own.
_CERTIFICATE_REFUSED = re.compile(r"alert (\w+ certificate|certificate \w+|unknown ca)")

Client = TypeVar("Client")
ClientSettings = Mapping[str, Any]


def refuses_certificate(error: KafkaError) -> bool:
    return _CERTIFICATE_REFUSED.search(error.str()) is not None


def as_fault(error: KafkaError) -> Exception:
    if refuses_certificate(error):
        return BusUnavailable(
            "Kafka refused the client certificate: it is missing, has expired, or is not from an "
            f"authority that the brokers trust ({error.str()})"
        )
    kind = MessageRefused if error.code() in _NEVER_TAKEN else BusUnavailable
    return kind(f"Kafka says: {error.str()}")


@contextmanager
def transient_errors() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise as_fault(error.args[0]) from error


def connect(kind: Callable[[dict[str, Any]], Client], settings: ClientSettings) -> Client:
    """A client with these librdkafka settings. It reaches the brokers in the background."""
    # Its own log repeats every failed connection. Faults are raised instead.
    usual = {"reconnect.backoff.max.ms": 2_000, "log_level": 0, "enable.metrics.push": False}
    try:
        return kind({**usual, **settings})
    except KafkaException as error:
        raise ConfigurationError(f"Kafka's settings: {error.args[0].str()}") from error


class KafkaBus:
    def __init__(self, client: ClientSettings, prefix: str = "", edition: str = "") -> None:
        """`prefix` goes before the names of topics and groups."""
        self._client, self._prefix, self._edition = client, prefix, edition
        self._producer: kafka.Producer | None = None
        self._publishing = threading.Lock()

    def publish(self, batch: Sequence[Message]) -> None:
        failures: list[KafkaError] = []

        def failed(error: KafkaError | None, _: object) -> None:
            if error:
                failures.append(error)

        with self._publishing, transient_errors():
            # One that fails is dropped with all that it holds, so nothing arrives out of turn.
            producer = self._producer or connect(kafka.Producer, {**self._client, **_WRITING})
            self._producer = None
            for topic, key, value, header in batch:
                headers: Any = [(HEADER, header)] if header else []
                producer.produce(
                    self._prefix + topic, value, key.encode(), headers=headers, on_delivery=failed
                )
            if producer.flush(PATIENCE_SECONDS) or failures:
                raise as_fault(failures[0] if failures else KafkaError(KafkaError._TIMED_OUT))
            self._producer = producer

    def subscribe(self, topic: str, group: str) -> "KafkaSubscription":
        settings = {**self._client, "group.id": self._prefix + group}
        settings["client.id"] = _CLIENT_PREFIX + self._edition
        return KafkaSubscription(settings, topic, self._prefix)

    def editions(self, groups: Collection[str]) -> dict[str, set[str]]:
        admin, found = connect(AdminClient, self._client), {}
        names = [self._prefix + group for group in groups]
        with transient_errors():
            asked = admin.describe_consumer_groups(names, request_timeout=PATIENCE_SECONDS)
            for group, name in zip(groups, names, strict=True):
                try:
                    members = asked[name].result().members
                except KafkaException as error:
                    if error.args[0].code() != KafkaError.GROUP_ID_NOT_FOUND:
                        raise
                    members = []
                found[group] = {each.client_id.removeprefix(_CLIENT_PREFIX) for each in members}
        return found

    def close(self) -> None:
        self._producer = None


class KafkaSubscription:
    """A commit reaches Kafka within half a second, or sooner if the partitions move."""

    def __init__(self, settings: ClientSettings, topic: str, prefix: str = "") -> None:
        self._topic, self._full_name = topic, prefix + topic
        self._trouble: KafkaError | None = None
        # For each partition, the first and last offsets polled since the last commit.
        self._first: dict[Any, Any] = {}
        self._last: dict[Any, Any] = {}
        self._rewinding = False
        settings = {**_READING, **settings, **SAFE_READING, "error_cb": self._note}
        self._consumer = connect(kafka.Consumer, settings)
        self._consumer.subscribe([self._full_name])

    def poll(self, limit: int, timeout: float) -> list[Message]:
        with transient_errors():
            if self._rewinding:
                self._seek_back()
            # If this poll fails part of the way, what it took must be read again.
            self._rewinding = True
            if (found := self._take(1, timeout)) and limit > 1:
                found += self._take(limit - 1, _GATHER_SECONDS)
        trouble, self._trouble = self._trouble, None
        if trouble:
            raise as_fault(trouble)
        self._rewinding = False
        return found

    def commit(self) -> None:
        handled = [TopicPartition(self._full_name, p, last + 1) for p, last in self._last.items()]
        # It refuses partitions that have moved. Their new owner repeats these, which is harmless.
        with suppress(KafkaException):
            self._consumer.store_offsets(offsets=handled)
        self._first, self._last = {}, {}

    def rewind(self) -> None:
        # Done by the next poll, which reads on only once it has worked.
        self._rewinding = True

    def lag(self) -> int:
        consumer = self._consumer
        with transient_errors():
            places = consumer.position(consumer.assignment())
            ends = [consumer.get_watermark_offsets(place, cached=True)[1] for place in places]
        # A partition that has had nothing to read has no position.
        return sum(max(0, e - p.offset) for p, e in zip(places, ends, strict=True) if p.offset >= 0)

    def close(self) -> None:
        self._consumer.close()

    def _note(self, error: KafkaError) -> None:
        if error.fatal() or error.code() in _OUT_OF_REACH:
            self._trouble = error

    def _take(self, limit: int, timeout: float) -> list[Message]:
        found = []
        for record in self._consumer.consume(limit, timeout):
            if error := record.error():
                self._trouble = error
                continue
            offset = self._last[partition := record.partition()] = record.offset()
            self._first.setdefault(partition, offset)
            key, header = record.key() or b"", dict(record.headers() or ()).get(HEADER)
            value, name = record.value() or b"", key.decode(errors="replace")
            found.append(Message(self._topic, name, value, header or b""))  # type: ignore[arg-type]
        return found

    def _seek_back(self) -> None:
        for partition, first in self._first.items():
            try:
                self._consumer.seek(TopicPartition(self._full_name, partition, first))
            except KafkaException as error:
                # One that is not being read has moved, and will start from its last commit.
                if error.args[0].code() not in (KafkaError._STATE, KafkaError._UNKNOWN_PARTITION):
                    raise
        self._first, self._last = {}, {}
