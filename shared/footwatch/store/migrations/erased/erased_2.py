"""Mark the erased identifiers that another patient has since been given."""

import sqlalchemy as sa
from alembic import op

revision = "erased_2"
down_revision = "erased_1"


def upgrade() -> None:
    column = sa.Column("reassigned", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("erased", column)
