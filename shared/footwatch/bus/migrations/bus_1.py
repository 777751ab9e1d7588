"""Create the embedded bus's log and offsets."""

import sqlalchemy as sa
from alembic import op

revision = "bus_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "messages",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("header", sa.LargeBinary, nullable=False),
        sa.Column("published_at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("messages_topic", "messages", ["topic", "id"])
    op.create_table(
        "offsets",
        sa.Column("topic", sa.Text, primary_key=True),
        sa.Column("reader", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, nullable=False),
    )
