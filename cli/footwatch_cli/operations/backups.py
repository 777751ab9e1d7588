"""A backup is a folder that any installation can be restored from, on SQLite or PostgreSQL."""

import hashlib
import os
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from footwatch.errors import ConfigurationError
from footwatch.store.blobs import BlobStore
from footwatch.store.ledger import Ledger
from footwatch_cli.operations.stores import Stores
from footwatch_cli.wiring import SERVICES

MANIFEST = "manifest.json"
BLOBS = "blobs"
SECRETS = "secrets"
# Marks the folder until the manifest is written, so that a second run may clear the files in it.
_UNFINISHED = "unfinished-backup"


class Manifest(msgspec.Struct):
    made: datetime
    revisions: dict[str, list[str]]
    # Where the installation keeps its list of erasures, and how that list is recognised.
    blob_store: str
    installation: str
    sha256: dict[str, str]


def back_up(stores: Stores, folder: Path) -> Manifest:
    """The services may be running."""
    with stores.journal.turn("backup"):
        _require_whole(stores)
        if (folder / _UNFINISHED).exists():
            _empty(folder)
        elif folder.exists() and any(folder.iterdir()):
            raise ConfigurationError(f"{folder} is not empty; give each backup a folder of its own")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _UNFINISHED).touch()
        stores.journal.begin("backup", shlex.join(["footwatch", "backup", str(folder.resolve())]))
        manifest = copy(stores, folder)
        stores.journal.finish("backup")
        (folder / _UNFINISHED).unlink()
    return manifest


def copy(stores: Stores, folder: Path) -> Manifest:
    """The tables are copied as they are, even if an earlier version left them."""
    _require_whole(stores)
    folder.chmod(0o700)
    if erasing := stores.journal.unfinished().get("erase"):
        # So that a restore finishes it.
        Ledger(stores.blobs).add(erasing.digests)
    revisions = {service.name: service.schema.held_revisions() for service in stores.services}
    made, installation = datetime.now(UTC), Ledger(stores.blobs).identify()
    # The gateway goes last, so that the archive holds every event that anything else rests on.
    for service in reversed(stores.services):
        service.back_up(folder / service.name)
    copy_blobs(stores.blobs, BlobStore(str((folder / BLOBS).resolve())))
    if (secrets := stores.settings.data / SECRETS).is_dir():
        shutil.copytree(secrets, folder / SECRETS)
    files = sorted(p for p in folder.rglob("*") if p.is_file() and p.name != _UNFINISHED)
    manifest = Manifest(
        made,
        revisions,
        stores.blobs.files.unstrip_protocol(stores.blobs.root),
        installation,
        {path.relative_to(folder).as_posix(): _sha256(path) for path in files},
    )
    # The manifest is what makes it a backup, so everything else is on the disk first.
    os.sync()
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
    os.sync()
    return manifest


def _require_whole(stores: Stores) -> None:
    stores.journal.require_whole()
    for service in stores.services:
        if not service.schema.held_revisions():
            raise ConfigurationError(
                f"the {service.name} service has no tables: run `footwatch migrate`"
            )


def _empty(folder: Path) -> None:
    """Removes what a backup writes, and nothing else."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for name in (*SERVICES, BLOBS, SECRETS):
        if (folder / name).exists():
            shutil.rmtree(folder / name)


def verified(stores: Stores, folder: Path) -> Manifest:
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise ConfigurationError(f"{folder} is not a finished backup ({error})") from error
    if manifest.revisions.keys() != set(SERVICES) or not all(
        service.schema.knows(manifest.revisions[service.name]) for service in stores.services
    ):
        raise ConfigurationError("a newer Footwatch made this backup: upgrade, and then restore")
    for name, sha256 in manifest.sha256.items():
        if not (folder / name).is_file() or _sha256(folder / name) != sha256:
            raise ConfigurationError(f"the backup is damaged: {name} is missing or has changed")
    return manifest


def copy_blobs(source: BlobStore, target: BlobStore) -> None:
    """Photos, a site's models and the list of erasures."""
    for path in source.files.find(source.root):
        if path.endswith(".partial"):
            continue
        try:
            content = source.files.cat_file(path)
        except FileNotFoundError:
            # An erasure or `doctor` may have removed it since it was listed.
            if source.is_there():
                continue
            raise
        copied = target.root + path.removeprefix(source.root)
        target.make_folder(copied.rpartition("/")[0])
        target.files.pipe_file(copied, content)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
