"""Keep when an undated resource first arrived, and which events a restore sends again."""

import sqlalchemy as sa
from alembic import op

revision = "gateway_4"
down_revision = "gateway_3"


def upgrade() -> None:
    op.add_column("archive", sa.Column("arrived", sa.Double))
    op.add_column("archive", sa.Column("resent", sa.Boolean))
