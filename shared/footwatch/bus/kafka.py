"""The bus on Apache Kafka."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import (
    CommitFailedError,
    InvalidReplicationFactorError,
    KafkaError,
    RebalanceInProgressError,
    TopicAlreadyExistsError,
)

from footwatch.bus import BusUnavailable, Message
from footwatch.site import ConfigurationError

HEADER = "footwatch"
_PATIENCE_SECONDS = 30


@contextmanager
def passing_faults() -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise BusUnavailable(f"Kafka: {type(error).__name__}") from error


class KafkaBus:
    def __init__(self, client: Mapping[str, Any], prefix: str = "") -> None:
        """`client` holds kafka-python's settings; `prefix` goes before topic and group names."""
        self._client = {
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            "reconnect_backoff_max_ms": 2_000,
            **client,
        }
        self._admin_client = dict(client)
        self._prefix = prefix
        with passing_faults():
            self._producer = KafkaProducer(
                **self._client,
                acks="all",
                enable_idempotence=True,
                linger_ms=50,  # publish flushes, so this only lets a batch fill
                batch_size=262_144,
                max_block_ms=_PATIENCE_SECONDS * 1000,
            )

    def create_topics(
        self,
        topics: Iterable[str],
        partitions: int,
        copies: int | None = None,
        configs: Mapping[str, str] | None = None,
    ) -> None:
        """Creates those that are missing. What is not given is the broker's default."""
        shape = {
            "num_partitions": partitions,
            "replication_factor": copies or -1,
            "configs": configs or {},
        }
        with passing_faults(), closing(KafkaAdminClient(**self._admin_client)) as admin:
            for topic in sorted({self._prefix + t for t in topics} - set(admin.list_topics())):
                try:
                    with suppress(TopicAlreadyExistsError):
                        admin.create_topics({topic: shape}, wait_for_metadata=True)
                except InvalidReplicationFactorError as error:
                    raise ConfigurationError(
                        "FOOTWATCH_KAFKA_REPLICATION is more than Kafka has brokers"
                    ) from error

    def publish(self, batch: Sequence[Message]) -> None:
        with passing_faults():
            sent = [
                self._producer.send(
                    self._prefix + message.topic,
                    message.value,
                    message.key.encode(),
                    [(HEADER, message.header)] if message.header else None,
                )
                for message in batch
            ]
            self._producer.flush(_PATIENCE_SECONDS)
            for future in sent:
                future.get(_PATIENCE_SECONDS)

    def subscribe(self, topic: str, group: str) -> "KafkaSubscription":
        with passing_faults():
            consumer = KafkaConsumer(
                self._prefix + topic,
                group_id=self._prefix + group,
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                isolation_level="read_committed",
                # How long a killed replica's partitions wait for another.
                session_timeout_ms=10_000,
                heartbeat_interval_ms=2_000,
                **self._client,
            )
        return KafkaSubscription(consumer, topic)

    def close(self) -> None:
        self._producer.close(timeout=5)


class KafkaSubscription:
    def __init__(self, consumer: KafkaConsumer, topic: str) -> None:
        self._consumer, self._topic = consumer, topic
        # For each partition, the offsets polled since the last commit.
        self._polled: dict[TopicPartition, range] = {}

    def poll(self, limit: int, timeout: float) -> list[Message]:
        with passing_faults():
            found = self._consumer.poll(timeout_ms=timeout * 1000, max_records=limit)
        for partition, records in found.items():
            earlier = self._polled.get(partition)
            first = min(earlier.start, records[0].offset) if earlier else records[0].offset
            self._polled[partition] = range(first, records[-1].offset + 1)
        return [
            Message(
                self._topic,
                (record.key or b"").decode(errors="replace"),
                bytes(record.value or b""),
                bytes(dict(record.headers).get(HEADER) or b""),
            )
            for records in found.values()
            for record in records
        ]

    def commit(self) -> None:
        offsets = {p: OffsetAndMetadata(polled.stop, "", -1) for p, polled in self._still_mine()}
        # Where the partitions have moved, their new owner handles these again, which is harmless.
        with passing_faults(), suppress(CommitFailedError, RebalanceInProgressError):
            if offsets:
                self._consumer.commit(offsets, timeout_ms=_PATIENCE_SECONDS * 1000)
        self._polled.clear()

    def rewind(self) -> None:
        for partition, polled in self._still_mine():
            self._consumer.seek(partition, polled.start)
        self._polled.clear()

    def lag(self) -> int:
        consumer = self._consumer
        with passing_faults():
            ends = {partition: consumer.highwater(partition) for partition in consumer.assignment()}
            return sum(end - (consumer.position(p, 0) or 0) for p, end in ends.items() if end)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=5_000)

    def _still_mine(self) -> list[tuple[TopicPartition, range]]:
        assigned = self._consumer.assignment()
        return [item for item in self._polled.items() if item[0] in assigned]
