"""Create the queues for heavy charts, and for messages that wait outside the bus."""

import sqlalchemy as sa
from alembic import op

revision = "charts_2"
down_revision = "charts_1"


def upgrade() -> None:
    op.create_table(
        "heavy_charts",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("weight", sa.Integer, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("turn", sa.Text, nullable=False),
        sa.Column("cause", sa.Text),
    )
    op.create_table(
        "retries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("header", sa.LargeBinary, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("attempt_at", sa.Double),
        sa.Column("failing_since", sa.Double),
        sa.Column("crashes", sa.Integer, nullable=False),
    )
    op.create_index("retries_attempt_at", "retries", ["attempt_at"])
