"""A backup is a folder that any installation can be restored from, on SQLite or PostgreSQL."""

import gzip
import hashlib
import os
import shlex
import shutil
import struct
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from footwatch.errors import ConfigurationError
from footwatch.store.blobs import BlobStore
from footwatch_cli.operations.ledger import Ledger
from footwatch_cli.operations.stores import Stores, held_revisions, known_revisions, snapshot
from footwatch_cli.wiring import SERVICES

MANIFEST = "manifest.json"
BLOBS = "blobs"
SECRETS = "secrets"
# In the folder until the manifest is, so that a second run knows the files for its own.
_UNFINISHED = "unfinished-backup"
_LENGTH = struct.Struct(">I")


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
    revisions = {service: held_revisions(held) for service, held in stores.databases.items()}
    made, installation = datetime.now(UTC), Ledger(stores.blobs).identify()
    # Against the flow, so that the archive holds every event that anything else rests on.
    for service in reversed(SERVICES):
        (folder / service).mkdir()
        tables = stores.tables(service)
        with snapshot(stores.databases[service]) as connection:
            for name, table in tables.items():
                pages = connection.execute(table.select()).mappings().partitions()
                _write(table_file(folder, service, name), pages)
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
    for service, database in stores.databases.items():
        if not held_revisions(database):
            raise ConfigurationError(
                f"the {service} service has no tables: run `footwatch migrate`"
            )


def _empty(folder: Path) -> None:
    """Of what a backup writes, and nothing else."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for name in (*SERVICES, BLOBS, SECRETS):
        if (folder / name).exists():
            shutil.rmtree(folder / name)


def verified(folder: Path) -> Manifest:
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise ConfigurationError(f"{folder} is not a finished backup ({error})") from error
    if manifest.revisions.keys() != set(SERVICES) or not all(
        known_revisions(service).issuperset(held) for service, held in manifest.revisions.items()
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
            if source.files.exists(source.root):
                continue
            raise
        copied = target.root + path.removeprefix(source.root)
        target.files.makedirs(copied.rpartition("/")[0], exist_ok=True)
        target.files.pipe_file(copied, content)


def table_file(folder: Path, service: str, table: str) -> Path:
    return folder / service / f"{table}.msgpack.gz"


def pages_in(path: Path) -> Iterator[list[dict[str, Any]]]:
    with gzip.open(path) as file:
        while length := file.read(_LENGTH.size):
            yield msgspec.msgpack.decode(file.read(*_LENGTH.unpack(length)))


def _write(path: Path, pages: Iterable[Iterable[Any]]) -> None:
    with gzip.open(path, "wb", compresslevel=1) as file:
        for page in pages:
            rows = [{str(name): value for name, value in row.items()} for row in page]
            packed = msgspec.msgpack.encode(rows)
            file.write(_LENGTH.pack(len(packed)) + packed)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
