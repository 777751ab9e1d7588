"""Create the table of operations that have begun and not finished."""

import sqlalchemy as sa
from alembic import op

revision = "journal_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "unfinished",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("command", sa.Text, nullable=False),
        sa.Column("digests", sa.JSON, nullable=False),
    )
