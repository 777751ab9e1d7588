"""Remember the patients between whom a resource has just moved."""

import sqlalchemy as sa
from alembic import op

revision = "charts_4"
down_revision = "charts_3"


def upgrade() -> None:
    op.create_table(
        "moves",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("other", sa.Text, primary_key=True),
        sa.Column("until", sa.Double),
    )
