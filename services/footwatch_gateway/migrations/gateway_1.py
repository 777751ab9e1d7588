"""Create the archive, and the list of what is yet to be read from the EHR."""

import sqlalchemy as sa
from alembic import op

from footwatch.store.database import Serial

revision = "gateway_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "archive",
        sa.Column("sequence", Serial, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("resource", sa.Text, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("rank", sa.LargeBinary, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("import_id", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("attachment", sa.Text),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("published", sa.Boolean, nullable=False),
        sa.Column("cause", sa.Text),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("archive_resource", "archive", ["source", "resource"])
    op.create_index("archive_received", "archive", ["source", "origin", "received_at"])
    for name, columns, where in [
        ("archive_outbox", ["origin", "sequence"], sa.column("published") == sa.false()),
        ("archive_import", ["import_id", "subject"], sa.column("import_id").is_not(None)),
        ("archive_attachment", ["attachment"], sa.column("attachment").is_not(None)),
    ]:
        op.create_index(name, "archive", columns, sqlite_where=where, postgresql_where=where)
    op.create_table(
        "pulls",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("due", sa.Double),
        sa.Column("asked", sa.BigInteger, nullable=False),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("mark", sa.Double),
    )
    op.create_index("pulls_due", "pulls", ["source", "kind", "due"])
