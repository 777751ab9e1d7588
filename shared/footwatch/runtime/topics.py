"""Footwatch's Kafka topics: how to reach them, and their partitions, copies and retention."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka import admin as kafka

from footwatch.bus.kafka import (
    PATIENCE_SECONDS,
    KafkaBus,
    connect,
    refuses_certificate,
    transient_errors,
)
from footwatch.errors import ConfigurationError
from footwatch.events import TOPICS
from footwatch.runtime.settings import Settings

_DAY_MS = 86_400_000


def kafka_client(settings: Settings) -> dict[str, str]:
    """librdkafka's settings for Footwatch's own bus."""
    files = (settings.kafka_ca, settings.kafka_certificate, settings.kafka_key)
    if missing := [file for file in files if file and not file.is_file()]:
        raise ConfigurationError(
            f"FOOTWATCH_KAFKA_CA, _CERTIFICATE and _KEY must name PEM files; {missing[0]} is none"
        )
    password = settings.kafka_password and settings.kafka_password.get_secret_value().strip()
    client = {
        "bootstrap.servers": settings.kafka,
        "security.protocol": "SASL_SSL" if password else "SSL" if settings.kafka_tls else None,
        "ssl.ca.location": settings.kafka_ca,
        "ssl.certificate.location": settings.kafka_certificate,
        "ssl.key.location": settings.kafka_key,
        "sasl.mechanism": settings.kafka_sasl,
        "sasl.username": settings.kafka_user,
        "sasl.password": password,
    }
    return {name: str(value) for name, value in client.items() if value}


def open_kafka(settings: Settings, edition: str = "") -> KafkaBus:
    """The bus, with any missing topic created."""
    Topics(settings).create_missing()
    return KafkaBus(kafka_client(settings), settings.kafka_prefix, edition)


def topics_at(client: Mapping[str, Any], patience: float) -> dict[str, kafka.TopicMetadata]:
    """Those that this client may see. If it cannot connect, the error says why."""
    causes: list[KafkaError] = []
    admin = connect(kafka.AdminClient, {**client, "error_cb": causes.append})
    with transient_errors():
        try:
            return admin.list_topics(timeout=patience).topics
        except KafkaException as error:
            admin.poll(0)
            # A refusal may first show only as a broken connection.
            plainest, *_ = *filter(refuses_certificate, causes), *causes, error.args[0]
            raise KafkaException(plainest) from error


class Topics:
    def __init__(self, settings: Settings, patience: float = PATIENCE_SECONDS) -> None:
        self._settings, self._patience = settings, patience
        self._names = sorted(settings.kafka_prefix + topic for topic in TOPICS)
        self._admin = connect(kafka.AdminClient, kafka_client(settings))
        self._configs = {
            "cleanup.policy": "delete",
            "retention.ms": str(settings.kafka_retention_days * _DAY_MS),
            # Kafka deletes whole segments, so this bounds how long a message outlives its time.
            "segment.ms": str(_DAY_MS),
        }
        if copies := settings.kafka_replication:
            self._configs["min.insync.replicas"] = str(max(1, copies - 1))

    def create_missing(self) -> dict[str, list[Any]]:
        """Gives the partitions of those that were there already."""
        shape = self._settings.kafka_partitions, self._settings.kafka_replication or -1
        layout = self._layout()
        missing = [name for name in self._names if name not in layout]
        if new := [kafka.NewTopic(name, *shape, config=self._configs) for name in missing]:
            _answers(self._admin.create_topics(new))
        return layout

    def apply(self) -> None:
        """Brings every topic to the settings. Partitions are only ever added."""
        layout, wanted = self.create_missing(), self._settings.kafka_partitions
        if not layout:
            return
        # Before the configs: asking for more copies in sync than exist would stop all writes.
        if thin := self._too_few_copies(layout):
            raise ConfigurationError("; ".join(thin))
        changes = [
            kafka.ConfigEntry(key, value, incremental_operation=kafka.AlterConfigOpType.SET)
            for key, value in self._configs.items()
        ]
        _answers(self._admin.incremental_alter_configs(_resources(layout, changes)))
        if short := [name for name, partitions in layout.items() if len(partitions) < wanted]:
            _answers(self._admin.create_partitions([kafka.NewPartitions(n, wanted) for n in short]))

    def faults(self) -> list[str]:
        """Where the topics differ from the settings, and how to mend it."""
        mend, layout = "run `footwatch migrate`", self._layout()
        if missing := [name for name in self._names if name not in layout]:
            return [f"there is no topic {', '.join(missing)}: {mend}"]
        held = _answers(self._admin.describe_configs(_resources(layout)))
        return [
            *self._too_few_copies(layout),
            *(
                f"{name} has too few partitions: {mend}"
                for name, partitions in layout.items()
                if len(partitions) < self._settings.kafka_partitions
            ),
            *(
                f"{topic.name} has {key}={configs[key].value}, not {value}: {mend}"
                for topic, configs in held.items()
                for key, value in self._configs.items()
                if configs[key].value != value
            ),
        ]

    def _layout(self) -> dict[str, list[Any]]:
        found = topics_at(kafka_client(self._settings), self._patience)
        return {name: [*found[name].partitions.values()] for name in self._names if name in found}

    def _too_few_copies(self, layout: dict[str, list[Any]]) -> list[str]:
        wanted = self._settings.kafka_replication or 1
        return [
            f"{name} has fewer than {wanted} copies: reassign its partitions with Kafka's tools, "
            "or lower FOOTWATCH_KAFKA_REPLICATION"
            for name, partitions in layout.items()
            if any(len(partition.replicas) < wanted for partition in partitions)
        ]


def _resources(names: Iterable[str], changes: Any = None) -> list[kafka.ConfigResource]:
    return [kafka.ConfigResource("topic", name, incremental_configs=changes) for name in names]


def _answers(asked: Mapping[Any, Future[Any]]) -> dict[Any, Any]:
    answers = {}
    for name, answer in asked.items():
        try:
            answers[name] = answer.result()
        except KafkaException as refusal:
            error = refusal.args[0]
            if error.code() == KafkaError.INVALID_REPLICATION_FACTOR:
                raise ConfigurationError(
                    "FOOTWATCH_KAFKA_REPLICATION is more than Kafka has brokers"
                ) from refusal
            # Services that start together all create the topics.
            if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise ConfigurationError(f"Kafka, of its topics: {error.str()}") from refusal
    return answers
