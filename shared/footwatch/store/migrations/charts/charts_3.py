"""Remember the signs that were found only by reading old events again."""

import sqlalchemy as sa
from alembic import op

revision = "charts_3"
down_revision = "charts_2"


def upgrade() -> None:
    op.create_table(
        "history_signs",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
