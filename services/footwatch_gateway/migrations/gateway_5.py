"""Find a patient's HL7 v2 resources that gave no fact, so that they can be moved with the rest."""

import sqlalchemy as sa
from alembic import op

revision = "gateway_5"
down_revision = "gateway_4"


def upgrade() -> None:
    op.add_column("archive", sa.Column("unread_subject", sa.Text))
    given = sa.column("unread_subject").is_not(None)
    op.create_index(
        "archive_unread_subject",
        "archive",
        ["unread_subject"],
        sqlite_where=given,
        postgresql_where=given,
    )
