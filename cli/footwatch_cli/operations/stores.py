"""Every service's database and the blob store, opened without starting any service."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic.script import ScriptDirectory

from footwatch.errors import ConfigurationError
from footwatch.runtime.service import COMMON_HISTORIES, SERVING, open_blobs, open_database
from footwatch.runtime.settings import Settings
from footwatch.store import charts, journal
from footwatch.store.database import MIGRATIONS, Database
from footwatch.store.in_list import among
from footwatch_care.store import tables as care_tables
from footwatch_cli.wiring import SERVICES
from footwatch_gateway.archive import tables as gateway_tables

# Where, in an embedded site's folder, a move keeps its copy.
MOVING = "moving"
_VERSIONS = "alembic_version"


def histories(service: str) -> list[Path]:
    own = {"gateway": gateway_tables.HISTORY, "care": care_tables.HISTORY}.get(
        service, charts.HISTORY
    )
    return [*COMMON_HISTORIES, own]


def revisions(service: str) -> list[str]:
    """The revisions that this version of Footwatch brings a service's tables to."""
    return sorted(_scripts(service).get_heads())


def known_revisions(service: str) -> set[str]:
    return {script.revision for script in _scripts(service).walk_revisions()}


def _scripts(service: str) -> ScriptDirectory:
    return ScriptDirectory(MIGRATIONS, version_locations=histories(service))


class Stores(ExitStack):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.blobs = open_blobs(settings)
        self.databases = {service: open_database(settings, service) for service in SERVICES}
        records = open_database(settings, journal.NAME)
        self.journal = journal.Journal(records)
        for database in [records, *self.databases.values()]:
            self.callback(database.close)

    def in_use(self) -> bool:
        """Whether a service is running. On SQLite, ask before using any of the databases."""
        if self.settings.database_url:
            sessions = sa.table(
                "pg_stat_activity", sa.column("datname"), sa.column("application_name")
            )
            query = sa.select(sessions).where(
                sessions.c.datname == sa.func.current_database(),
                sessions.c.application_name == SERVING,
            )
            with self.databases["gateway"].read() as connection:
                return connection.execute(query).first() is not None
        for database in self.databases.values():
            with closing(sqlite3.connect(str(database.engine.url.database), timeout=0)) as file:
                try:
                    file.execute("PRAGMA locking_mode=EXCLUSIVE")
                    file.execute("BEGIN EXCLUSIVE")
                except sqlite3.OperationalError:
                    return True
        return False

    def migrate(self) -> None:
        for service, database in self.databases.items():
            database.migrate(*histories(service))

    def require_migrated(self) -> None:
        self.journal.require_whole()
        for service, database in self.databases.items():
            require_migrated(service, database)

    def rebuild(self, service: str, at: Sequence[str]) -> None:
        """Drops the service's tables, and makes them anew as they were at these revisions."""
        metadata, database = sa.MetaData(), self.databases[service]
        with database.write() as connection:
            metadata.reflect(connection)
            metadata.drop_all(connection)
        database.migrate(*histories(service), to=at)

    def tables(self, service: str) -> dict[str, sa.Table]:
        """As the database has them, so that no table can be overlooked."""
        metadata = sa.MetaData()
        metadata.reflect(self.databases[service].engine)
        return {name: it for name, it in sorted(metadata.tables.items()) if name != _VERSIONS}


def held_revisions(database: Database) -> list[str]:
    with database.read() as connection:
        if not sa.inspect(connection).has_table(_VERSIONS):
            return []
        query = sa.select(sa.column("version_num", sa.Text)).select_from(sa.table(_VERSIONS))
        return sorted(connection.scalars(query))


def require_migrated(service: str, database: Database) -> None:
    if held_revisions(database) != revisions(service):
        raise ConfigurationError(
            f"the {service} service's tables are not this version's: run `footwatch migrate`"
        )


def send_again(gateway: Database, sequences: Collection[int]) -> None:
    """Puts archived events back in the gateway's outbox."""
    table = gateway_tables.archive
    with gateway.write() as connection:
        unsent = table.update().values(published=False, trace=None)
        connection.execute(unsent.where(among(table.c.sequence, sequences)))


@contextmanager
def snapshot(database: Database) -> Iterator[sa.Connection]:
    """Every table as it was at one moment. It holds up no writer."""
    with database.read() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection.execution_options(yield_per=500)
