"""Loading and saving alerts and their histories."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields

import msgspec
import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch.runtime.outbox import Row
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.common_pb2 import Finding
from footwatch_care.alerts.alert import Alert, Step
from footwatch_care.alerts.seen_signs import SeenSigns
from footwatch_care.store import tables
from footwatch_care.store.text import LONGEST_DETAIL, storable

ACTIVE_STATES = ("open", "acknowledged", "snoozed")
# The fields of an alert that are stored as they are, each in a column of the same name.
_PLAIN = [
    field.name for field in fields(Alert) if field.name not in ("finding", "seen", "new_steps")
]
_decode_seen = msgspec.json.Decoder(SeenSigns).decode


def place(urgency: str, state: str) -> int:
    """An active alert's rank on the worklist: by urgency, and then by state."""
    return URGENCIES.index(urgency) * len(ACTIVE_STATES) + ACTIVE_STATES.index(state)


def alert_from(row: Row) -> Alert:
    cells = row._mapping
    return Alert(
        finding=Finding.FromString(cells["finding"]),
        seen=_decode_seen(cells["seen"] or b"{}"),
        **{name: cells[name] for name in _PLAIN},
    )


def load_alerts(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Alert]:
    query = tables.alerts.select().where(*where).order_by(tables.alerts.c.raised_at)
    return list(map(alert_from, connection.execute(query)))


def load_alert(connection: sa.Connection, alert_id: str) -> Alert | None:
    found = load_alerts(connection, tables.alerts.c.id == alert_id) if alert_id.isalnum() else []
    return found[0] if found else None


def alerts_of(connection: sa.Connection, patients: Collection[str]) -> list[Alert]:
    """Every alert that these patients have had, oldest first."""
    return load_alerts(connection, tables.alerts.c.patient.in_(patients))


def cites_any(connection: sa.Connection, resources: Iterable[str]) -> sa.ColumnElement[bool]:
    """Alerts whose findings name one of these. No index serves it, so it is for rare events."""
    finding, names = tables.alerts.c.finding, [name.encode() for name in resources]
    if connection.dialect.name == "sqlite":
        return sa.or_(*(sa.func.instr(finding, name) > 0 for name in names))
    return sa.or_(*(sa.func.pg_catalog.position(finding, name) > 0 for name in names))


def save_alerts(database: Database, connection: sa.Connection, alerts: Iterable[Alert]) -> None:
    """Saves the alerts, and adds their new steps to their histories."""
    distinct = {alert.id: alert for alert in alerts}.values()
    rows = [
        {name: getattr(alert, name) for name in _PLAIN}
        | {
            "finding": alert.finding.SerializeToString(),
            "seen": msgspec.json.encode(alert.seen),
            "kind": alert.finding.kind,
            "urgency": alert.finding.urgency,
            "place": place(alert.finding.urgency, alert.state) if alert.active else None,
        }
        for alert in distinct
    ]
    database.save(connection, tables.alerts, rows)
    steps = [
        step._asdict()
        | {"alert": alert.id, "patient": alert.patient}
        | {"note": storable(step.note, LONGEST_DETAIL)}
        for alert in distinct
        for step in alert.new_steps
    ]
    if steps:
        connection.execute(tables.alert_steps.insert(), steps)


def load_histories(connection: sa.Connection, alert_ids: Collection[str]) -> dict[str, list[Step]]:
    steps, found = tables.alert_steps, defaultdict(list)
    query = sa.select(steps.c.alert, *steps.c[Step._fields]).where(among(steps.c.alert, alert_ids))
    for alert_id, *cells in connection.execute(query.order_by(steps.c.id)):
        found[alert_id].append(Step(*cells))
    return found
