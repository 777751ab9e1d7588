"""Every service's maintenance, the journal and the blob store, with no service started."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property

from footwatch.runtime.maintenance.base import Maintenance
from footwatch.runtime.maintenance.messages import BusMaintenance
from footwatch.runtime.maintenance.model_service import ModelMaintenance
from footwatch.runtime.service import SERVING, open_blobs, open_database
from footwatch.runtime.settings import Settings
from footwatch.store.blobs import BlobStore
from footwatch.store.database import Database
from footwatch.store.journal import NAME as JOURNAL
from footwatch.store.journal import Journal
from footwatch_care.maintenance import CareMaintenance
from footwatch_cli.wiring import MODEL_SERVICES
from footwatch_gateway.maintenance import GatewayMaintenance

# Where, in an embedded site's folder, a move keeps its copy.
MOVING = "moving"


class Stores(ExitStack):
    """Each store is opened when it is first used, and closed with this."""

    def __init__(self, settings: Settings, opener: Callable[[str], Database] | None = None) -> None:
        """A command that has a `Context` gives its `database` method as the opener."""
        super().__init__()
        self.settings, opener = settings, opener or self._open
        self.gateway = GatewayMaintenance("gateway", settings, opener)
        self.models = [ModelMaintenance(name, settings, opener) for name in MODEL_SERVICES]
        self.care = CareMaintenance("care", settings, opener)
        # In the order in which an event passes through them.
        self.services: list[Maintenance] = [self.gateway, *self.models, self.care]
        self.bus = BusMaintenance(settings)

    @cached_property
    def blobs(self) -> BlobStore:
        return open_blobs(self.settings)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self._open(JOURNAL))

    def require_access(self) -> None:
        """Fails before anything is changed, if a store cannot be opened or is out of reach."""
        self.blobs = open_blobs(self.settings)
        for service in self.services:
            service.database.require_access()

    def in_use(self) -> bool:
        """Whether a service is running. On SQLite, ask before using any of the databases."""
        # PostgreSQL answers for every service at once.
        asked = [self.gateway] if self.settings.database_url else self.services
        return any(service.database.is_open_elsewhere(SERVING) for service in asked)

    def migrate(self) -> None:
        for service in self.services:
            service.schema.migrate()

    def require_migrated(self) -> None:
        self.journal.require_whole()
        for service in self.services:
            service.require_migrated()

    def _open(self, name: str) -> Database:
        return self.enter_context(closing(open_database(self.settings, name)))
