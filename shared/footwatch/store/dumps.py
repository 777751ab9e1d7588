"""Copies tables to a folder and back. SQLite and PostgreSQL can each load the other's copy.

Each table has one gzip file. It holds pages of rows as MessagePack, each after its length.
"""

import gzip
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from footwatch.store.database import Database

_LENGTH = struct.Struct(">I")


def dump_tables(database: Database, tables: Iterable[sa.Table], folder: Path) -> None:
    """Writes the tables as they were at one moment. The service may be running."""
    with database.snapshot() as connection:
        for table in tables:
            pages = connection.execute(table.select()).mappings().partitions()
            _write_pages(_file(folder, table), pages)


def load_tables(database: Database, tables: Iterable[sa.Table], folder: Path) -> None:
    """Fills the tables in one transaction. They must have the columns that were dumped."""
    with database.write() as connection:
        for table in tables:
            insert = database.insert(table).on_conflict_do_nothing()
            for page in _read_pages(_file(folder, table)):
                connection.execute(insert, page)
            serial = table.autoincrement_column
            if serial is not None and connection.dialect.name == "postgresql":
                counter = sa.func.pg_get_serial_sequence(table.name, serial.name)
                connection.execute(sa.select(sa.func.setval(counter, sa.func.max(serial))))


def _file(folder: Path, table: sa.Table) -> Path:
    return folder / f"{table.name}.msgpack.gz"


def _read_pages(path: Path) -> Iterator[list[dict[str, Any]]]:
    with gzip.open(path) as file:
        while length := file.read(_LENGTH.size):
            yield msgspec.msgpack.decode(file.read(*_LENGTH.unpack(length)))


def _write_pages(path: Path, pages: Iterable[Iterable[Any]]) -> None:
    with gzip.open(path, "wb", compresslevel=1) as file:
        for page in pages:
            rows = [{str(name): value for name, value in row.items()} for row in page]
            packed = msgspec.msgpack.encode(rows)
            file.write(_LENGTH.pack(len(packed)) + packed)
