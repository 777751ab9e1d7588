"""Fills an empty installation from a backup, or from an embedded site that is moving."""

import os
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from footwatch.errors import ConfigurationError
from footwatch.runtime.settings import Settings
from footwatch.store.blobs import BlobStore
from footwatch.store.ledger import Ledger
from footwatch_cli.operations import backups
from footwatch_cli.operations.erasure import enforce_erasures
from footwatch_cli.operations.stores import MOVING, Stores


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
            for service in stores.services:
                service.require_empty()
        if running:
            raise ConfigurationError("the services are running on this database; stop them first")
        stores.journal.begin("restore", shlex.join(["footwatch", *command]))
        try:
            manifest = backups.verified(stores, folder := backup())
            since = _erasures(manifest, stores.blobs, erasures)
        except ConfigurationError:
            if not interrupted:
                stores.journal.finish("restore")  # Nothing has been changed.
            raise
        # This goes in first, or a second run would take the backup's own list for the newest.
        Ledger(stores.blobs).add(since)
        files = BlobStore(str((folder / backups.BLOBS).resolve()))
        backups.copy_blobs(files, stores.blobs)
        if (secrets := folder / backups.SECRETS).is_dir() and not stores.settings.database_url:
            shutil.copytree(secrets, stores.settings.folder("secrets"), dirs_exist_ok=True)
        for service in stores.services:
            service.restore(folder / service.name, manifest.revisions[service.name])
        stores.migrate()
        enforce_erasures(stores, files.names, running=False)
        # The bus is in no backup, so what a service had yet to read from it is published again.
        stores.gateway.resend_unread([model.stamps_of for model in stores.models])
        for service in stores.services:
            service.after_restore()
        os.sync()
        stores.journal.finish("restore")
    return manifest


def _erasures(manifest: backups.Manifest, target: BlobStore, given: str | None) -> set[str]:
    if given and (Path(given) / backups.MANIFEST).exists():
        given = str((Path(given) / backups.BLOBS).resolve())
    places = [BlobStore(given)] if given else [target, BlobStore(manifest.blob_store)]
    ledgers = [found for found in map(Ledger, places) if found.identity() == manifest.installation]
    if not ledgers:
        raise ConfigurationError(
            f"{given or manifest.blob_store} does not hold this installation's list of erasures, "
            "so an erased patient could come back. Give --erasures its blob store or, if that is "
            "lost, its newest backup, and then erase again anyone who was erased after that"
        )
    return set().union(*(ledger.digests() for ledger in ledgers))
