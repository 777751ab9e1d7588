"""Erasing a patient for good, and letting go of those who have long been inactive."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from footwatch.store.erased import REFRESH_SECONDS, Digests, Erased, digest
from footwatch_care import records
from footwatch_care.tables import alerts
from footwatch_cli.operations.ledger import Ledger
from footwatch_cli.operations.people import Somebody, about, everybody
from footwatch_cli.operations.stores import Stores, send_again, snapshot
from footwatch_cli.operations.sweep import holdings, sweep
from footwatch_gateway.archive import archive


def find(stores: Stores, key: str) -> Somebody | None:
    gateway = stores.databases["gateway"]
    if named := next((it for it in everybody(gateway) if key in it.keys), None):
        return named
    held = holdings(gateway, Digests({digest(key)}))
    return (
        Somebody("no name on record", frozenset({key})) if held.rows or held.shared_rows else None
    )


def erase(stores: Stores, somebody: Somebody) -> Counter[str]:
    Ledger(stores.blobs).add(set(map(digest, somebody.keys)))
    removed = enforce_erasures(stores)
    with stores.databases["care"].write() as connection:
        records.record_audit(connection, time.time(), "operator", "erase", None)
    return removed


def enforce_erasures(stores: Stores, running: bool = True) -> Counter[str]:
    """Removes whatever is held of anyone who was ever erased, until a pass finds nothing."""
    ledger = Ledger(stores.blobs)
    lists = [Erased(database) for database in stores.databases.values()]
    gone = ledger.digests().union(*(it.current() for it in lists))
    removed: Counter[str] = Counter()
    while gone:
        held = holdings(stores.databases["gateway"], Digests(gone))
        gone |= held.digests
        ledger.add(gone - ledger.digests())
        for it in lists:
            it.add(gone)
        if running:
            # For the services to learn of it, and to finish the batch that each has in hand.
            time.sleep(2 * REFRESH_SECONDS)
        swept = sweep(stores, gone, held)
        removed += swept
        if not (running and swept.total()):
            break
    return removed


def inactive(stores: Stores, before: float) -> list[frozenset[str]]:
    """The keys of each patient with no event since then, and no alert on the worklist."""
    gateway = stores.databases["gateway"]
    last: dict[str, float] = defaultdict(float)
    with snapshot(gateway) as connection:
        for row in connection.execute(archive.select()):
            for key in about(row):
                last[key] = max(last[key], row.received_at)
    with stores.databases["care"].read() as connection:
        listed = sa.select(alerts.c.patient).where(alerts.c.place.is_not(None))
        staying = {*connection.scalars(listed), *(k for k, at in last.items() if at >= before)}
    people = [it.keys for it in everybody(gateway)]
    people += [frozenset({key}) for key in last.keys() - set().union(*people)]
    return [keys for keys in people if staying.isdisjoint(keys)]


def let_go(stores: Stores, people: Collection[frozenset[str]], before: float) -> Counter[str]:
    """Unlike an erasure, it does not stop them from coming back as new patients."""
    gateway = stores.databases["gateway"]
    gone = Digests(digest(key) for keys in people for key in keys)
    removed = sweep(stores, gone, holdings(gateway, gone, before))
    # One of them may have come back meanwhile, and had that event swept from a service.
    returned = holdings(gateway, gone)
    send_again(gateway, [*returned.rows, *returned.shared_rows])
    return removed
