"""Add the table of entries."""

import sqlalchemy as sa
from alembic import op

revision = "care_3"
down_revision = "care_2"


def upgrade() -> None:
    op.create_table(
        "entries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Index("entries_patient", "patient"),
        sa.Index("entries_state", "state"),
    )
