"""Reading and writing care's rows, inside the caller's transaction."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields

import msgspec
import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch.keys import key_source
from footwatch.runtime.outbox import Row
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding
from footwatch_care.alerts.alert import Alert, Step
from footwatch_care.alerts.signs import SeenSigns
from footwatch_care.store import tables

ACTIVE_STATES = ("open", "acknowledged", "snoozed")
_PLAIN = [
    field.name for field in fields(Alert) if field.name not in ("finding", "seen", "new_steps")
]
_decode_seen = msgspec.json.Decoder(SeenSigns).decode
_LONGEST_DETAIL = 10_000
_BODIES = sa.select(*tables.assessments.c["patient", "service", "body"])

# For each patient, the newest assessment from each service.
Assessed = dict[str, dict[str, Assessment]]


def storable(text: str, longest: int = 300) -> str:
    """PostgreSQL takes no NUL, and refuses to index a long value."""
    return text.replace("\x00", "")[:longest]


def place(urgency: str, state: str) -> int:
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


def save_alerts(database: Database, connection: sa.Connection, alerts: Iterable[Alert]) -> None:
    """And adds their new steps to their histories."""
    distinct = {alert.id: alert for alert in alerts}.values()
    rows = [
        {name: getattr(alert, name) for name in _PLAIN}
        | {
            "finding": alert.finding.SerializeToString(),
            "seen": msgspec.json.encode(alert.seen),
            "kind": alert.finding.kind,
            "place": place(alert.finding.urgency, alert.state) if alert.active else None,
        }
        for alert in distinct
    ]
    database.save(connection, tables.alerts, rows)
    steps = [
        step._asdict()
        | {"alert": alert.id, "patient": alert.patient}
        | {"note": storable(step.note, _LONGEST_DETAIL)}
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


def load_assessments(connection: sa.Connection, patients: Collection[str]) -> Assessed:
    found: Assessed = defaultdict(dict)
    query = _BODIES.where(among(tables.assessments.c.patient, patients))
    for patient, service, body in connection.execute(query).all():
        found[patient][service] = Assessment.FromString(body)
    return found


def find_patients(connection: sa.Connection, reference: str, source: str | None) -> list[str]:
    """Everyone whom this reference names. An id that was merged away names the survivor."""
    people, aliases = tables.patients, tables.aliases
    own = sa.select(people.c.patient).where(people.c.reference == reference, people.c.followed)
    merged = sa.select(aliases.c.patient, aliases.c.alias).where(aliases.c.reference == reference)
    named = {key: patient for patient, key in connection.execute(merged)}
    named |= {key: key for key in connection.scalars(own)}
    return sorted({p for key, p in named.items() if source in (None, key_source(key))})


def find_by_number(connection: sa.Connection, number: str, source: str | None) -> list[str]:
    """Among those who have no FHIR id, such as patients known only from HL7 v2."""
    people = tables.patients
    query = sa.select(people.c.patient).where(people.c.record_number == number, people.c.followed)
    found = connection.scalars(query.where(people.c.reference.startswith("Patient?")))
    return sorted(key for key in found if source in (None, key_source(key)))


def record_audit(
    connection: sa.Connection,
    now: float,
    user: str,
    action: str,
    patient: str | None,
    detail: str = "",
) -> None:
    given = {"user": storable(user), "detail": storable(detail, _LONGEST_DETAIL)}
    connection.execute(
        tables.audit.insert(), {"at": now, "action": action, "patient": patient} | given
    )


def load_alert(connection: sa.Connection, alert_id: str) -> Alert | None:
    found = load_alerts(connection, tables.alerts.c.id == alert_id) if alert_id.isalnum() else []
    return found[0] if found else None


def current_assessments(connection: sa.Connection, patient: str) -> dict[str, Assessment]:
    held = load_assessments(connection, [patient])[patient]
    return {service: it for service, it in held.items() if not it.retired}


def path_id(reference: str) -> str:
    """A patient in a URL: their id or, while only an identifier is known, that in hex."""
    return (
        reference.removeprefix("Patient/")
        if "?" not in reference
        else f"~{reference.encode().hex()}"
    )


def reference_of(patient_id: str) -> str:
    if re.fullmatch(r"~(?:[2-7][0-9a-f])+", patient_id):
        return bytes.fromhex(patient_id[1:]).decode()
    return f"Patient/{patient_id}".replace("\x00", "")


def spend(database: Database, nonce: str, now: float, expires_at: float) -> bool:
    """True the first time, and never again."""
    spent = tables.spent
    insert = database.insert(spent).values(nonce=nonce, expires_at=expires_at)
    with database.write() as connection:
        connection.execute(spent.delete().where(spent.c.expires_at < now))
        return bool(connection.execute(insert.on_conflict_do_nothing().returning(spent)).first())
