"""Add undo, the list of closed alerts and who was in each export, and index everyone again."""

import sqlalchemy as sa
from alembic import op

from footwatch.v1.common_pb2 import Finding

revision = "care_6"
down_revision = "care_5"

_NEXT_ALERTS = sa.text("SELECT id, finding FROM alerts WHERE id > :last ORDER BY id LIMIT 1000")
_SET_URGENCY = sa.text("UPDATE alerts SET urgency = :urgency WHERE id = :id")


def upgrade() -> None:
    op.add_column("patients", sa.Column("probable_diabetes", sa.Text))
    op.add_column("alerts", sa.Column("urgency", sa.Text))
    op.add_column("alert_steps", sa.Column("before", sa.LargeBinary))
    op.create_index("alerts_closed", "alerts", ["closed_at", "id"])
    op.create_index("aliases_alias", "aliases", ["alias"])
    op.create_table(
        "exported",
        sa.Column("entry", sa.BigInteger, primary_key=True),
        sa.Column("patient", sa.Text, primary_key=True),
    )
    op.create_index("exported_patient", "exported", ["patient"])
    op.create_table("unindexed", sa.Column("patient", sa.Text, primary_key=True))
    op.execute("INSERT INTO unindexed SELECT patient FROM patients")
    connection, last = op.get_bind(), ""
    while rows := connection.execute(_NEXT_ALERTS, {"last": last}).all():
        found = [{"id": r.id, "urgency": Finding.FromString(r.finding).urgency} for r in rows]
        connection.execute(_SET_URGENCY, found)
        last = rows[-1].id
