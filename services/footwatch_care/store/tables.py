"""The care service's tables. Times are seconds since 1970."""

from pathlib import Path

import sqlalchemy as sa

from footwatch.store.database import Serial

HISTORY = Path(__file__).parents[1] / "migrations"
metadata = sa.MetaData()

# A patient's row is locked while their alerts change, so that changes happen one at a time.
patients = sa.Table(
    "patients",
    metadata,
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Column("reference", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("record_number", sa.Text, nullable=False),
    sa.Column("followed", sa.Boolean, nullable=False),
    sa.Column("category", sa.Integer),
    sa.Column("probable_diabetes", sa.Text),
    sa.Index("patients_reference", "reference"),
    sa.Index("patients_number", "record_number"),
)
# The other references to a patient: records merged into theirs, and identifiers.
aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("reference", sa.Text, nullable=False),
    sa.Index("aliases_reference", "reference"),
    sa.Index("aliases_alias", "alias"),
)
# What a patient can be searched by. Words that begin alike must sort together, as in "C".
words = sa.Table(
    "words",
    metadata,
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("word", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
    sa.Index("words_word", "word", "patient"),
)
assessments = sa.Table(
    "assessments",
    metadata,
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Column("service", sa.Text, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)
alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("service", sa.Text, nullable=False),
    sa.Column("finding", sa.LargeBinary, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    # Its place on the worklist, by urgency and then state. Null once it is off the list.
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
    # See alerts.seen_signs.
    sa.Column("seen", sa.LargeBinary),
    sa.Column("changed_at", sa.Double),
    sa.Column("snoozed_until", sa.Double),
    sa.Column("urgency", sa.Text),
    sa.Index("alerts_closed", "closed_at", "id"),
    sa.Index("alerts_changed", "changed_at"),
    sa.Index("alerts_patient", "patient"),
    sa.Index("alerts_worklist", "place", "due_at", "id"),
    sa.Index("alerts_check", "check_at"),
    sa.Index("alerts_kind", "kind", "place", "due_at", "id"),
    sa.Index("alerts_raised", "kind", "raised_at", "state", "acknowledged_at"),
)
# Each alert's history, which is only ever added to.
alert_steps = sa.Table(
    "alert_steps",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("alert", sa.Text, nullable=False),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    # See alerts.undo.
    sa.Column("before", sa.LargeBinary),
    sa.Index("alert_steps_alert", "alert", "id"),
    sa.Index("alert_steps_patient", "patient"),
    sa.Index("alert_steps_action", "action", "reason", "at"),
)
# The newest test event that has come through each model service. Until one has, `arrived_at` is
# when care began to wait for it.
canary = sa.Table(
    "canary",
    metadata,
    sa.Column("service", sa.Text, primary_key=True),
    sa.Column("sent_at", sa.Double),
    sa.Column("arrived_at", sa.Double, nullable=False),
)
_WAITING = sa.text("attempt_at IS NOT NULL")
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("team", sa.Text, nullable=False),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("alert", sa.Text),
    sa.Column("urgency", sa.Integer, nullable=False),
    sa.Column("digest", sa.Boolean, nullable=False),
    sa.Column("payload", sa.LargeBinary, nullable=False),
    sa.Column("queued_at", sa.Double, nullable=False),
    # Null once it is delivered.
    sa.Column("attempt_at", sa.Double),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("error", sa.Text, nullable=False),
    sa.Column("cause", sa.Text, key="trace"),
    sa.Index(
        "deliveries_waiting",
        "team",
        "urgency",
        "attempt_at",
        "queued_at",
        sqlite_where=_WAITING,
        postgresql_where=_WAITING,
    ),
    sa.Index("deliveries_alert", "alert"),
)
# The ready lists. An entry is shown until `until`, a date at the site.
listed = sa.Table(
    "listed",
    metadata,
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Column("list", sa.Text, primary_key=True),
    sa.Column("place", sa.Double, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("until", sa.Text, nullable=False),
    sa.Index("listed_order", "list", "place", "patient", "until"),
)
# No longer written, since `episodes` took its place. Its old rows must still be erased.
outcomes = sa.Table(
    "outcomes",
    metadata,
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Column("wound", sa.Text, primary_key=True),
    sa.Column("day", sa.Text, nullable=False),
    sa.Column("healed", sa.Boolean, nullable=False),
    sa.Index("outcomes_day", "day", "healed"),
)
# A wound's checklist items, and its goal.
plans = sa.Table(
    "plans",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("wound", sa.Text, primary_key=True),
    sa.Column("item", sa.Text, primary_key=True),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("value", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("date", sa.Text, nullable=False),
    sa.Index("plans_patient", "patient"),
)
# Each change to a row of `plans`.
plan_changes = sa.Table(
    "plan_changes",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("wound", sa.Text, nullable=False),
    sa.Column("item", sa.Text, nullable=False),
    sa.Column("value", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("date", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Index("plan_changes_patient", "patient"),
)
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("patient", sa.Text),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Index("audit_patient", "patient", "id"),
    sa.Index("audit_user", "user", "id"),
)
# Who was in each export. `entry` is the export's id in the audit log.
exported = sa.Table(
    "exported",
    metadata,
    sa.Column("entry", sa.BigInteger, primary_key=True),
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Index("exported_patient", "patient"),
)
# Patients whose derived rows must be written again. A migration that outdates those lists everyone.
unindexed = sa.Table("unindexed", metadata, sa.Column("patient", sa.Text, primary_key=True))
# Links with which a patient sends photos from home. Only a hash of each is kept.
home_links = sa.Table(
    "home_links",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Column("uses", sa.Integer, nullable=False),
)
# See store.ehr_copies.
ehr_copies = sa.Table(
    "ehr_copies",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("resource", sa.Text, primary_key=True),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary),
    sa.Column("location", sa.Text),
    sa.Column("etag", sa.Text),
    sa.Column("seen", sa.LargeBinary),
    sa.Column("sent_at", sa.Double),
    sa.Index("ehr_copies_patient", "patient"),
    sa.Index("ehr_copies_location", "location"),
)
# No longer written, since `ehr_copies` took its place. Its old rows must still be erased.
written = sa.Table(
    "written",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("resource", sa.Text, primary_key=True),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("written_patient", "patient"),
)
# One-time links and tokens that have been used, and sessions that were signed out.
used_nonces = sa.Table(
    "spent",
    metadata,
    sa.Column("nonce", sa.Text, primary_key=True),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Index("spent_expiry", "expires_at"),
)
# Every version of what people have entered. See store.entries.
entries = sa.Table(
    "entries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("patient", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("entries_patient", "patient"),
    sa.Index("entries_state", "state"),
)
# A copy of each UlcerEpisode in the survival service's assessments, for the clinic's audit.
episodes = sa.Table(
    "episodes",
    metadata,
    sa.Column("patient", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("site", sa.Text, nullable=False),
    sa.Column("presented", sa.Text, nullable=False),
    sa.Column("presentation_entered", sa.Boolean, nullable=False),
    sa.Column("assessed", sa.Text, nullable=False),
    sa.Column("started", sa.Text, nullable=False),
    sa.Column("wait_days", sa.Integer),
    sa.Column("sinbad_at_least", sa.Integer, nullable=False),
    sa.Column("sinbad_at_most", sa.Integer, nullable=False),
    sa.Column("at_12_weeks", sa.Text, nullable=False),
    sa.Column("amputation", sa.Text, nullable=False),
    sa.Index("episodes_started", "started"),
)
