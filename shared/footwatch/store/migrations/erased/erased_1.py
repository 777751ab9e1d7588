"""Create the list of what was erased."""

import sqlalchemy as sa
from alembic import op

revision = "erased_1"
down_revision = None


def upgrade() -> None:
    op.create_table("erased", sa.Column("digest", sa.Text, primary_key=True))
