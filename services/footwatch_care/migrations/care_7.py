"""Remember where the EHR keeps each resource of ours, and how its Tasks last stood."""

import sqlalchemy as sa
from alembic import op

revision = "care_7"
down_revision = "care_6"


def upgrade() -> None:
    op.create_table(
        "ehr_copies",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("resource", sa.Text, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary),
        sa.Column("location", sa.Text),
        sa.Column("etag", sa.Text),
        sa.Column("seen", sa.LargeBinary),
        sa.Column("sent_at", sa.Double),
    )
    op.create_index("ehr_copies_patient", "ehr_copies", ["patient"])
    op.create_index("ehr_copies_location", "ehr_copies", ["location"])
    op.execute(
        "INSERT INTO ehr_copies (source, resource, patient, body, location)"
        " SELECT source, resource, patient, body, resource FROM written"
    )
