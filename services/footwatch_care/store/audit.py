"""The audit log: writing an entry, and the query behind the audit page."""

import sqlalchemy as sa

from footwatch_care.store import tables
from footwatch_care.store.listing import Rows, fetch
from footwatch_care.store.text import LONGEST_DETAIL, storable


def record_audit(
    connection: sa.Connection,
    now: float,
    user: str,
    action: str,
    patient: str | None,
    detail: str = "",
) -> None:
    given = {"user": storable(user), "detail": storable(detail, LONGEST_DETAIL)}
    connection.execute(
        tables.audit.insert(), {"at": now, "action": action, "patient": patient} | given
    )


def audit_rows(connection: sa.Connection, search: str, limit: int, offset: int) -> Rows:
    """Newest first. `search` is empty, or a user's name, a record number or a patient's id."""
    audit, patients = tables.audit, tables.patients
    query = audit.select().order_by(audit.c.id.desc())
    if search:
        named = (patients.c.record_number == search) | (patients.c.reference == f"Patient/{search}")
        keys = sa.select(patients.c.patient).where(named)
        query = query.where((audit.c.user == search) | audit.c.patient.in_(keys))
    return fetch(connection, query, limit, offset)
