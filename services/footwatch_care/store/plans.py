"""A wound's checklist and its goal of care, and each change to them."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from footwatch.keys import key_source
from footwatch.runtime.outbox import Row
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch_care.store.audit import record_audit
from footwatch_care.store.tables import plan_changes, plans

PARTS = ("value", "owner", "date")
# By item and then by part.
Plan = Mapping[str, Mapping[str, str]]
NO_PLAN: Plan = {}


def load_plans(connection: sa.Connection, patients: Collection[str]) -> dict[tuple[str, str], Row]:
    """By wound and item."""
    query = plans.select().where(plans.c.patient.in_(patients))
    rows = connection.execute(query.order_by(plans.c.wound, plans.c.item))
    return {(row.wound, row.item): row for row in rows}


def plans_by_patient(connection: sa.Connection, patients: Collection[str]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in connection.execute(plans.select().where(among(plans.c.patient, patients))):
        found[row.patient].append(row)
    return found


def load_plan_changes(connection: sa.Connection, patients: Collection[str]) -> list[Row]:
    query = plan_changes.select().where(plan_changes.c.patient.in_(patients))
    return list(connection.execute(query.order_by(plan_changes.c.id.desc())))


def item_parts(item: str, row: Row | None) -> dict[str, str]:
    """What a form shows for an item. The goal has only a value."""
    if item == "goal":
        return {"value": row.value if row else "heal"}
    return {part: getattr(row, part) if row else "" for part in PARTS}


def save_plan(
    database: Database,
    connection: sa.Connection,
    patient: str,
    wound: str,
    items: Plan,
    seen: Plan,
    user: str,
    now: float,
) -> set[tuple[str, str]]:
    """Saves the parts that differ from those that the user had `seen`, and leaves the rest.

    Gives each item and part that somebody else has changed to something else meanwhile. Such an
    item is not saved. The caller holds the patient's lock.
    """
    source, clashes = key_source(patient), set()
    stored = plans.select().where(plans.c.source == source, plans.c.wound == wound)
    rows = {row.item: row for row in connection.execute(stored)}
    for item, mine in items.items():
        current, was = item_parts(item, rows.get(item)), item_parts(item, None)
        was |= seen.get(item, {})
        changed = {p: mine[p] for p in current if mine[p] not in (was[p], current[p])}
        if clashing := {(item, part) for part in changed if current[part] != was[part]}:
            clashes |= clashing
        elif changed:
            parts = dict.fromkeys(PARTS, "") | current | changed
            row = {"patient": patient, "wound": wound, "item": item, **parts}
            database.save(connection, plans, [row | {"source": source}])
            connection.execute(plan_changes.insert(), {**row, "user": user, "at": now})
            detail = f"{wound} {item}: {' '.join(parts.values()).strip()}"
            record_audit(connection, now, user, "plan", patient, detail)
    return clashes
