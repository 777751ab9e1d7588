"""Create a model service's facts, links, due patients and assessments."""

import sqlalchemy as sa
from alembic import op

revision = "charts_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "facts",
        sa.Column("resource", sa.Text, primary_key=True),
        sa.Column("stamp", sa.LargeBinary, nullable=False),
        sa.Column("patient", sa.Text),
        sa.Column("previous_patient", sa.Text),
        sa.Column("shelved", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("body", sa.LargeBinary),
    )
    kept = sa.text("patient IS NOT NULL")
    op.create_index(
        "facts_patient", "facts", ["patient", "shelved"], sqlite_where=kept, postgresql_where=kept
    )
    op.create_table(
        "links",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("other", sa.Text, primary_key=True),
    )
    op.create_index("links_other", "links", ["other"])
    op.create_table(
        "due",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("relinked", sa.Boolean, nullable=False),
        sa.Column("cause", sa.Text),
    )
    op.create_index("due_at", "due", ["at"])
    op.create_table(
        "assessments",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("published", sa.Boolean, nullable=False),
        sa.Column("cause", sa.Text),
    )
    op.create_index("assessments_outbox", "assessments", ["published", "patient"])
