"""Add the ulcer episodes. The survival service sends them when it next assesses each patient."""

import sqlalchemy as sa
from alembic import op

revision = "care_4"
down_revision = "care_3"


def upgrade() -> None:
    op.create_table(
        "episodes",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("presented", sa.Text, nullable=False),
        sa.Column("presentation_entered", sa.Boolean, nullable=False),
        sa.Column("assessed", sa.Text, nullable=False),
        sa.Column("started", sa.Text, nullable=False),
        sa.Column("wait_days", sa.Integer),
        sa.Column("sinbad_at_least", sa.Integer, nullable=False),
        sa.Column("sinbad_at_most", sa.Integer, nullable=False),
        sa.Column("at_12_weeks", sa.Text, nullable=False),
        sa.Column("amputation", sa.Text, nullable=False),
    )
    op.create_index("episodes_started", "episodes", ["started"])
