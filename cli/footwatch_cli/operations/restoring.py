"""Fills an empty installation from a backup, or from an embedded site that is moving."""

import os
import shlex
import shutil
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from footwatch import canary, events
from footwatch.bus.embedded import RETENTION_SECONDS
from footwatch.errors import ConfigurationError
from footwatch.fhir.reader import FactReader
from footwatch.keys import join_key
from footwatch.runtime.settings import Settings
from footwatch.site import Site
from footwatch.store import charts
from footwatch.store.blobs import BlobStore
from footwatch.store.erased import table as erased
from footwatch_care.store.tables import canary as arrivals
from footwatch_cli.operations import backups
from footwatch_cli.operations.erasure import enforce_erasures
from footwatch_cli.operations.ledger import Ledger
from footwatch_cli.operations.stores import MOVING, Stores, send_again, snapshot
from footwatch_cli.operations.strays import unanalysed
from footwatch_cli.wiring import MODEL_SERVICES, SERVICES
from footwatch_gateway.archive.tables import archive


def restore(stores: Stores, folder: Path, erasures: str | None = None) -> backups.Manifest:
    """`erasures` is the blob store, or the backup, that has the newest list of them."""
    command = ["restore", str(folder.resolve()), *(["--erasures", erasures] if erasures else [])]
    return _fill(stores, command, lambda: folder, erasures)


def move(source: Settings, target: Stores) -> None:
    """The embedded site is left as it is."""
    scratch = source.data / MOVING
    with Stores(source) as old:
        if old.in_use():
            raise ConfigurationError(
                "the embedded site is running; stop it, or what it takes in now would be lost"
            )

        def copied() -> Path:
            shutil.rmtree(scratch, ignore_errors=True)
            backups.copy(old, source.folder(MOVING))
            return scratch

        try:
            _fill(target, ["move", "--data", str(source.data.resolve())], copied)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _fill(
    stores: Stores, command: list[str], backup: Callable[[], Path], erasures: str | None = None
) -> backups.Manifest:
    """After an interruption it starts afresh: nothing can have been added meanwhile."""
    with stores.journal.turn("restore") as interrupted:
        running = stores.in_use()
        if not interrupted:
            _require_empty(stores)
        if running:
            raise ConfigurationError("the services are running on this database; stop them first")
        stores.journal.begin("restore", shlex.join(["footwatch", *command]))
        try:
            manifest = backups.verified(folder := backup())
            since = _erasures(manifest, stores.blobs, erasures)
        except ConfigurationError:
            if not interrupted:
                stores.journal.finish("restore")  # Nothing has been changed.
            raise
        # Before the backup's own list, which a second run would take for the newest.
        Ledger(stores.blobs).add(since)
        files = BlobStore(str((folder / backups.BLOBS).resolve()))
        backups.copy_blobs(files, stores.blobs)
        if (secrets := folder / backups.SECRETS).is_dir() and not stores.settings.database_url:
            shutil.copytree(secrets, stores.settings.folder("secrets"), dirs_exist_ok=True)
        for service in SERVICES:
            # Into the tables that the rows came from, so that later migrations run on them.
            stores.rebuild(service, manifest.revisions[service])
            _load(stores, service, folder)
        stores.migrate()
        enforce_erasures(stores, files.names, running=False)
        _resend_what_was_on_the_bus(stores)
        with stores.databases["care"].write() as connection:
            connection.execute(arrivals.delete())
        os.sync()
        stores.journal.finish("restore")
    return manifest


def _erasures(manifest: backups.Manifest, target: BlobStore, given: str | None) -> set[str]:
    if given and (Path(given) / backups.MANIFEST).exists():
        given = str((Path(given) / backups.BLOBS).resolve())
    places = [BlobStore(given)] if given else [target, BlobStore(manifest.blob_store)]
    ledgers = [it for it in map(Ledger, places) if it.identity() == manifest.installation]
    if not ledgers:
        raise ConfigurationError(
            f"{given or manifest.blob_store} does not hold this installation's list of erasures, "
            "so an erased patient could come back. Give --erasures its blob store or, if that is "
            "lost, its newest backup, and then erase again anyone who was erased after that"
        )
    return set().union(*(ledger.digests() for ledger in ledgers))


def _require_empty(stores: Stores) -> None:
    for service, database in stores.databases.items():
        # Services that have only been started hold the canary, which is no loss.
        passing = (erased.name, arrivals.name)
        tables = [it for name, it in stores.tables(service).items() if name not in passing]
        with database.read() as connection:
            for table in tables:
                keys = (column for column in table.c if column.name in ("source", "patient"))
                real = (
                    ~sa.func.coalesce(key, "").startswith(canary.SOURCE, autoescape=True)
                    for key in keys
                )
                if connection.execute(table.select().where(*real).limit(1)).first():
                    raise ConfigurationError(
                        f"{service}.{table.name} holds data, and nothing is overwritten: "
                        "give a new data folder or an empty database"
                    )


def _load(stores: Stores, service: str, folder: Path) -> None:
    database, tables = stores.databases[service], stores.tables(service)
    with database.write() as connection:
        for name, table in tables.items():
            insert = database.insert(table).on_conflict_do_nothing()
            for page in backups.pages_in(backups.table_file(folder, service, name)):
                connection.execute(insert, page)
            serial = table.autoincrement_column
            if serial is not None and connection.dialect.name == "postgresql":
                counter = sa.func.pg_get_serial_sequence(name, serial.name)
                connection.execute(sa.select(sa.func.setval(counter, sa.func.max(serial))))


def _resend_what_was_on_the_bus(stores: Stores) -> None:
    """The bus is in no backup. What a service had yet to read from it is published again."""
    gateway, reader, facts = stores.databases["gateway"], FactReader(Site()), charts.facts
    unread = unanalysed(gateway)
    columns = (column for column in archive.c if column is not archive.c.body)
    with snapshot(gateway) as connection:
        last = connection.scalar(sa.select(sa.func.max(archive.c.received_at))) or 0
        rows = iter(connection.execute(sa.select(*columns)))
        while page := list(islice(rows, 2_000)):
            read = [
                (row, join_key(row.source, row.resource), events.stamp(row.rank, row.sequence))
                for row in page
                if reader.reads(row.resource.partition("/")[0])
            ]
            query = sa.select(facts.c.resource, facts.c.stamp)
            query = query.where(facts.c.resource.in_({name for _, name, _ in read}))
            for service in MODEL_SERVICES:
                with stores.databases[service].read() as kept:
                    held = {row.resource: row.stamp for row in kept.execute(query)}
                for row, name, stamp in read:
                    # A service keeps nothing of what it has no use for, so a lack says little.
                    recent = row.subject and row.received_at > last - RETENTION_SECONDS
                    if held[name] < stamp if name in held else recent:
                        unread.add(row.sequence)
    send_again(gateway, unread)
    for service in MODEL_SERVICES:
        with stores.databases[service].write() as connection:
            connection.execute(charts.assessments.update().values(published=False, trace=None))
            connection.execute(charts.due.update().values(trace=None))
