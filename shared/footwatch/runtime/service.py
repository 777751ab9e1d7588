"""What a service is made of, and what it is given."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fastapi import APIRouter

from footwatch.bus import Bus
from footwatch.bus.embedded import EmbeddedBus
from footwatch.events import TOPICS
from footwatch.fhir.reader import FactReader
from footwatch.runtime.consumer import Consumer, Handler
from footwatch.runtime.rpc import Peers, Servicer
from footwatch.runtime.settings import Settings
from footwatch.runtime.worker import Worker
from footwatch.site import Site, load_site
from footwatch.store import dead_letters
from footwatch.store.blobs import BlobStore
from footwatch.store.database import Database


class Context(ExitStack):
    """What the services in one process share. Closing it closes all that they opened."""

    def __init__(self, settings: Settings, site: Site | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.site = site or load_site(settings.site)
        self.reader = FactReader(self.site)
        self.blobs = BlobStore(settings.blobs or str(settings.folder("blobs").resolve()))
        self.bus = _open_bus(settings)
        self.callback(self.bus.close)
        self.peers = Peers(settings, settings.peers)
        self.callback(self.peers.close)

    def database(self, service: str) -> Database:
        if url := self.settings.database_url:
            database = Database.postgresql(url.get_secret_value(), service)
        else:
            database = Database.sqlite(self.settings.folder("db") / f"{service}.sqlite")
        self.callback(database.close)
        return database


def _open_bus(settings: Settings) -> Bus:
    if not settings.kafka:
        return EmbeddedBus(settings.folder("db") / "bus.sqlite")
    from footwatch.bus.kafka import KafkaBus

    bus = KafkaBus({"bootstrap_servers": settings.kafka.split(",")}, settings.kafka_prefix)
    bus.create_topics(TOPICS, settings.kafka_partitions)
    return bus


class Service:
    """Building one migrates its tables and starts nothing. `runtime.host` runs it."""

    def __init__(self, context: Context, name: str, migrations: Path) -> None:
        self.context = context
        self.name = name
        self.database = context.database(name)
        self.database.migrate(dead_letters.HISTORY, migrations)
        self.dead_letters = dead_letters.DeadLetters(self.database)
        self.workers: list[Worker] = []
        self.routers: list[APIRouter] = []
        self.servicers: list[Servicer] = []

    @property
    def alive(self) -> bool:
        return all(worker.alive for worker in self.workers)

    @property
    def ready(self) -> bool:
        return self.alive and not any(worker.failures > 1 for worker in self.workers)

    def work(self, job: str, step: Callable[[], bool], **options: Any) -> Worker:
        worker = Worker(f"{self.name}.{job}", step, **options)
        self.workers.append(worker)
        return worker

    def consume(self, topic: str, handle: Handler, batch_size: int = 500) -> None:
        """Each topic has a group and a thread of its own, so that none holds up another."""
        subscription = self.context.bus.subscribe(topic, f"footwatch-{self.name}.{topic}")
        self.context.callback(subscription.close)
        consumer = Consumer(self.name, topic, subscription, handle, self.dead_letters, batch_size)
        self.work(topic, consumer.step, wait=consumer.wait)
