"""Keep what events' links lead to, find a patient's events, and track the archive's re-reading."""

import sqlalchemy as sa
from alembic import op

revision = "gateway_3"
down_revision = "gateway_2"


def upgrade() -> None:
    op.add_column("archive", sa.Column("linked", sa.LargeBinary))
    op.add_column("archive", sa.Column("problem", sa.Text))
    op.add_column("archive", sa.Column("pending", sa.Integer))
    op.add_column("archive", sa.Column("revision", sa.Integer))
    op.add_column("archive", sa.Column("history_until", sa.BigInteger))
    for columns in (["pending", "sequence"], ["problem", "sequence"], ["subject"]):
        given = sa.column(columns[0]).is_not(None)
        name = f"archive_{columns[0]}"
        op.create_index(name, "archive", columns, sqlite_where=given, postgresql_where=given)
    op.create_table(
        "links",
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("target", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("mark", sa.Text, nullable=False),
    )
    op.create_index("links_target", "links", ["source", "target", "mark"])
    op.create_table(
        "rereadings",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("edition", sa.Text, nullable=False),
        sa.Column("history_until", sa.BigInteger, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("goal", sa.BigInteger),
        sa.Column("waiting_for", sa.Text, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("held_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
    )
