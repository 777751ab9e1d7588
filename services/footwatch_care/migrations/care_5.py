"""Give the checklist a history."""

import sqlalchemy as sa
from alembic import op

from footwatch.store.database import Serial

revision = "care_5"
down_revision = "care_4"


def upgrade() -> None:
    op.create_table(
        "plan_changes",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("wound", sa.Text, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("date", sa.Text, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Index("plan_changes_patient", "patient"),
    )
