"""Index versions in their order, list unfinished imports, and let outranked corrections stand."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "gateway_2"
down_revision = "gateway_1"

_SKEW_SECONDS = 60
_NAMES = "sequence source resource rank earned origin import_id received_at published cause body"
_archive = sa.table("archive", *map(sa.column, _NAMES.split()))


def upgrade() -> None:
    op.add_column("archive", sa.Column("earned", sa.LargeBinary))
    op.add_column("archive", sa.Column("fingerprint", sa.Text))
    op.create_index("archive_versions", "archive", ["source", "resource", "rank", "sequence"])
    op.drop_index("archive_resource", "archive")
    given = sa.column("fingerprint").is_not(None)
    op.create_index(
        "archive_fingerprint",
        "archive",
        ["fingerprint", "source"],
        sqlite_where=given,
        postgresql_where=given,
    )
    _list_open_imports()
    _raise_corrections(op.get_bind())


def _list_open_imports() -> None:
    imports = op.create_table(
        "open_imports",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("import_id", sa.Text, primary_key=True),
        sa.Column("last_event", sa.Double, nullable=False),
    )
    row = _archive.c
    last_marker = sa.case((row.resource.like("ImportComplete/%"), row.sequence), else_=0)
    unfinished = (
        sa.select(row.source, row.import_id, sa.func.max(row.received_at))
        .where(row.import_id.is_not(None))
        .group_by(row.source, row.import_id)
        .having(sa.func.max(last_marker) < sa.func.max(row.sequence))
    )
    op.execute(imports.insert().from_select(list(imports.c), unfinished))


def _raise_corrections(connection: sa.Connection) -> None:
    """An event that lost only to a time in the future goes above it, and is published again."""
    now, row, later = time.time(), _archive.c, _archive.alias("later").c
    received = sa.case((row.received_at < now, row.received_at), else_=now)
    limit = sa.cast((received + _SKEW_SECONDS) * 1e6, sa.BigInteger)
    dated = sa.func.substr(row.rank, 9, 8)
    if connection.dialect.name == "sqlite":
        ahead = sa.func.hex(dated) > sa.func.printf("%016X", limit)
    else:
        ahead = dated > sa.func.int8send(limit)
    followed = sa.exists().where(
        later.source == row.source, later.resource == row.resource, later.rank < row.rank
    )
    doubtful = sa.select(row.source, row.resource).where(ahead, row.origin != "0-derived", followed)
    for source, resource in connection.execute(doubtful.distinct()).all():
        versions = _archive.select().filter_by(source=source, resource=resource)
        rows = connection.execute(versions.order_by(row.rank, row.sequence)).all()
        if correction := _correction(rows, now):
            above = (int.from_bytes(rows[-1].rank) + 1).to_bytes(16)
            raised = {"rank": above, "earned": correction.rank, "published": False, "cause": None}
            connection.execute(
                _archive.update().filter_by(sequence=correction.sequence).values(raised)
            )


def _correction(rows: Sequence[Any], now: float) -> Any:
    """The newest with a believable time, if it first came after the one that outranks it."""

    def first_came(event: Any) -> int:
        return int(min(r.sequence for r in rows if (r.rank, r.body) == (event.rank, event.body)))

    def believable(event: Any) -> bool:
        dated = int.from_bytes(event.rank[8:16]) / 1e6
        return bool(0 < dated <= min(event.received_at, now) + _SKEW_SECONDS)

    standing = rows[-1]
    rivals = [event for event in rows if event.rank[:8] == standing.rank[:8] and believable(event)]
    return rivals[-1] if rivals and first_came(rivals[-1]) > first_came(standing) else None
