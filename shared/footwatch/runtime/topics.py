"""Footwatch's Kafka topics: how to reach them, and their partitions, copies and retention."""

import ssl
from typing import Any, Self

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from footwatch.bus.kafka import KafkaBus, passing_faults
from footwatch.events import TOPICS
from footwatch.runtime.settings import Settings
from footwatch.site import ConfigurationError

_DAY_MS = 86_400_000


def kafka_client(settings: Settings) -> dict[str, Any]:
    """kafka-python's settings for Footwatch's own bus."""
    client: dict[str, Any] = {"bootstrap_servers": (settings.kafka or "").split(",")}
    if settings.kafka_tls:
        try:
            context = ssl.create_default_context(cafile=settings.kafka_ca)
            if settings.kafka_certificate:
                context.load_cert_chain(settings.kafka_certificate, settings.kafka_key)
        except OSError as error:
            raise ConfigurationError(
                f"FOOTWATCH_KAFKA_CA, _CERTIFICATE and _KEY must name PEM files ({error})"
            ) from error
        client |= {"security_protocol": "SSL", "ssl_context": context}
    if settings.kafka_password:
        client |= {
            "security_protocol": "SASL_SSL",
            "sasl_mechanism": settings.kafka_sasl,
            "sasl_plain_username": settings.kafka_user,
            "sasl_plain_password": settings.kafka_password.get_secret_value().strip(),
        }
    return client


def open_kafka(settings: Settings) -> KafkaBus:
    """The bus, with any missing topic created."""
    bus = KafkaBus(kafka_client(settings), settings.kafka_prefix)
    bus.create_topics(
        TOPICS, settings.kafka_partitions, settings.kafka_replication, _configs(settings)
    )
    return bus


def _configs(settings: Settings) -> dict[str, str]:
    configs = {
        "cleanup.policy": "delete",
        "retention.ms": str(settings.kafka_retention_days * _DAY_MS),
        # Kafka deletes whole segments, so this bounds how long a message outlives its time.
        "segment.ms": str(_DAY_MS),
    }
    if copies := settings.kafka_replication:
        configs["min.insync.replicas"] = str(max(1, copies - 1))
    return configs


class Topics:
    def __init__(self, settings: Settings, **client: Any) -> None:
        self._settings = settings
        self._names = {settings.kafka_prefix + topic for topic in TOPICS}
        self._configs = _configs(settings)
        with passing_faults():
            self._admin = KafkaAdminClient(**kafka_client(settings), **client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._admin.close()

    def apply(self) -> None:
        """Brings every topic to the settings. Partitions are only ever added."""
        open_kafka(self._settings).close()
        wanted = self._settings.kafka_partitions
        with passing_faults():
            layout = self._layout()
            # Before the configs: asking for more copies in sync than exist would stop all writes.
            if thin := self._too_few_copies(layout):
                raise ConfigurationError("; ".join(thin))
            answers = self._admin.alter_configs(
                self._resources(self._configs), raise_on_unknown=False
            )
            if refusals := set(answers["topic"].values()) - {"OK"}:
                raise ConfigurationError(f"Kafka refused the topics' settings: {min(refusals)}")
            if short := [name for name, partitions in layout.items() if len(partitions) < wanted]:
                self._admin.create_partitions(dict.fromkeys(short, wanted))

    def faults(self) -> list[str]:
        """Where the topics differ from the settings, and how to mend it."""
        mend = "run `footwatch migrate`"
        with passing_faults():
            if missing := self._missing():
                return [f"there is no topic {', '.join(missing)}: {mend}"]
            layout = self._layout()
            held = self._admin.describe_configs(self._resources(None), config_filter="all")
        return [
            *self._too_few_copies(layout),
            *(
                f"{name} has too few partitions: {mend}"
                for name, partitions in layout.items()
                if len(partitions) < self._settings.kafka_partitions
            ),
            *(
                f"{name} has {key}={configs[key]['value']}, not {value}: {mend}"
                for name, configs in held["topic"].items()
                for key, value in self._configs.items()
                if configs[key]["value"] != value
            ),
        ]

    def _missing(self) -> list[str]:
        return sorted(self._names - set(self._admin.list_topics()))

    def _resources(self, configs: dict[str, str] | None) -> list[ConfigResource]:
        return [ConfigResource("topic", name, configs) for name in sorted(self._names)]

    def _layout(self) -> dict[str, list[Any]]:
        described = self._admin.describe_topics(sorted(self._names))
        return {topic["name"]: topic["partitions"] for topic in described}

    def _too_few_copies(self, layout: dict[str, list[Any]]) -> list[str]:
        wanted = self._settings.kafka_replication or 1
        return [
            f"{name} has fewer than {wanted} copies: reassign its partitions with Kafka's tools, "
            "or lower FOOTWATCH_KAFKA_REPLICATION"
            for name, partitions in layout.items()
            if any(len(partition["replica_nodes"]) < wanted for partition in partitions)
        ]
