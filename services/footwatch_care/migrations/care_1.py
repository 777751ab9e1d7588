"""Create the care service's tables."""

import sqlalchemy as sa
from alembic import op

from footwatch.store.database import Serial

revision = "care_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "patients",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("reference", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("record_number", sa.Text, nullable=False),
        sa.Column("followed", sa.Boolean, nullable=False),
        sa.Column("category", sa.Integer),
    )
    op.create_index("patients_reference", "patients", ["reference"])
    op.create_index("patients_number", "patients", ["record_number"])
    op.create_table(
        "aliases",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("reference", sa.Text, nullable=False),
    )
    op.create_index("aliases_reference", "aliases", ["reference"])
    op.create_table(
        "words",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column(
            "word", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
    )
    op.create_index("words_word", "words", ["word", "patient"])
    op.create_table(
        "assessments",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("service", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("service", sa.Text, nullable=False),
        sa.Column("finding", sa.LargeBinary, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("place", sa.Integer),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("ended", sa.Text),
        sa.Column("peak", sa.Integer, nullable=False),
        sa.Column("raised_at", sa.Double, nullable=False),
        sa.Column("opened_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("acknowledged_at", sa.Double),
        sa.Column("acted_at", sa.Double),
        sa.Column("closed_at", sa.Double),
        sa.Column("check_at", sa.Double),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("notices", sa.Integer, nullable=False),
    )
    op.create_index("alerts_patient", "alerts", ["patient"])
    op.create_index("alerts_worklist", "alerts", ["place", "due_at", "id"])
    op.create_index("alerts_check", "alerts", ["check_at"])
    op.create_index("alerts_kind", "alerts", ["kind", "place", "due_at", "id"])
    op.create_index("alerts_raised", "alerts", ["kind", "raised_at", "state", "acknowledged_at"])
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("team", sa.Text, nullable=False),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("alert", sa.Text),
        sa.Column("urgency", sa.Integer, nullable=False),
        sa.Column("digest", sa.Boolean, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("attempt_at", sa.Double),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("error", sa.Text, nullable=False),
        sa.Column("cause", sa.Text),
    )
    waiting = sa.text("attempt_at IS NOT NULL")
    op.create_index(
        "deliveries_waiting",
        "deliveries",
        ["team", "urgency", "attempt_at", "queued_at"],
        sqlite_where=waiting,
        postgresql_where=waiting,
    )
    op.create_index("deliveries_alert", "deliveries", ["alert"])
    op.create_table(
        "listed",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("list", sa.Text, primary_key=True),
        sa.Column("place", sa.Double, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("until", sa.Text, nullable=False),
    )
    op.create_index("listed_order", "listed", ["list", "place", "patient", "until"])
    op.create_table(
        "outcomes",
        sa.Column("patient", sa.Text, primary_key=True),
        sa.Column("wound", sa.Text, primary_key=True),
        sa.Column("day", sa.Text, nullable=False),
        sa.Column("healed", sa.Boolean, nullable=False),
    )
    op.create_index("outcomes_day", "outcomes", ["day", "healed"])
    op.create_table(
        "plans",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("wound", sa.Text, primary_key=True),
        sa.Column("item", sa.Text, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("date", sa.Text, nullable=False),
    )
    op.create_index("plans_patient", "plans", ["patient"])
    op.create_table(
        "audit",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("patient", sa.Text),
        sa.Column("detail", sa.Text, nullable=False),
    )
    op.create_index("audit_patient", "audit", ["patient", "id"])
    op.create_index("audit_user", "audit", ["user", "id"])
    op.create_table(
        "home_links",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("uses", sa.Integer, nullable=False),
    )
    op.create_table(
        "written",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("resource", sa.Text, primary_key=True),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_index("written_patient", "written", ["patient"])
    op.create_table(
        "spent",
        sa.Column("nonce", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_index("spent_expiry", "spent", ["expires_at"])
