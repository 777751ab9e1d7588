"""Create the table of dead letters."""

import sqlalchemy as sa
from alembic import op

revision = "dead_letters_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dead_letters",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("header", sa.LargeBinary, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("failed_at", sa.Double, nullable=False),
    )
    op.create_index("dead_letters_topic", "dead_letters", ["topic"])
