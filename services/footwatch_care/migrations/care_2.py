"""Give alerts a history and a memory of their signs, and add the canary's table.

It only adds, since the previous version's pods keep running until they are replaced.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from footwatch.store.database import Serial

revision = "care_2"
down_revision = "care_1"

_REASONS = ("Wrong alert", "Already being treated", "Patient declines")
_NOTED = ("record", "resolve", "dismiss")
_LAST_STEPS = {"acknowledged": "record", "resolved": "resolve", "dismissed": "dismiss"}


def upgrade() -> None:
    op.add_column("alerts", sa.Column("seen", sa.LargeBinary))
    op.add_column("alerts", sa.Column("changed_at", sa.Double))
    op.add_column("alerts", sa.Column("snoozed_until", sa.Double))
    op.create_index("alerts_changed", "alerts", ["changed_at"])
    op.execute(
        "UPDATE alerts SET changed_at = COALESCE(closed_at, acted_at, opened_at),"
        " snoozed_until = CASE WHEN state = 'snoozed' AND ended IS NULL THEN check_at END"
    )
    steps = op.create_table(
        "alert_steps",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("alert", sa.Text, nullable=False),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
    )
    op.create_index("alert_steps_alert", "alert_steps", ["alert", "id"])
    op.create_index("alert_steps_patient", "alert_steps", ["patient"])
    op.create_index("alert_steps_action", "alert_steps", ["action", "reason", "at"])
    op.create_table(
        "canary",
        sa.Column("service", sa.Text, primary_key=True),
        sa.Column("sent_at", sa.Double),
        sa.Column("arrived_at", sa.Double, nullable=False),
    )
    if rows := list(_old_steps(op.get_bind())):
        op.get_bind().execute(steps.insert(), rows)


def _old_steps(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """An alert kept only its last note and its last owner. The audit log has who wrote which."""
    audited = defaultdict(list)
    query = (
        'SELECT at, "user", action, detail FROM audit'
        " WHERE action IN ('acknowledge', 'record', 'snooze', 'resolve', 'dismiss') ORDER BY id"
    )
    for at, user, action, detail in connection.execute(sa.text(query)):
        # "KIND ID NOTE", where the note is the alert's last, whoever wrote it.
        _, alert_id, note = [*detail.split(" ", 2), "", ""][:3]
        audited[alert_id].append((at, user, action, note if action in _NOTED else ""))
    for alert in connection.execute(sa.text("SELECT * FROM alerts ORDER BY raised_at, id")).all():
        taken = [(alert.raised_at, "", "raised", ""), *audited[alert.id]]
        if alert.note and not any(note == alert.note for *_, note in taken):
            # The log no longer has it. Whoever closed an alert wrote its note, but one that is
            # still open may have passed to a colleague since.
            closed = alert.state in ("resolved", "dismissed")
            at = (alert.closed_at if closed else alert.acted_at) or alert.raised_at
            action = _LAST_STEPS.get(alert.state, "record")
            taken.append((at, alert.owner if closed else "unknown", action, alert.note))
        if alert.ended and alert.state not in ("resolved", "dismissed"):
            action = "ended" if alert.ended == "resolved" else "withdrawn"
            taken.append((alert.closed_at or alert.raised_at, "", action, ""))
        for at, user, action, note in sorted(taken, key=lambda step: step[0]):
            reason, _, rest = note.partition(": ")
            given = action == "dismiss" and reason in _REASONS
            yield {
                "alert": alert.id,
                "patient": alert.patient,
                "at": at,
                "user": user,
                "action": action,
                "reason": reason if given else "",
                "note": rest if given else note,
                "due_at": alert.due_at,
            }
